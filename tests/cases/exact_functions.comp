#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// The GLSL.std.450 functions whose results are exact on these numbers.
void main() {
    float x = SMALL(0) / 4.0, y = SMALL(1) / 8.0, z = SMALL(2), whole;
    OUT_FLOAT(0, floor(x)); OUT_FLOAT(1, ceil(x)); OUT_FLOAT(2, trunc(x)); OUT_FLOAT(3, roundEven(x));
    OUT_FLOAT(4, round(x + 0.125)); OUT_FLOAT(5, fract(y)); OUT_FLOAT(6, sign(x) * abs(y));
    OUT_FLOAT(7, modf(y, whole)); OUT_FLOAT(8, whole);
    OUT_FLOAT(9, min(x, y) + 16.0 * max(x, z)); OUT_FLOAT(10, clamp(x, -abs(y), 2.0) + clamp(y, 0.0, 1.0));
    OUT_FLOAT(11, mix(x, z, 0.25)); OUT_FLOAT(12, step(x, y)); OUT_FLOAT(13, fma(x, z, y));
    int exponent;
    OUT_FLOAT(14, frexp(z, exponent) * 4.0); OUT(15) = uint(exponent);
    OUT_FLOAT(16, ldexp(z, int(IN(3) % 12u) - 3));
    vec3 normal = vec3(0.0, 1.0, 0.0), ray = vec3(x, y + 0.0625, z);
    OUT_FLOAT(17, dot(reflect(ray, normal), vec3(1.0, 2.0, 4.0)));
    OUT_FLOAT(18, faceforward(vec3(z, x, y), ray, normal).x);
    vec4 shades = vec4(x, y, z, 0.0) / 8.0 + 0.001;
    OUT(19) = packUnorm4x8(shades); OUT(20) = packSnorm4x8(shades);
    OUT(21) = packUnorm2x16(shades.xy); OUT(22) = packSnorm2x16(shades.zy);
    OUT(23) = packHalf2x16(vec2(x, z) + 0.125);
    OUT(24) = packUnorm4x8(unpackUnorm4x8(IN(4)).wzyx); OUT(25) = packSnorm4x8(unpackSnorm4x8(IN(5)).yxwz);
    OUT(26) = packUnorm2x16(unpackUnorm2x16(IN(6)).yx); OUT(27) = packSnorm2x16(unpackSnorm2x16(IN(7)).yx);
    vec2 halves = unpackHalf2x16(IN(8) & 0x8fff8fffu | 0x40004000u);
    OUT(28) = floatBitsToUint(halves.x); OUT(29) = floatBitsToUint(halves.y);
    OUT(30) = uint(int(x)) + uint(abs(y) * 1e9) / 65536u / 4096u; OUT_FLOAT(31, mod(z + 0.5, 4.0));
    OUT(32) = floatBitsToUint(float(IN(9) & 0xffffff00u)); OUT(33) = floatBitsToUint(float(int(IN(10)) >> 8));
    OUT(34) = uint(float(IN(11) & 0xffffff00u));
}
