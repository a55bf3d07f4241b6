#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"
// Push constants of several widths, at fixed, uniform and divergent offsets.
layout(push_constant) uniform Push { uint count; uint16_t shorts[2]; int8_t bytes[8]; uvec3 triple; uint64_t wide; uint list[20]; } push;
void main() {
    OUT(0) = push.count + push.triple.z;
    OUT(1) = uint(push.shorts[1]) + uint(int(push.bytes[3])) + uint(int(push.bytes[IN(0) % 8u]));
    OUT(2) = uint(push.wide >> 16);
    OUT(3) = push.list[IN(1) % 20u] + push.triple[IN(2) % 3u];
    uint sum = 0u;
    for (uint k = 0u; k <= push.count % 16u; k++) sum = sum * 3u + push.list[k + gl_WorkGroupID.x] + uint(push.shorts[k % 2u]);
    OUT(4) = sum + push.list[19];
}
