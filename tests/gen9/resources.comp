#version 450
#extension GL_EXT_nonuniform_qualifier : require
// Each kind of image access, and descriptor arrays with uniform and with divergent indices.
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Result { vec4 result[]; };
layout(binding = 1) uniform sampler2D plane;
layout(binding = 2) uniform sampler2DArrayShadow shadows;
layout(binding = 3) uniform samplerCubeArray cubes;
layout(binding = 4) uniform sampler3D volume;
layout(binding = 5) uniform sampler2DMS samples;
layout(binding = 6) uniform samplerBuffer texels;
layout(binding = 7, rgba32f) uniform image2DArray canvas;
layout(binding = 8, r32ui) uniform uimage2D counters;
layout(binding = 9) uniform sampler2D planes[3];
layout(binding = 10) readonly buffer Table { vec4 entries[]; } tables[3];
layout(binding = 11) uniform sampler1DArray lines;
layout(binding = 12) uniform sampler2DShadow shadow;
layout(binding = 13, r32i) uniform iimage2D depths;
#define OUT(k) result[lane * 20u + uint(k)]
void main() {
    uint lane = gl_LocalInvocationIndex, group = gl_WorkGroupID.x;
    ivec2 at = ivec2(lane % 32u, lane / 32u + 32u * group);
    vec3 place = vec3(vec2(at) / 32.0, float(lane % 3u));
    imageStore(canvas, ivec3(at, 1), imageLoad(canvas, ivec3(at, 0)).wzyx);
    imageAtomicAdd(counters, at & 3, lane);
    imageAtomicMin(depths, at & 3, 9 - int(lane));
    if (group != 0u) return;
    OUT(0) = textureLod(plane, place.xy, 1.5);
    OUT(1) = textureLodOffset(plane, place.xy, 0.5, ivec2(-3, 5));
    OUT(2) = textureGrad(volume, place, vec3(0.1, 0.2, 0.3), place.zxy);
    OUT(3) = textureGather(plane, place.xy, 2);
    OUT(4) = textureGatherOffset(plane, place.xy, at % 16, 1);
    OUT(5) = textureGatherOffsets(plane, place.xy, ivec2[](ivec2(1, 2), ivec2(-20, 0), ivec2(0), ivec2(7, -8)));
    OUT(6) = textureGather(shadows, place, 0.25);
    OUT(7) = vec4(textureGrad(shadows, vec4(place, 0.5), vec2(0.1), vec2(0.2)), textureLod(shadow, place, 2.0), 0.0, 0.0);
    OUT(8) = textureLod(cubes, vec4(place.x + 0.125, -3.0, place.z, 1.0), 1.0);
    OUT(9) = texelFetchOffset(volume, ivec3(at, 2), 1, ivec3(1, -1, 2));
    OUT(10) = texelFetch(samples, at, 1);
    OUT(11) = texelFetch(texels, int(lane % 8u));
    OUT(12) = vec4(textureSize(plane, int(lane % 2u)), textureQueryLevels(plane), textureSamples(samples));
    OUT(13) = vec4(imageSize(canvas), textureSize(cubes, 0).z);
    OUT(14) = textureLod(planes[nonuniformEXT(lane % 3u)], place.xy, 0.0);
    OUT(15) = tables[nonuniformEXT(lane % 3u)].entries[lane % 4u] + tables[gl_NumWorkGroups.x % 3u].entries[1];
    OUT(16) = vec4(textureSize(lines, 0), textureSize(texels), tables[1].entries.length());
    OUT(17) = texelFetch(lines, ivec2(at.x, 1), 0) + textureLod(lines, place.xz, 0.0);
}
