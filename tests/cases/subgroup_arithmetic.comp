#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#include "common.glsl"
// Reductions and scans, also with some lanes off. The test computes the results.
#define ALL(at, op, value) OUT(at) = uint(subgroup##op(value)); OUT(at + 1) = uint(subgroupInclusive##op(value)); \
    OUT(at + 2) = uint(subgroupExclusive##op(value)); OUT(at + 3) = uint(subgroupClustered##op(value, 8u));
void main() {
    ALL(0, Add, IN(0)) ALL(4, Min, int(IN(1))) ALL(8, Xor, IN(2))
    if (IN(31) % 3u == 0u) return;
    ALL(12, Add, IN(3)) ALL(16, Mul, IN(4) | 1u) ALL(20, Min, IN(5)) ALL(24, Max, int(IN(6))) ALL(28, Max, IN(7))
    ALL(32, And, IN(8) | 0xfffff0u) ALL(36, Or, IN(9) & IN(10) & 0xf0f0fu) ALL(40, Add, abs(SMALL(11)))
    ALL(44, Add, uint16_t(IN(12))) ALL(48, Xor, IN(13) % 2u == 1u)
    OUT(52) = uint(subgroupInclusiveAdd(uint64_t(IN(14))) >> 8);
    OUT(53) = uint(subgroupMax(abs(SMALL(15))));
    OUT(54) = subgroupClusteredAdd(IN(16), 2u); OUT(55) = subgroupClusteredAdd(IN(16), 32u);
    OUT(56) = subgroupAdd(3u); OUT(57) = subgroupExclusiveAdd(3u);
}
