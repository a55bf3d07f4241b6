#version 450
// Each integer atomic in ways whose results do not depend on the order, an array in scratch, and a storage image read back.
layout(local_size_x = 80) in;
layout(binding = 0) buffer Result { uint sums[6]; int extremes[2]; uvec4 own[]; };
layout(binding = 1, r32ui) uniform uimage2D picture;
layout(binding = 2) uniform Choice { uint which; };
layout(binding = 3) readonly buffer Tables { uint words[]; } tables[3];
shared uint total, pairs[80];
void main() {
    uint lane = gl_LocalInvocationIndex, word = lane * 2654435761u, list[200];
    if (gl_WorkGroupID != uvec3(0)) return;
    if (lane == 0u) total = 5u;
    barrier();
    atomicAdd(sums[0], word); atomicAnd(sums[1], word | 0xff00ff0u); atomicOr(sums[2], word & 0xf0u); atomicXor(sums[3], word);
    atomicMin(sums[4], word + 9u); atomicMax(sums[5], word); atomicMin(extremes[0], int(word)); atomicMax(extremes[1], int(word));
    if (lane % 3u != 0u) atomicAdd(total, lane);
    own[lane].x = pairs[lane] = lane % 2u;
    own[lane].y = atomicCompSwap(own[lane].x, 1u, word) + atomicExchange(own[lane].z, word) + atomicCompSwap(pairs[lane], 0u, word);
    for (uint at = 0u; at <= lane; at++) list[2u * at] = word + at;
    ivec2 place = ivec2(lane % 9u, lane / 9u);
    imageStore(picture, place, uvec4(word));
    uint texels = imageAtomicAdd(picture, place, 7u) * 3u + imageLoad(picture, place).x;
    barrier();
    own[lane].w = total + pairs[79u - lane] + list[lane & ~1u] + texels + tables[which % 3u].words[lane];
}
