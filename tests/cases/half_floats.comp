#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"
// 16-bit floats, on numbers that they hold exactly.
layout(binding = 1) buffer Halves { f16vec2 halves[]; };
void main() {
    float16_t a = float16_t(SMALL(0)), b = float16_t(SMALL(1)) * 0.25hf, c = float16_t(int(IN(2) % 9u) - 4);
    f16vec4 v = f16vec4(a, b, c, 1.5hf) * f16vec4(c) + f16vec4(b, a, 0.5hf, -a);
    OUT_FLOAT(0, float(a * b + c));
    OUT_FLOAT(1, float(fma(a, c, -b)));
    OUT_FLOAT(2, float(floor(b)) + 32.0 * float(ceil(b)) + 1024.0 * float(trunc(b)));
    OUT_FLOAT(3, float(fract(b)) + float(roundEven(b)));
    OUT_FLOAT(4, float(min(a, b)) + 64.0 * float(clamp(abs(b), 1.0hf, 3.0hf)) + float(sign(c)));
    OUT_FLOAT(5, float(dot(v.zw, f16vec2(2.0hf, -1.0hf))));
    OUT(6) = uint(a < b) + 2u * uint(b >= c) + 4u * uint(a == c) + 8u * uint(any(lessThan(v, f16vec4(-9.0hf))));
    OUT(7) = uint(int(b)) + uint(int16_t(a)) * 256u + uint(uint16_t(abs(a * c)));
    halves[LANE * 64u + 8u] = v.yx + 0.125hf;
    OUT(9) = packFloat2x16(mix(v.zw, v.xy, bvec2(a > c, b > c)) + 0.125hf);
    OUT_FLOAT(10, float(double(b)) + float(float16_t(double(a))) + float(float16_t(uint16_t(IN(3) % 2048u))));
    OUT_FLOAT(11, float(uint16BitsToFloat16(uint16_t(0x4000u | IN(4) & 0x8fe0u))));
    OUT_FLOAT(12, float(clamp(b, 0.0hf, 1.0hf)) + float(mix(a, c, 0.5hf)) + float(step(a, c)));
}
