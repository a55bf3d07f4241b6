#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "../cases/common.glsl"
// Pairs of 16-bit numbers through arithmetic, loops, selects and shared memory. All floats are small and exact.
layout(binding = 1) buffer Halves { f16vec2 halves[]; };
shared f16vec4 tile[64];
#define WHOLE(k) float16_t(int(IN(k) % 9u) - 4)
#define PUT(k, value) halves[LANE * 64u + uint(k)] = (value) + 0.125hf
void main() {
    tile[gl_LocalInvocationIndex] = f16vec4(WHOLE(0), WHOLE(1), WHOLE(2), WHOLE(3));
    barrier();
    f16vec4 a = tile[gl_LocalInvocationIndex ^ 1u], b = tile[gl_LocalInvocationIndex ^ 2u];
    PUT(0, a.xy * b.yx - a.zw);
    PUT(1, f16vec2(-a.x, a.y) * b.z + f16vec2(1.0, 0.0));
    PUT(2, min(a.xy, f16vec2(0.0, 2.0)) + max(b.zw, -3.0hf));
    PUT(3, clamp(a.zw * 0.25hf, 0.0hf, 1.0hf) + clamp(b.xy, -2.0hf, 3.0hf));
    PUT(4, floor(a.xy * 0.5hf) + abs(b.zw));
    PUT(5, IN(4) % 2u == 0u ? a.xy : b.zw);
    f16vec3 sum = a.xyz;
    for (uint turn = 0u; turn < IN(5) % 7u; turn++) {
        sum = sum.yxz + tile[turn].xyz * b.w;
    }
    PUT(6, sum.xy);
    PUT(7, f16vec2(sum.z, a.y * b.w));

    float scale = SMALL(6);
    OUT_FLOAT(8, float(a.y) * scale - abs(float(b.w)) + 0.375 * float(a.x));
    f16vec4 c = tile[gl_LocalInvocationIndex ^ 3u], d = tile[gl_LocalInvocationIndex ^ 4u];
    OUT_FLOAT(9, dot(vec4(c), vec4(d)));
    PUT(10, f16vec2(vec2(SMALL(7), SMALL(8)) * scale * 0.125));

    u16vec2 x = unpack16(IN(9)), y = unpack16(IN(10));
    i16vec2 z = i16vec2(unpack16(IN(11)));
    OUT(11) = pack32(x * y.yx + uint16_t(0x3c00) - (y >> uint16_t(3)));
    OUT(12) = pack32((min(x, y) << (y & uint16_t(15))) ^ ~max(x, u16vec2(7, 0)));
    OUT(13) = uint(pack32(max(z >> int16_t(2), min(z.yx, int16_t(-3)))));

    u8vec4 p = unpack8(IN(12)), q = unpack8(IN(13));
    OUT(14) = pack32(u8vec4(p.w, q.x, q.z + p.x, p.y));
    OUT(15) = (uint(p.z) + IN(14)) ^ (IN(15) >> uint(q.y & uint8_t(15))) ^ uint(int(int8_t(q.w)) - int(IN(16) >> 16));
    OUT_FLOAT(16, float(IN(17) >> 8 & 0xffu) + float(IN(18) >> 24) + float(int(int16_t(IN(19)))));
}
