#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_ARB_gpu_shader_int64 : require
layout(local_size_x = 8) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; Node children[2]; float weight; };
layout(push_constant) uniform Root { Node first; uint count; };
layout(binding = 0) buffer Narrow { float16_t halves[2]; uint8_t bytes[4]; uint64_t key; };
struct Tally { float unused_ahead; float sum; vec4 unused_behind; };
shared Tally tallies[8];
shared float never_touched[64];
Node last(Node node) {
    while (uint64_t(node.next) != 0) node = node.next;
    return node;
}
void main() {
    Node nodes[2] = {first, last(first).children[1]};
    float one = 1.0;
    tallies[gl_LocalInvocationIndex].sum = nodes[count & 1].weight;
    barrier();
    halves[0] = float16_t(one);
    if (count > 2) halves[1] = float16_t(tallies[7 - gl_LocalInvocationIndex].sum); else halves[1] = float16_t(2.0);
    bytes[0] = uint8_t(uint(one) + 2u);
}
