#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// specialize: 0=6 1=true 2=-2.5 4=-7
// Set and unset constants, expressions of them, and an array that one of them sizes.
layout(constant_id = 0) const uint COUNT = 2u;
layout(constant_id = 1) const bool DOUBLED = false;
layout(constant_id = 2) const float SCALE = 1.0;
layout(constant_id = 3) const uint UNSET = 11u;
layout(constant_id = 4) const int BIAS = 0;
const uint LENGTH = COUNT * 2u + (DOUBLED ? 1u : 0u);
const ivec2 PAIR = ivec2(BIAS / 2, int(UNSET) << 2);
void main() {
    uint list[LENGTH];
    for (uint k = 0u; k < LENGTH; k++) list[k] = IN(k) * (DOUBLED ? 2u : 1u);
    OUT(0) = list[IN(20) % LENGTH];
    OUT_FLOAT(1, SMALL(21) * SCALE);
    OUT(2) = uint(PAIR.yx[IN(22) % 2u]) + IN(23) / COUNT;
    if (COUNT > 4u && BIAS < 0) OUT(3) = UNSET; else OUT(4) = 1u;
    switch (COUNT) { case 2u: OUT(5) = 1u; break; case 6u: OUT(5) = 2u; }
}
