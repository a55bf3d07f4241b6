#version 450
// Every space, with offsets that differ by lane, and every atomic.
layout(local_size_x = 64) in;
layout(binding = 0) uniform Table { mat4 matrices[12]; uint count; };
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) buffer Signed { int extremes[]; };
layout(push_constant) uniform Pushed { uvec4 pushed[4]; };
shared uint counters[8], own[64];
shared int least, most;
#define OUT(word) result[gl_GlobalInvocationID.x * 16u + word]
void main() {
    const uint primes[40] = uint[](2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89, 97,
        101, 103, 107, 109, 113, 127, 131, 137, 139, 149, 151, 157, 163, 167, 173);
    uint lane = gl_LocalInvocationIndex, x = OUT(0) + lane, large[40];
    for (uint at = 0u; at < 40u; at++) large[at] = at ^ x;
    large[x % 40u] = primes[lane % 40u];
    OUT(1) = large[lane % 40u] + pushed[x & 3u].z + result.length();
    OUT(2) = floatBitsToUint(matrices[lane % 12u][2].y) ^ floatBitsToUint(matrices[count][3].w);
    if (lane < 8u) counters[lane] = lane % 2u == 0u ? 0u : ~0u;
    if (lane == 0u) { least = 0; most = 0; }
    own[lane] = x;
    barrier();
    atomicAdd(counters[0], x); atomicAnd(counters[1], ~(1u << (x & 15u))); atomicOr(counters[2], x & 0x1010101u);
    atomicMin(counters[3], x | 64u); atomicMax(counters[4], x >> 1); atomicXor(counters[5], x);
    if (x % 3u == 0u) atomicAdd(counters[6], 1u);
    atomicMin(least, int(x) - 30); atomicMax(most, int(x) - 30);
    OUT(3) = atomicExchange(own[lane], 5u);
    OUT(4) = atomicCompSwap(own[lane], 4u + x % 2u, 9u);
    barrier();
    OUT(5) = counters[lane % 8u] + own[63u - lane]; OUT(6) = uint(least * 3 + most);
    OUT(7) = atomicAdd(OUT(0), 3u) + atomicMax(OUT(0), 70000u) * 3u + atomicMin(OUT(0), x) * 5u;
    OUT(8) = atomicOr(OUT(0), 6u) + atomicAnd(OUT(0), x) * 3u + atomicXor(OUT(0), lane) * 5u;
    OUT(9) = atomicCompSwap(OUT(0), x % 2u == 0u ? OUT(0) : 1u, 8u) + atomicExchange(OUT(0), 2u) * 3u;
    atomicMin(extremes[0], int(x) - 30); atomicMax(extremes[1], int(x) - 30);
}
