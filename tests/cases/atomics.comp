#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_KHR_memory_scope_semantics : require
#include "common.glsl"
// Contended atomics whose outcome is the same in any order, and private ones whose old values show.
layout(binding = 1) buffer Signed { int signed_result[]; };
layout(binding = 1) buffer Longs { uint64_t longs[]; };
layout(binding = 1) buffer Floats { float floats[]; };
shared uint counters[8];
shared int extremes[2];
shared uint own[64];
shared float total;
void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane < 8u) { counters[lane] = lane % 2u == 0u ? 0u : ~0u; extremes[lane % 2u] = 0; total = 0.0; }
    own[lane] = IN(0);
    barrier();
    atomicAdd(counters[0], IN(1)); atomicAnd(counters[1], ~(1u << (IN(2) & 15u))); atomicOr(counters[2], IN(3) & 0x1010101u);
    atomicMin(counters[3], IN(4) | 64u); atomicMax(counters[4], IN(5) >> 1); atomicXor(counters[5], IN(6));
    if (IN(7) % 3u == 0u) atomicAdd(counters[6], 1u);
    atomicMin(extremes[0], int(IN(8)) / 2); atomicMax(extremes[1], int(IN(8)) / 2); atomicAdd(total, SMALL(9));
    OUT(0) = atomicExchange(own[lane], 5u);
    OUT(1) = atomicCompSwap(own[lane], 4u + IN(10) % 2u, 9u);
    OUT(2) = atomicAdd(own[lane], 0u);
    barrier();
    OUT(3) = counters[lane % 8u]; OUT(4) = uint(extremes[lane % 2u]); OUT_FLOAT(5, total);
    atomicAdd(result[6], 1u); atomicXor(result[64u * (IN(11) % 4u) + 7u], IN(12)); atomicMin(signed_result[8], int(IN(13)) / 4);
    OUT(9) = IN(14);
    OUT(10) = atomicAdd(OUT(9), 3u); OUT(11) = atomicMax(OUT(9), 70000u); OUT(12) = atomicMin(OUT(9), IN(15));
    OUT(13) = atomicOr(OUT(9), 6u); OUT(14) = atomicAnd(OUT(9), IN(16)); OUT(15) = atomicXor(OUT(9), IN(17));
    OUT(16) = uint(atomicMax(signed_result[LANE * 64u + 9u], -5));
    OUT(17) = atomicCompSwap(OUT(9), IN(18) % 2u == 0u ? OUT(9) : 1u, 8u); OUT(18) = atomicExchange(OUT(9), 2u);
    atomicStore(OUT(19), IN(19), gl_ScopeDevice, 0, 0);
    OUT(20) = atomicLoad(OUT(19), gl_ScopeDevice, 0, 0) + 1u;
    atomicAdd(longs[11], uint64_t(IN(20)) << 8); atomicMax(longs[12], packUint2x32(uvec2(IN(21), IN(22))));
    longs[LANE * 32u + 13u] = atomicCompSwap(longs[LANE * 32u + 14u], uint64_t(IN(23) % 2u), 0x500000004ul) + 1ul;
    atomicAdd(floats[30], abs(SMALL(24)));
}
