#version 460
#extension GL_EXT_nonuniform_qualifier : require
// Lanes of one quad choose different descriptors, and derivatives must survive the loop over them.
layout(binding = 0) uniform sampler2D textures[4];
layout(set = 5, binding = 1) readonly buffer Table { vec4 entries[]; } tables[3];
layout(binding = 2) uniform texture2D images[4];
layout(binding = 3) uniform sampler samplers[2];
layout(push_constant) uniform Constants { uint chosen; vec4 tints[4]; };
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 colour[3];
void main() {
    uint x = uint(gl_FragCoord.x), y = uint(gl_FragCoord.y);
    colour[0] = texture(textures[nonuniformEXT(x & 3u)], at) + texture(textures[chosen & 3u], at.yx);
    colour[1] = tables[nonuniformEXT(y % 3u)].entries[x & 3u] + tints[x & 3u] + float(tables[nonuniformEXT(x % 3u)].entries.length());
    colour[2] = texture(nonuniformEXT(sampler2D(images[(x + 2u * y) & 3u], samplers[(x + y) & 1u])), at);
}
