#version 460
#extension GL_EXT_descriptor_heap : require
#extension GL_EXT_nonuniform_qualifier : require
layout(descriptor_heap) uniform texture2D textures[];
layout(descriptor_heap) uniform sampler samplers[];
layout(descriptor_heap) buffer Counter { uint hits; vec4 tint; } counters[];
layout(location = 0) flat in int material;
layout(location = 0) out vec4 colour;
void main() {
    vec4 texel = texture(sampler2D(textures[material], samplers[1]), gl_FragCoord.xy);
    atomicAdd(counters[2].hits, 1u);
    counters[3].tint = texel;
    colour = texel * counters[2].tint;
}
