#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// Padded matrices, nested arrays and whole structs, in storage and uniform buffers.
struct Item { uvec3 triple; uint single; uvec2 pairs[2]; };
struct Record { mat2x3 columns; uint gap; mat3x2 list[2]; Item item; vec4 rest[8]; };
layout(binding = 1, std430) buffer Records { Record records[]; };
layout(binding = 2, std140) uniform Table { uint padded[8]; Item items[16]; uvec4 last; } table;
void main() {
    mat2x3 m = mat2x3(SMALL(0), SMALL(1), SMALL(2), SMALL(3), SMALL(4), SMALL(5)) + 0.5;
    uint pick = IN(6) & 1u;
    if (LANE % 2u == 0u) {
        records[LANE].columns = m;
        records[LANE].list[pick] = transpose(m);
        records[LANE].list[1u - pick][IN(7) % 3u] = m[pick].xy;
        records[LANE].item = table.items[IN(8) % 16u];
        records[LANE].rest[0].xyz = records[LANE].columns * vec2(1.0, 4.0);
    } else {
        records[LANE].gap = table.padded[IN(9) % 8u] + table.items[3].pairs[pick].y + table.last[IN(10) % 4u];
    }
}
