#version 450
// The first load of a record comes ahead of every store, and the second does not.
layout(local_size_x = 1) in;
struct Record { uint header; uint words[7]; };
layout(binding = 0) buffer Data { Record records[]; };
layout(push_constant) uniform Sizes { uint divisor; };
void main() {
    uint own = (gl_WorkGroupID.z * 2 + gl_WorkGroupID.y) * 2 + gl_WorkGroupID.x;
    uint first = records[own].header;
    records[own].header = 7;
    records[own].words[first & 3] = first / (divisor | 1) + first % (divisor | 1);
    records[own].words[4] = records[own].words[1];
}
