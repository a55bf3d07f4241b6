// Values at the vertices, their weights, and the shading rate.
#version 460
#extension GL_EXT_fragment_shader_barycentric : require
#extension GL_EXT_fragment_shading_rate : require
layout(location = 0) pervertexEXT in vec2 corners[3];
layout(location = 1) pervertexEXT in uint tags[3];
layout(location = 2) flat in uint chosen;
layout(location = 0) out vec4 weights;
layout(location = 1) out vec4 others;
layout(location = 2) out uvec2 words;

void main() {
    weights = vec4(gl_BaryCoordEXT, corners[1].y - corners[2].x);
    others = vec4(gl_BaryCoordNoPerspEXT.zx, interpolateAtCentroid(gl_BaryCoordEXT).y, corners[0].x);
    words = uvec2(tags[chosen % 3], gl_ShadingRateEXT);
}
