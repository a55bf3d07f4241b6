#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"
// Divergent and uniform switches with shared bodies, fallthrough, nesting and continues.
uint choose(uint selector, uint value) {
    switch (selector) {
    case 0u: value += 1u;
    case 7u: if (value % 2u == 0u) break; value *= 3u;
    default: value ^= 0x50u; break;
    case 2u: case 3u: switch (value & 3u) { case 1u: value = 9u; break; case 2u: return 4u; }
    case 5u: value -= 6u;
    }
    return value;
}
void main() {
    OUT(0) = choose(IN(0) % 8u, IN(1));
    for (uint k = 0u; k < 8u; k++) OUT(8u + k) = choose(k + source[0], IN(2));
    uint sum = 0u;
    for (int k = 0; k < 6; k++) {
        switch (int(IN(k) % 7u) - 3) {
        case -3: continue;
        case -1: for (uint turn = 0u; turn < 4u; turn++) { if (turn == IN(9) % 4u) break; sum += 2u; } break;
        case 1: if (sum > 4u) continue; else break;
        case 2: sum += 100u;
        }
        sum = sum * 2u + 1u;
    }
    OUT(1) = sum;
    switch (IN(10)) { default: OUT(2) = 3u; }
    switch (IN(11)) { case 0xffffffffu: case 0x80000000u: OUT(3) = 1u; break; case 65536u: OUT(3) = 2u; }
}
