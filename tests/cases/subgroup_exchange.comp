#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#include "common.glsl"
// Votes, ballots and moves between lanes. The test computes the results.
void main() {
    uint lane = gl_SubgroupInvocationID, word = IN(0);
    OUT(0) = lane + 256u * gl_SubgroupSize + 65536u * (gl_NumSubgroups + gl_SubgroupID);
    OUT(1) = subgroupShuffle(word, IN(1) % 64u); OUT(2) = subgroupShuffleXor(word, 33u); OUT(3) = subgroupBroadcast(word, 41u);
    uint up = subgroupShuffleUp(word, 3u), down = subgroupShuffleDown(word, 17u);
    if (lane >= 3u) OUT(4) = up;
    if (lane < 47u) OUT(5) = down;
    OUT(6) = subgroupQuadBroadcast(word, 2u); OUT(7) = subgroupQuadSwapHorizontal(word);
    OUT(8) = subgroupQuadSwapVertical(word); OUT(9) = subgroupQuadSwapDiagonal(word);
    OUT(10) = uint(subgroupShuffleXor(uint64_t(word) << 16, 1u) >> 24);
    OUT(11) = uint(subgroupShuffleXor(word % 2u == 1u, 4u));
    OUT(12) = gl_SubgroupLtMask.y; OUT(13) = gl_SubgroupGeMask.x; OUT(14) = gl_SubgroupEqMask.y;
    if (IN(31) % 3u == 0u) return;
    bool odd = IN(2) % 2u == 1u;
    uvec4 ballot = subgroupBallot(odd);
    OUT(15) = ballot.x; OUT(16) = ballot.y; OUT(17) = subgroupBallotBitCount(ballot);
    OUT(18) = subgroupBallotInclusiveBitCount(ballot); OUT(19) = subgroupBallotExclusiveBitCount(ballot);
    OUT(20) = subgroupBallotFindLSB(ballot); OUT(21) = subgroupBallotFindMSB(ballot);
    OUT(22) = uint(subgroupBallotBitExtract(ballot, 63u - lane)); OUT(23) = uint(subgroupInverseBallot(ballot));
    OUT(24) = uint(subgroupElect()); OUT(25) = subgroupBroadcastFirst(word);
    OUT(26) = uint(subgroupAll(IN(31) % 3u != 0u)) + 2u * uint(subgroupAny(IN(31) % 3u == 0u)) + 4u * uint(subgroupAll(odd));
    if (odd) OUT(27) = uint(subgroupAllEqual(IN(2) % 2u)) + 2u * uint(subgroupAllEqual(lane));
    uint key = IN(3) % 5u;
    for (uint turn = 0u; ; turn++) {
        if (subgroupBroadcastFirst(key) == key) { OUT(28) = turn; break; }
    }
}
