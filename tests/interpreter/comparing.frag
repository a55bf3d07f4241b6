#version 450
#extension GL_ARB_sparse_texture_clamp : require
#extension GL_ARB_sparse_texture2 : require
// Comparisons, gathers, level queries, multisampled images and input attachments.
layout(binding = 0) uniform sampler2DShadow shadow;
layout(binding = 1) uniform sampler2DArrayShadow shadows;
layout(binding = 2) uniform samplerCubeArrayShadow cubes;
layout(binding = 3) uniform sampler2D plane;
layout(binding = 4) uniform usampler2DArray integers;
layout(binding = 5) uniform sampler2DMSArray multisampled;
layout(binding = 6, input_attachment_index = 0) uniform subpassInput attachment;
layout(binding = 7, input_attachment_index = 1) uniform subpassInputMS samples;
layout(binding = 8) uniform samplerCube cube;
layout(location = 0) in vec4 a;
layout(location = 1) in vec4 b;
layout(location = 2) flat in ivec2 offset;
layout(location = 0) out vec4 colors[8];

void main() {
    colors[0] = vec4(texture(shadow, a.xyz), textureProj(shadow, vec4(a.xyz, 3.0 + b.x), b.y), textureGrad(shadows, a, b.xy, b.zw), texture(cubes, a, b.x));
    colors[1] = textureGather(plane, a.xy, 2) + textureGatherOffset(shadows, b.xyz, a.x, offset & 7);
    colors[2] = textureGatherOffsets(plane, b.xy, ivec2[](ivec2(0, 1), ivec2(-3, 2), ivec2(4, -5), ivec2(6, 7)), 1);
    colors[3] = vec4(texture(integers, a.xyz) + textureGather(integers, b.xyz, 3));
    colors[4] = vec4(textureQueryLod(plane, a.zw), textureQueryLod(cubes, b.xyz));
    colors[5] = texelFetch(multisampled, offset.xyx & 3, offset.y & 3) * float(textureSamples(multisampled));
    colors[6] = subpassLoad(attachment) - subpassLoad(samples, 2) + textureGather(cube, a.xyz);
    vec4 sparse;
    bool resident = sparseTexelsResidentARB(sparseTextureClampARB(plane, a.xy, b.x, sparse, b.y));
    colors[7] = resident ? sparse + textureLodOffset(shadow, b.xyz, a.x, ivec2(2, 1)) : vec4(0);
}
