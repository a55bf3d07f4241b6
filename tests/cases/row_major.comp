#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// Whole, column and element accesses of row-major matrices.
struct Record { mat2x3 single; mat3x2 list[2]; mat4 square; vec4 rest[6]; };
layout(binding = 1, std430, row_major) buffer Records { Record records[]; };
void main() {
    mat2x3 m = mat2x3(SMALL(0), SMALL(1), SMALL(2), SMALL(3), SMALL(4), SMALL(5)) + 0.5;
    uint pick = IN(6) & 1u;
    records[LANE].single = m;
    records[LANE].list[pick] = transpose(m);
    records[LANE].list[1u - pick][IN(7) % 3u] = m[pick].xy;
    records[LANE].square[IN(8) % 4u][IN(9) % 4u] = 7.0;
    records[LANE].square[2] = vec4(m[1], 9.0);
    records[LANE].rest[0].xyz = records[LANE].single * vec2(1.0, 4.0);
    records[LANE].rest[1] = records[LANE].square[IN(10) % 4u];
    Record copy = records[LANE];
    records[LANE].rest[2] = vec4(copy.list[1][2], copy.single[1].yz);
}
