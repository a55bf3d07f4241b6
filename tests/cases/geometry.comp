#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"
// compare: near
// Lengths, refraction and inverses, and inexact functions of 16 and 64 bits.
void main() {
    vec4 a = vec4(SMALL(0), SMALL(1), SMALL(2), SMALL(3)) + 0.5, b = vec4(UNIT(4), UNIT(5), UNIT(6), UNIT(7));
    NEAR(0, length(a), ULPS(6)) NEAR(1, distance(a.xyz, b.xyz), ULPS(6)) NEAR(2, length(a.x), ULPS(6))
    NEAR(3, normalize(a).y, ULPS(9)) NEAR(4, normalize(b.xy).x, ULPS(9))
    vec3 ray = normalize(vec3(b.x, -1.0, b.y));
    NEAR(5, refract(ray, vec3(0.0, 1.0, 0.0), 0.75).y, 1e-5)
    NEAR(6, refract(normalize(vec2(2.0 + b.z, -1.0)), vec2(0.0, 1.0), 1.5).x, 0.0)
    mat4 m = outerProduct(a, b) / 32.0 + mat4(6.0);
    m[1][2] += 1.0;
    for (int k = 0; k < 4; k++) { NEAR(7 + k, inverse(m)[k][(k + 1) % 4], 1e-6) NEAR(11 + k, inverse(m)[k][k], 1e-6) }
    NEAR(15, inverse(mat3(m))[1][2], 1e-6) NEAR(16, inverse(mat3(m))[2][0], 1e-6) NEAR(17, inverse(mat2(m))[0][1], 1e-6)
    double wide = double(IN(8) >> 8) + 3.0lf;
    NEAR(18, (1.0lf / wide) * wide, ULPS(4)) NEAR(19, sqrt(wide), ULPS(5)) NEAR(20, inversesqrt(wide), ULPS(3))
    NEAR(21, double(a.x) / wide, ULPS(4)) NEAR(22, length(dvec2(a.xy)), ULPS(6))
    float16_t narrow = float16_t(b.x) + 0.5hf;
    NEAR(23, sqrt(narrow), ULPS(5 * 8192)) NEAR(24, inversesqrt(narrow), ULPS(2 * 8192))
    NEAR(25, float16_t(a.x) / narrow, ULPS(3 * 8192)) NEAR(26, exp2(narrow), ULPS(4 * 8192))
    NEAR(27, log2(narrow), 1.0 / 128.0) NEAR(28, sin(narrow), 1.0 / 128.0) NEAR(29, cos(narrow), 1.0 / 128.0)
    NEAR(30, exp(narrow), ULPS(4 * 8192)) NEAR(31, pow(narrow, 1.5hf), 0.03)
}
