#version 450
// Control flow that the stack has no instruction for: continues, cases that fall through, and returns from nested loops.
layout(local_size_x = 96) in;
layout(binding = 0) buffer Result { uint words[]; };
void main() {
    uint lane = gl_LocalInvocationIndex, sum = lane * 2654435761u;
    if (gl_WorkGroupID != uvec3(0) || lane == 5u) return;
    for (uint outer = 0u; outer < lane % 7u; outer++) {
        if ((sum >> outer & 3u) == 0u) continue;
        for (uint inner = 0u; inner < lane % 5u; inner++) {
            switch ((sum >> 8) % 6u) {
                case 0u: words[lane] += sum;
                case 1u: sum = sum * 5u + inner; if (sum % 3u == 0u) break;
                case 2u: words[lane] ^= outer; continue;
                case 3u: if (sum % 5u == 1u) { words[lane] -= inner; return; }
                default: sum += 0x1234567u;
            }
            if (sum % 11u == 0u) break;
            words[lane] += 3u;
        }
        sum = sum * 3u + 1u;
    }
    words[lane] ^= sum;
}
