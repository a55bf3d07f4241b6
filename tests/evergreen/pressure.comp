#version 450
#extension GL_EXT_control_flow_attributes : require
// More live values than 32 registers have channels, carried through a loop that lanes leave at different turns.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Result { uvec4 words[]; };
void main() {
    uint lane = gl_LocalInvocationIndex, indexed[10];
    if (gl_WorkGroupID != uvec3(0)) return;
    uvec4 live[36], sum = uvec4(0u);
    [[unroll]] for (uint at = 0u; at < 36u; at++) live[at] = uvec4(1u, 2u, 3u, 4u) * at ^ lane;
    [[unroll]] for (uint at = 0u; at < 10u; at++) indexed[at] = at + lane;
    for (uint turn = 0u; turn < lane % 4u; turn++) {
        indexed[(lane + turn) % 10u] += live[3].y;
        [[unroll]] for (uint at = 0u; at < 36u; at++) live[at] += live[(at + 7u) % 36u].yzwx;
    }
    [[unroll]] for (uint at = 0u; at < 36u; at++) sum = sum + sum ^ live[at];
    words[lane] = sum + indexed[lane % 10u];
}
