#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"
// 64-bit floats, on numbers that need more than 32 bits but are exact.
layout(binding = 1) buffer Doubles { double doubles[]; };
#define PUT(k, value) doubles[LANE * 32u + k] = (value) + 0.03125lf
void main() {
    double a = double(int(IN(0))), b = double(IN(1) >> 14) / 8.0lf - 5000.0lf, c = double(SMALL(2));
    PUT(0, a + b); PUT(1, a * c - b); PUT(2, fma(b, b, -a));
    PUT(3, floor(b)); PUT(4, ceil(b)); PUT(5, trunc(b)); PUT(6, roundEven(b)); PUT(7, fract(b));
    PUT(8, min(a, b) + max(-abs(b), c) + sign(c)); PUT(9, clamp(b, -100.0lf, 100.5lf));
    PUT(10, dot(dvec3(a, b, c), dvec3(2.0lf, c, 0.5lf)));
    PUT(11, a < b ? c : b); PUT(12, mix(a, b, 0.25lf) + step(b, c));
    PUT(13, ldexp(b, int(IN(3) % 9u)));
    int exponent;
    PUT(14, frexp(abs(a) + 1.0lf, exponent) * 1024.0lf);
    PUT(15, packDouble2x32(uvec2(IN(4) & ~0xffffu, 0x42000000u | IN(5) & 0x800fffffu)));
    PUT(16, (dmat2(a, b, c, 1.0lf) * dvec2(c, 2.0lf)).x);
    OUT(40) = uint(exponent); OUT(41) = uint(int(b)); OUT(42) = uint(abs(a) * 1.5lf);
    OUT(43) = uint(a >= b) + 2u * uint(c == 0.0lf) + 4u * uint(b != c);
    OUT_FLOAT(44, float(b));
    OUT(45) = unpackDouble2x32(a + 0.5lf).x ^ unpackDouble2x32(a + 0.5lf).y;
}
