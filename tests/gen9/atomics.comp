#version 450
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require
// Each 32-bit atomic, on buffers and on shared memory, in ways whose results do not depend on the order.
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Result { uint sums[8]; int extremes[2]; float reals[6]; uvec4 own[]; };
shared uint total;
shared float real_total;
void main() {
    uint lane = gl_LocalInvocationIndex, word = lane * 2654435761u;
    if (gl_WorkGroupID != uvec3(0)) return;
    if (lane == 0u) { total = 5u; real_total = 1.0; reals = float[](0.0, 2.0, -3.0, 4.0, 0.0, 0.0); }
    memoryBarrier();
    barrier();
    atomicAdd(sums[0], word); atomicAnd(sums[1], word | 0xff00ff0u); atomicOr(sums[2], word & 0xf0u); atomicXor(sums[3], word);
    atomicMin(sums[4], word + 9u); atomicMax(sums[5], word); atomicMin(extremes[0], int(word)); atomicMax(extremes[1], int(word));
    if (lane % 3u != 0u) { atomicAdd(total, lane); atomicAdd(real_total, 0.5); atomicAdd(reals[lane % 2u], float(lane % 8u)); }
    atomicMin(reals[2], -float(lane)); atomicMax(reals[3], float(lane));
    own[lane].x = lane % 2u;
    own[lane].y = atomicCompSwap(own[lane].x, 1u, word) + atomicExchange(own[lane].z, word);
    barrier();
    own[lane].w = total + uint(real_total * 2.0);
}
