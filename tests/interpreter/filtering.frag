#version 450
// Every shape of image, sampled with implicit and explicit levels.
layout(binding = 0) uniform sampler1D line;
layout(binding = 1) uniform sampler1DArray lines;
layout(binding = 2) uniform sampler2D plane;
layout(binding = 3) uniform sampler2DArray planes;
layout(binding = 4) uniform sampler3D volume;
layout(binding = 5) uniform samplerCube cube;
layout(binding = 6) uniform samplerCubeArray cubes;
layout(set = 1, binding = 0) uniform texture2D textures[3];
layout(set = 1, binding = 1) uniform sampler samplers[2];
layout(push_constant) uniform Choice { uint index; } choice;
layout(location = 0) in vec4 a;
layout(location = 1) noperspective in vec4 b;
layout(location = 2) flat in ivec2 texel;
layout(location = 0) out vec4 colors[8];

void main() {
    colors[0] = texture(line, a.x) + textureLod(lines, vec2(a.y, 3.0 * b.x), b.y);
    colors[1] = texture(plane, a.xy, b.z) - textureOffset(planes, vec3(a.zw, 4.0 * b.w), ivec2(1, -2));
    colors[2] = textureProj(plane, vec3(a.xy, 3.0 + b.x)) + textureProjLod(volume, vec4(a.xyz, 3.0 - b.y), 1.0);
    colors[3] = texture(cube, a.xyz) + textureLod(cubes, vec4(b.xyz, 3.0 * a.w), a.x);
    colors[4] = textureGrad(cube, b.xyz, a.xyz, a.yzw) + textureGradOffset(volume, a.xyz, b.xyz, b.yzw, ivec3(1, 0, -1));
    colors[5] = texture(sampler2D(textures[choice.index % 3], samplers[choice.index % 2]), b.xy) + textureGrad(lines, a.xy, b.x, b.y);
    colors[6] = texelFetchOffset(plane, texel & 1, 0, ivec2(1, 2)) + texelFetch(lines, texel & 1, 0) + texelFetch(volume, texel.xyx & 3, 0);
    colors[7] = vec4(textureSize(cubes, 0).yz, textureSize(lines, 0).y, textureSize(volume, 0).z + textureQueryLevels(plane));
}
