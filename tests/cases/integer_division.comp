#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// Divisors that differ by lane, and uniform ones.
void divide(uint first, uint a, uint b) {
    uint divisor = max(b, 1u);
    int c = int(a), d = b == 0u || b == ~0u ? 5 : int(b);
    OUT(first) = a / divisor;
    OUT(first + 1u) = a % divisor;
    OUT(first + 2u) = uint(c / d);
    OUT(first + 3u) = uint((c & 0x7fffffff) % max(d & 0x7fffffff, 1));
}
void main() {
    for (uint k = 0u; k < 12u; k++) divide(4u * k, IN(k), IN(31u - k) >> (k * 2u));
    divide(48u, source[2000u + gl_WorkGroupID.x], source[2100] >> 20);
    divide(52u, IN(0), source[2200] >> 9);
    uvec2 pair = uvec2(IN(1), IN(2)) / (uvec2(IN(3), IN(4)) % 100u + 1u);
    OUT(56) = pair.x; OUT(57) = pair.y;
}
