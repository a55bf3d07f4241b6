#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// compare: near
// Each bound is Vulkan's for the function, or follows from the formula that Vulkan derives it from.
void main() {
    float angle = SMALL(0) / 10.0, unit = UNIT(1) * 0.95, ratio = SMALL(2) / 32.0, large = UNIT(3) * 40.0 + 2.0;
    NEAR(0, sin(angle), 1.0 / 2048.0) NEAR(1, cos(angle), 1.0 / 2048.0) NEAR(2, tan(ratio), 1.0 / 400.0)
    NEAR(3, asin(ratio), ULPS(4200) + 1e-6) NEAR(4, acos(ratio), ULPS(4200)) NEAR(5, atan(SMALL(4)), ULPS(4096))
    NEAR(6, atan(SMALL(5) + 0.5, SMALL(6) + 0.25), ULPS(4096))
    NEAR(7, exp(angle), ULPS(10)) NEAR(8, exp2(SMALL(7) + unit), ULPS(65))
    NEAR(9, log(large), ULPS(3)) NEAR(10, log2(large), ULPS(3)) NEAR(11, log2(unit + 0.5), 1.0 / 2097152.0)
    NEAR(12, pow(large, ratio), ULPS(32))
    NEAR(13, sqrt(large), ULPS(5)) NEAR(14, inversesqrt(large), ULPS(2)) NEAR(15, angle / large, ULPS(4))
    NEAR(16, sinh(angle), ULPS(12) + 1e-6) NEAR(17, cosh(angle), ULPS(12)) NEAR(18, tanh(SMALL(8)), 4e-5)
    NEAR(19, asinh(angle), 2e-5) NEAR(20, acosh(large), ULPS(8)) NEAR(21, atanh(ratio), 2e-6)
    NEAR(22, radians(large), ULPS(2)) NEAR(23, degrees(angle), ULPS(3))
    NEAR(24, smoothstep(-0.5, large, SMALL(9)), 2e-6) NEAR(25, tanh(ratio), 2e-6)
    NEAR(26, mod(SMALL(10) + 0.5, 3.0 + float(IN(11) % 5u)), 1e-5) NEAR(27, 1.0 / (angle + 0.05), ULPS(200))
    NEAR(28, pow(unit, 2.2), ULPS(64)) NEAR(29, pow(large, 2.0), ULPS(64))
}
