#version 460
// Each kind of address that a sampler takes.
layout(binding = 0) uniform sampler1DArray line;
layout(binding = 1) uniform sampler2D plane;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform samplerCubeArray cubes;
layout(binding = 4) uniform sampler2DArrayShadow shadow;
layout(binding = 5) uniform texture2D separate;
layout(binding = 6) uniform sampler filtering;
layout(binding = 7) uniform samplerCube cube;
layout(location = 0) in vec4 at;
layout(location = 1) flat in ivec2 shift;
layout(location = 0) out vec4 colour[8];
void main() {
    colour[0] = texture(line, vec2(at.x, 2.0)) + textureGrad(line, vec2(at.y, 1.0), at.z, at.w);
    colour[1] = texture(plane, at.xy, at.z) + textureLodOffset(plane, at.zw, 1.5, ivec2(-3, 2));
    colour[2] = textureGrad(volume, at.xyz, at.yzw, at.wxy) + textureProj(plane, vec3(at.xy, 2.0));
    colour[3] = texture(cubes, vec4(at.x * 0.1, -5.0, at.z * 0.1, 3.0));
    colour[4] = vec4(texture(shadow, vec4(at.xy, 1.0, at.w)), textureQueryLod(plane, at.xy), 1.0) + textureGather(shadow, vec3(at.yx, 2.0), at.z);
    colour[5] = textureGatherOffset(plane, at.xy, shift & 7, 2) + texture(sampler2D(separate, filtering), at.wz);
    colour[6] = textureGatherOffsets(plane, at.zy, ivec2[](ivec2(0, 1), ivec2(-2, 3), ivec2(4, 0), ivec2(1, 1)));
    colour[7] = textureGrad(cube, vec3(-6.0, at.xy * 0.1), at.xyz, at.wzy) + textureGrad(cube, vec3(at.xy * 0.1, 6.0), at.xyz, at.wzy);
}
