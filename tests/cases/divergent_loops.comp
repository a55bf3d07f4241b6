#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// Lanes leave nested loops at different turns, by breaks, continues and returns.
void main() {
    uint total = 0u, last = 0u, outer;
    for (outer = 0u; outer < 6u; outer++) {
        if ((IN(outer) & 3u) == 1u) continue;
        uint inner = 0u;
        while (true) {
            last = source[outer * 8u + inner];  // the same in all lanes that are still here
            if (inner >= IN(outer + 8u) % 5u) break;
            inner++;
            if (((IN(inner) >> outer) & 1u) == 0u) continue;
            total += inner * 3u + outer;
            if (total % 11u == 0u) break;
        }
        total ^= last + inner;
        if (total % 13u == 2u) break;
    }
    OUT(0) = total; OUT(1) = last; OUT(2) = outer;
    uint number = IN(16) % 50u + 1u, steps = 0u;
    do { number = number % 2u == 0u ? number / 2u : 3u * number + 1u; } while (++steps < 40u && number != 1u);
    OUT(3) = steps;
    uint uniform_sum = 0u;
    if (IN(17) % 4u != 0u) {
        for (uint k = 0u; k < source[3001] % 4u + 2u; k++) {
            if (source[k + 2500u] % 3u == 0u) continue;
            uniform_sum += k + 1u;
        }
    }
    OUT(4) = uniform_sum;
    for (uint k = 0u; ; k++) {
        if (source[k + 2600u] % 5u == 0u && k > 2u) break;
        if (k == IN(18) % 8u) { OUT(5) = k + 100u; return; }
        if (IN(19) > 0xfffffff0u + k) { OUT(7) += 1u; continue; }
        OUT(8) += k;
    }
    OUT(6) = 1u;
}
