#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"
// Arrays too large for registers, arrays of structs and of narrow types, and constant tables.
const uint squares[40] = uint[](0u, 1u, 4u, 9u, 16u, 25u, 36u, 49u, 64u, 81u, 100u, 121u, 144u, 169u, 196u, 225u, 256u, 289u,
    324u, 361u, 400u, 441u, 484u, 529u, 576u, 625u, 676u, 729u, 784u, 841u, 900u, 961u, 1024u, 1089u, 1156u, 1225u, 1296u, 1369u, 1444u, 1521u);
const vec2 corners[3][2] = vec2[][](vec2[](vec2(1, 2), vec2(3, 4)), vec2[](vec2(5, 6), vec2(7, 8)), vec2[](vec2(9, 10), vec2(11, 12)));
struct Entry { uint key; vec3 point; bool flags[2]; };
uint large[300];
void main() {
    for (uint k = 0u; k < 300u; k++) large[k] = k * LANE;
    for (uint k = 0u; k < 8u; k++) large[IN(k) % 300u] += squares[IN(k + 8u) % 40u];
    for (uint k = 0u; k < 8u; k++) OUT(k) = large[IN(7u - k) % 300u] + large[source[k] % 300u];
    OUT_FLOAT(8, corners[IN(16) % 3u][IN(17) & 1u][IN(18) & 1u]);
    Entry entries[5];
    for (uint k = 0u; k < 5u; k++) entries[k] = Entry(IN(k), vec3(SMALL(k), k, 1.0), bool[](k < 2u, IN(k) > 999u));
    entries[IN(19) % 5u] = entries[IN(20) % 5u];
    entries[IN(21) % 5u].point[IN(22) % 3u] = 50.0;
    Entry picked = entries[IN(23) % 5u];
    OUT(9) = picked.key + uint(picked.flags[IN(24) & 1u]);
    OUT_FLOAT(10, dot(picked.point, vec3(1.0, 2.0, 3.0)));
    uint8_t bytes[7]; uint64_t longs[6]; float16_t halves[70];
    for (uint k = 0u; k < 70u; k++) { bytes[k % 7u] = uint8_t(k + LANE); longs[k % 6u] = uint64_t(IN(k % 32u)) << 20; halves[k] = float16_t(k); }
    bytes[IN(25) % 7u] += uint8_t(200); longs[IN(26) % 6u] -= 1ul; halves[IN(27) % 70u] = -3.0hf;
    OUT(11) = uint(bytes[IN(28) % 7u]) + uint(longs[IN(29) % 6u] >> 12);
    OUT_FLOAT(12, float(halves[IN(27) % 70u] + halves[IN(27) % 70u ^ 1u]));
    uint before[4] = uint[](IN(0), IN(1), IN(2), IN(3)), after[4] = before;
    if (IN(30) % 3u != 0u) after[IN(31) % 4u] = 1u;
    OUT(13) = before[IN(31) % 4u] - after[IN(31) % 4u];
}
