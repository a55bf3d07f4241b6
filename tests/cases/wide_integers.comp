#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"
// 64-bit arithmetic on both halves, by lane and uniform.
layout(binding = 0) readonly buffer Longs { uint64_t longs[]; };
layout(binding = 1) buffer ResultLongs { uint64_t result_longs[]; };
#define PUT(k, value) result_longs[LANE * 32u + first + k] = uint64_t(value)
void work(uint first, uint64_t a, uint64_t b, uint shift) {
    int64_t c = int64_t(a), d = int64_t(b);
    uint64_t divisor = (b >> shift) | 2ul;
    PUT(0, a + b); PUT(1, -c - d); PUT(2, a * b);
    PUT(3, a << shift); PUT(4, a >> shift); PUT(5, c >> shift);
    PUT(6, (a << 32) ^ (a >> 40) ^ uint64_t(c >> 33) ^ (~b << 7));
    PUT(7, uint(a < b) + 2u * uint(c < d) + 4u * uint(a == b) + 8u * uint(c >= 0l) + 16u * uint(a > 0xfffffffful));
    PUT(8, min(a, b) + uint64_t(max(c, d)) + uint64_t(abs(c) + sign(d)));
    PUT(9, a / divisor); PUT(10, a % divisor); PUT(11, (c | 1l) / ((d >> shift) | 1l));
    PUT(12, a / 1000000007ul + a % 10ul + uint64_t(c / -7l));
    PUT(13, int64_t(int(a)) * int64_t(int16_t(b)) + int64_t(uint(b)));
    PUT(14, int64_t(double(c >> 12)) + int64_t(float(d >> 41)) + int64_t(uint64_t(float((a >> 44) << 30))));
    PUT(15, (a & 1ul) != 0ul ? packUint2x32(unpackUint2x32(b).yx) : 0x123456789abcdef0ul);
}
void main() {
    work(0u, longs[LANE * 16u], longs[LANE * 16u + 1u], IN(4) & 63u);
    work(16u, longs[1500u + gl_WorkGroupID.x], longs[1600], source[3000] & 63u);
}
