#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Descriptors that differ by lane, texel buffers and device addresses.
layout(local_size_x = 70) in;
layout(buffer_reference) readonly buffer Node;
layout(buffer_reference) readonly buffer Node { Node next; vec2 values[]; };
layout(push_constant) uniform Roots { Node first; uint64_t address; };
layout(binding = 0) readonly buffer Table { uint words[]; } tables[];
layout(binding = 1) uniform sampler2D planes[];
layout(binding = 2) uniform samplerBuffer elements;
layout(binding = 3, r32ui) uniform uimageBuffer counters;
layout(binding = 4, rg32f) writeonly uniform imageBuffer pairs;
layout(set = 5, binding = 0) writeonly buffer Results { vec4 results[]; };

void main() {
    int id = int(gl_LocalInvocationIndex + 70 * (gl_WorkGroupID.x + 2 * gl_WorkGroupID.y + 4 * gl_WorkGroupID.z));
    uint word = tables[nonuniformEXT(id % 5)].words[id] + tables[nonuniformEXT(id % 3)].words.length();
    vec4 texel = texelFetch(elements, id);
    results[id] = textureLod(planes[nonuniformEXT(word % 7)], texel.xy, 1.0) + float(textureSize(elements));
    imageAtomicXor(counters, id / 4, word);
    Node node = id % 2 == 0 ? first.next : Node(address + 16);
    imageStore(pairs, id, node.values[id].xyxy);
}
