#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// Fields of every width from 0 to 32, searches, carries and wide products.
void main() {
    uint a = IN(0), b = IN(1);
    int count = int(IN(2) % 33u), offset = int(IN(3) % uint(33 - count)) & 31, shift = int(IN(4) & 31u);
    OUT(0) = bitfieldExtract(a, offset, count);
    OUT(1) = uint(bitfieldExtract(int(a), offset, count));
    OUT(2) = bitfieldInsert(a, b, offset, count);
    OUT(3) = bitfieldExtract(a, 0, 32) + bitfieldExtract(b, 5, 0) + bitfieldExtract(b, 24, 8);
    OUT(4) = uint(bitfieldExtract(int(b), 3, 9)) ^ bitfieldInsert(a, b, 28, 4);
    OUT(5) = bitfieldReverse(a);
    OUT(6) = uint(bitCount(a) + 64 * bitCount(int(b)));
    OUT(7) = uint(findLSB(a));
    OUT(8) = uint(findMSB(a));
    OUT(9) = uint(findMSB(int(a)));
    uint carry, borrow, high, low;
    OUT(10) = uaddCarry(a, b, carry); OUT(11) = carry;
    OUT(12) = usubBorrow(a, b, borrow); OUT(13) = borrow;
    umulExtended(a, b, high, low); OUT(14) = high; OUT(15) = low;
    ivec2 signed_high, signed_low;
    imulExtended(ivec2(a, b), ivec2(b, -7), signed_high, signed_low);
    OUT(16) = uint(signed_high.x); OUT(17) = uint(signed_high.y ^ signed_low.x ^ signed_low.y);
    OUT(18) = a << shift; OUT(19) = a >> shift; OUT(20) = uint(int(a) >> shift);
    OUT(21) = (a & ~b) | (~a & IN(5));
    OUT(22) = ~(a ^ b) + ((a << 3) + b) + ((a + b) << 2) + ((a << 8) | (b & 255u));
    OUT(23) = uint(abs(int(a)) + sign(int(b)));
    OUT(24) = uint(clamp(int(a), -100, 4096) + min(int(a), int(b))) + clamp(b, 7u, 70000u) + max(a, b);
    uvec3 fields = bitfieldExtract(uvec3(a, b, ~a), offset, count);
    OUT(25) = fields.x + fields.y * 3u + fields.z * 5u;
    OUT(26) = (a & 0xffffffu) * (b & 0xffffffu) + uint((int(a << 8) >> 8) * (int(b << 8) >> 8));
    uint uniform_word = source[gl_WorkGroupID.x + 1000u];
    OUT(27) = bitfieldExtract(uniform_word, 7, int(uniform_word & 15u)) + uint(findMSB(uniform_word) + findLSB(uniform_word));
    OUT(28) = bitfieldReverse(uniform_word) + uint(bitCount(uniform_word) + findMSB(-int(uniform_word)));
}
