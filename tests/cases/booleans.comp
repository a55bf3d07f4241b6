#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// Booleans that cross divergent branches and leave loops, in vectors and as uniform values.
bool touch(uint k) { OUT(16u + k) += 1u; return IN(k) % 3u == 0u; }
void main() {
    bool shared_truth = source[2000] > source[2001], flag = IN(0) % 2u == 0u, other = shared_truth;
    if (IN(1) % 3u == 0u) { flag = !flag; OUT(8) = 1u; } else if (touch(2u)) other = !other;
    OUT(0) = uint(flag) + 2u * uint(other);
    bool parity = false, found = false, late = false;
    for (uint k = 0u; k < 8u; k++) {
        parity = !parity;
        late = source[2100u + k] % 2u == 0u;
        bool hit = IN(k) % 5u == 1u;
        if (k == IN(9) % 9u) break;
        if (hit) { found = !found; continue; }
        bool held = flag; flag = other; other = held;
    }
    OUT(1) = uint(parity) + 2u * uint(found) + 4u * uint(late) + 8u * uint(flag) + 16u * uint(other);
    OUT(2) = uint(touch(3u) && touch(4u) || !touch(5u) && shared_truth);
    bvec4 less = lessThan(uvec4(IN(10), IN(11), IN(12), IN(13)), uvec4(IN(14)));
    less[IN(15) % 4u] = found;
    OUT(3) = uint(any(less)) + 2u * uint(all(not(less.xy))) + 4u * uint(less[IN(16) % 4u]) + 8u * uint(less.zw == bvec2(flag, late));
    uvec4 picked = mix(uvec4(1, 2, 4, 8), uvec4(0), equal(less, bvec4(parity)));
    OUT(4) = picked.x + picked.y + picked.z + picked.w;
    OUT(5) = uint(flag ? found : late) + 2u * uint(parity ^^ shared_truth);
    bool previous;
    uint turns = 0u;
    do { previous = turns % 3u == 1u; turns++; } while (turns <= IN(17) % 6u);
    if (previous) OUT(6) = 5u;
}
