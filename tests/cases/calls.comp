#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// Early returns from branches, loops and switches, out parameters, and state across calls.
struct Pair { uint low; uvec2 high; };
uint calls = 5u;
uint find(uint needle, uint limit) {
    calls++;
    for (uint row = 0u; row < limit; row++) {
        for (uint column = 0u; column < 4u; column++) {
            if ((IN(row * 4u + column) & 7u) == needle) return row * 16u + column;
        }
        if (row == needle) break;
    }
    return 999u;
}
void sort(inout uint a, inout uint b, out bool swapped) {
    swapped = false;
    if (a <= b) return;
    uint held = a; a = b; b = held;
    swapped = true;
}
Pair classify(uint word) {
    uint fresh = 3u;
    switch (word % 5u) {
    case 0u: return Pair(fresh, uvec2(word, 1u));
    case 1u: if (word > 4096u) return Pair(find(word & 3u, 2u), uvec2(2u)); fresh += word;
    case 2u: fresh *= 3u; break;
    }
    return Pair(fresh, uvec2(calls, word >> 3));
}
void fill(out uint list[3], uint seed) { for (uint k = 0u; k < 3u; k++) list[k] = seed * (k + 1u); }
void main() {
    OUT(0) = find(IN(30) & 7u, IN(31) % 6u);
    uint list[3];
    fill(list, IN(1));
    bool swapped;
    sort(list[0], list[1u + (IN(2) & 1u)], swapped);
    OUT(1) = list[0] ^ list[1] + list[2] + uint(swapped);
    for (uint k = 0u; find(k, 1u) != 0u && k < 4u; k += 1u + (classify(k).low & 1u)) {
        Pair pair = classify(IN(8u + k));
        OUT(4u + k) = pair.low + pair.high.x * pair.high.y;
    }
    OUT(2) = calls;
    if (IN(3) % 3u == 0u) return;
    OUT(3) = 77u;
}
