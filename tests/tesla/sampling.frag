#version 450
// Each kind of lookup, with levels that differ within a quad.
layout(binding = 0) uniform sampler2D plane;
layout(binding = 1) uniform samplerCubeArray cubes;
layout(binding = 2) uniform sampler2DArrayShadow shadows;
layout(binding = 3) uniform sampler3D volume[2];
layout(binding = 4) uniform sampler2DMS samples;
layout(binding = 5) uniform samplerBuffer texels;
layout(binding = 6) uniform samplerCube cube;
layout(binding = 7, input_attachment_index = 0) uniform subpassInput attachment;
layout(location = 0) in vec4 at;
layout(location = 1) flat in ivec4 whole;
layout(location = 0) out vec4 colors[5];
void main() {
    colors[0] = vec4(textureOffset(plane, at.xy, ivec2(-3, 7)).ga, texture(plane, at.zw, at.x).b, textureLod(volume[1], at.xyz, at.w).r);
    colors[1] = vec4(textureLod(cubes, vec4(at.xyz, whole.x & 1), 1.0).rg, texture(shadows, vec4(at.xy, whole.y & 1, at.z)), texture(cube, at.zyx).a);
    colors[2] = textureGather(plane, at.xy) + subpassLoad(attachment);
    colors[3] = vec4(texelFetch(samples, whole.xy & 3, whole.z & 3).r, texelFetch(texels, whole.w & 7).g, texelFetchOffset(plane, whole.zw & 1, 1, ivec2(1, 0)).ba);
    colors[4] = vec4(textureSize(volume[0], 1).z + textureSize(samples).y, textureQueryLevels(plane), textureSamples(samples), 0.0);
    if (at.x > at.y) colors[4].w = textureGrad(plane, at.xy, at.zw, at.wx).g + at.z;
}
