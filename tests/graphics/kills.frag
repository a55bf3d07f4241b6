#version 460
#extension GL_EXT_demote_to_helper_invocation : require
// Helpers and killed lanes may not store, and exports still happen after a kill in a callee or a loop.
layout(binding = 0) buffer Counts { uint visits; uint marks[]; };
layout(binding = 1) uniform sampler2D plane;
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 colour;
void thin_out(uint x) { if (x % 7u == 3u) discard; }
void main() {
    uint x = uint(gl_FragCoord.x), y = uint(gl_FragCoord.y);
    if ((x + y) % 5u == 1u) demote;
    colour = texture(plane, at) + vec4(dFdxFine(at), dFdyCoarse(at));
    atomicAdd(visits, 1u);
    thin_out(x);
    if (y % 3u == 2u && x % 4u == 0u) { atomicAdd(marks[6], 1u); discard; }
    for (uint turn = x & 3u; turn != 5u; turn++) {
        if (turn * y % 11u == 4u) discard;
        colour.x += 1.0;
        atomicOr(marks[turn], 1u << (x & 31u));
    }
    gl_FragDepth = float(x & 7u) / 8.0;
    gl_SampleMask[0] = int(y) | 1;
}
