#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// Three views of one buffer: no load may pass a store through another view.
layout(binding = 1) buffer Vectors { uvec4 vectors[]; };
layout(binding = 1) buffer Floats { uint head; float floats[]; };
void main() {
    OUT(0) = IN(0); OUT(1) = IN(1);
    uvec4 first = vectors[LANE * 16u];
    vectors[LANE * 16u].x = 5u;
    OUT(4) = OUT(0) + first.x;
    floats[LANE * 64u] = 2.0;
    OUT(5) = OUT(1) + first.y;
    OUT(8) = 1u;
    OUT(8u + IN(2) % 2u) = 7u;
    OUT(10) = OUT(8);
    uint sum = 0u;
    for (uint k = 0u; k < IN(3) % 5u; k++) {
        sum += OUT(12);
        vectors[LANE * 16u + 3u] += uvec4(k + 1u);
    }
    OUT(16) = sum;
    uint old = OUT(17);
    if (IN(4) % 2u == 1u) vectors[LANE * 16u + 4u].y = 9u;
    OUT(18) = old + OUT(17);
    OUT(19) = uint(result.length()) + uint(vectors.length()) + uint(floats.length()) + uint(source.length());
}
