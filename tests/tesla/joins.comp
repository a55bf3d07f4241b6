#version 450
// Lanes leave branches and loops by several levels, and all have to be together again at each barrier.
layout(local_size_x = 8, local_size_y = 3, local_size_z = 2) in;
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Result { uint result[]; };
shared uint passed[48];
void main() {
    uint lane = gl_LocalInvocationIndex, x = source[lane], sum = gl_GlobalInvocationID.y + gl_NumWorkGroups.x;
    for (uint turn = 0u; turn < 3u + (source[0] & 1u); turn++) {
        if ((x >> turn & 1u) != 0u) {
            // No lane takes these, but the compiler cannot know.
            if (lane + turn == 100u) break;
            if (lane * turn == 1001u) return;
            if (lane == 77u + turn) continue;
            for (uint step = x & 3u; step > 0u; step--) {
                switch (sum + step & 3u) {
                    case 0u: continue;
                    case 1u: if ((x & 16u) != 0u) break; sum += source[step];
                    default: sum = sum * 3u + step;
                }
                if ((sum & 7u) == 5u) break;
                sum ^= source[sum & 15u];
            }
        }
        passed[lane] = sum;
        barrier();
        sum += passed[47u - lane];
        barrier();
    }
    result[(gl_WorkGroupID.z * 16u + gl_WorkGroupID.y * 4u + gl_WorkGroupID.x) * 48u + lane] = sum;
}
