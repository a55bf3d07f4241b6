#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"
// 8- and 16-bit arithmetic wraps, compares and shifts in its own width.
layout(binding = 0) readonly buffer Bytes { int8_t bytes[]; };
layout(binding = 0) readonly buffer Shorts { u16vec2 shorts[]; };
layout(binding = 1) buffer ResultBytes { uint8_t result_bytes[]; };
layout(binding = 1) buffer ResultShorts { int16_t result_shorts[]; };
#define BOTH(at, U, S, bits) { \
    U a = U(IN(0)), b = U(IN(1) >> 3), odd = b | U(1), shift = U(IN(2) % bits); \
    S c = S(a), d = S(b); \
    OUT(at) = uint(a + b) + (uint(a * b) << 16); \
    OUT(at + 1) = uint(int(c - d)) ^ uint(int(-c)) << 16; \
    OUT(at + 2) = uint(a / odd) + (uint(a % odd) << 16); \
    OUT(at + 3) = uint(int((c | S(1)) / S(odd))); \
    OUT(at + 4) = uint(a << shift) + (uint((a + b) >> shift) << 16); \
    OUT(at + 5) = uint(int((c + d) >> shift)); \
    OUT(at + 6) = uint(a + b < a) + 2u * uint(c * d < S(0)) + 4u * uint(~a == b) + 8u * uint(c >= d); \
    OUT(at + 7) = uint(int(min(c, d)) * 3 + int(abs(c)) + int(sign(d))) + uint(max(a + a, b)); \
    OUT(at + 8) = uint(a / U(7)) + uint(int(c / S(-3))) + uint(a % U(10)); \
    OUT_FLOAT(at + 9, float(c + d) + float(a - b) + float(S(SMALL(3)))); }
void main() {
    BOTH(0, uint8_t, int8_t, 8u)
    BOTH(10, uint16_t, int16_t, 16u)
    u8vec4 quad = unpack8(IN(4)).wzyx + unpack8(IN(5));
    OUT(20) = pack32(quad);
    OUT(21) = pack32(shorts[LANE * 32u + 6u].yx * unpack16(IN(7)));
    OUT(22) = uint(int(bytes[LANE * 128u + IN(8) % 128u])) + uint(int(bytes[4001]));
    result_bytes[LANE * 256u + 92u + IN(9) % 4u] = quad.y;
    result_shorts[LANE * 128u + 48u + (IN(10) & 1u)] = int16_t(bytes[LANE * 128u + 3u]);
    OUT(25) = uint(pack16(quad.zx)) + uint(uint8_t(uint16_t(IN(11)) >> 4us));
}
