#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
// Subgroup operations and local ids, for any subgroup size and any workgroup of whole quads.
layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) buffer Result { uint result[]; };
#define IN(k) source[(gl_LocalInvocationIndex * 7u + uint(k)) % 4096u]
#define OUT(k) result[gl_LocalInvocationIndex * 64u + uint(k)]
#define ALL(at, op, value) OUT(at) = uint(subgroup##op(value)); OUT(at + 1) = uint(subgroupInclusive##op(value)); \
    OUT(at + 2) = uint(subgroupExclusive##op(value)); OUT(at + 3) = uint(subgroupClustered##op(value, 4u));
void main() {
    uint lane = gl_SubgroupInvocationID, word = IN(0);
    OUT(0) = lane + 256u * gl_SubgroupSize + 65536u * (gl_NumSubgroups + 100u * gl_SubgroupID);
    OUT(1) = gl_LocalInvocationID.x + 1024u * gl_LocalInvocationID.y + 1048576u * gl_LocalInvocationID.z;
    uint present = subgroupBallotBitCount(subgroupBallot(true)), up = subgroupShuffleUp(word, 3u), down = subgroupShuffleDown(word, 2u);
    OUT(2) = subgroupShuffle(word, IN(1) % present); OUT(3) = subgroupBroadcast(word, 3u);
    if (lane >= 3u) OUT(4) = up;
    if (lane + 2u < present) OUT(5) = down;
    OUT(6) = subgroupQuadBroadcast(word, 2u); OUT(7) = subgroupQuadSwapVertical(word);
    OUT(8) = uint(subgroupShuffleXor(uint64_t(word) << 16, 1u) >> 24); OUT(9) = uint(subgroupShuffleXor(uint16_t(word >> 16), 3u));
    OUT(10) = gl_SubgroupLtMask.x ^ gl_SubgroupGtMask.x * 3u ^ gl_SubgroupEqMask.x * 5u ^ gl_SubgroupGeMask.y;
    if (IN(31) % 3u == 0u) return;
    bool odd = IN(2) % 2u == 1u;
    uvec4 ballot = subgroupBallot(odd);
    OUT(11) = ballot.x + ballot.y; OUT(12) = subgroupBallotInclusiveBitCount(ballot); OUT(13) = subgroupBallotExclusiveBitCount(ballot);
    if (odd) OUT(14) = subgroupBallotFindLSB(ballot) + 64u * subgroupBallotFindMSB(ballot) + 4096u * uint(subgroupAllEqual(IN(2) % 2u));
    OUT(15) = uint(subgroupBallotBitExtract(ballot, lane ^ 1u)) + 2u * uint(subgroupInverseBallot(ballot)) + 4u * uint(subgroupElect())
        + 8u * uint(subgroupAll(odd)) + 16u * uint(subgroupAny(odd));
    ALL(16, Add, IN(3)) ALL(20, Mul, IN(4) | 1u) ALL(24, Max, int(IN(6))) ALL(28, Min, int16_t(IN(7))) ALL(32, And, IN(8) | 0xfffff0u)
    ALL(36, Add, float(IN(9) % 61u)) ALL(40, Xor, odd) ALL(44, Max, uint64_t(IN(10)) << 7 | 3ul)
    OUT(48) = uint(subgroupInclusiveAdd(uint64_t(IN(14))) >> 8);
    for (uint turn = 0u; ; turn++) {
        if (subgroupBroadcastFirst(IN(3) % 5u) == IN(3) % 5u) { OUT(49) = turn; break; }
    }
}
