#version 450
// The first load of the header comes ahead of every store, and the second does not.
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint header; uint words[]; };
layout(push_constant) uniform Sizes { uint divisor; };
void main() {
    uint first = header;
    header = 7;
    words[first & 3] = first / (divisor | 1) + first % (divisor | 1);
    words[4] = words[1];
}
