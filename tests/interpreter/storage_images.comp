#version 450
// Storage images of every shape, with atomics whose order does not matter.
layout(local_size_x = 4, local_size_y = 3, local_size_z = 2) in;
layout(binding = 0, rgba32f) uniform image3D volume;
layout(binding = 1, rg32f) readonly uniform image1DArray lines;
layout(binding = 2, rgba32f) readonly uniform imageCubeArray cubes;
layout(binding = 3, r32ui) uniform uimage2D counters;
layout(binding = 4, r32i) uniform iimage3D exchanged;

void main() {
    ivec3 id = ivec3(gl_GlobalInvocationID);
    vec4 sum = imageLoad(volume, id) + imageLoad(lines, id.xz % 3) + imageLoad(cubes, id.zyx);
    imageStore(volume, id, sum + vec4(imageSize(cubes), imageSize(lines).y));
    imageAtomicAdd(counters, id.xy / 2, gl_LocalInvocationIndex);
    int old = imageAtomicMin(exchanged, id, id.x - 3);
    imageAtomicCompSwap(exchanged, id, id.x - 3, old * 5);
}
