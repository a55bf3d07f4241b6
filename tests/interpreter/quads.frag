#version 450
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_KHR_shader_subgroup_quad : require
// Helpers must take part in derivatives, before and after a demotion, and must store nothing.
layout(binding = 0) uniform sampler2D plane;
layout(binding = 1) buffer Pixels { float pixels[]; };
layout(location = 0) in vec4 a;
layout(location = 1) flat in uint turns;
layout(location = 0) out vec4 slopes;
layout(location = 1) out vec4 color;
layout(location = 2) out uvec2 facts;

void main() {
    uvec2 pixel = uvec2(gl_FragCoord.xy);
    float curved = a.x * a.y * 16.0;
    slopes = vec4(dFdxFine(curved), dFdyFine(curved), fwidthFine(curved), subgroupQuadSwapDiagonal(a.z));
    if (pixel.x % 3 == 0)
        demote;
    pixels[64 * pixel.y + pixel.x] = a.w;
    vec2 position = a.zw;
    for (uint turn = 0; turn <= turns % 3; turn++)
        position = texture(plane, position).xy;
    color = vec4(position, dFdxCoarse(a.x), gl_FragCoord.z * gl_FragCoord.w);
    facts = uvec2(gl_FrontFacing, subgroupQuadBroadcast(uint(helperInvocationEXT()), 1));
    if (pixel.y % 5 == 1)
        discard;
}
