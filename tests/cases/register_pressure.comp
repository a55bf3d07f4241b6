#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// Many vector, uniform and boolean values stay live across a divergent loop.
#define EACH(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7) step(8) step(9) step(10) step(11) step(12) step(13) step(14) step(15)
#define LOAD(k) uvec3 lane##k = uvec3(IN(k), IN(k + 16), LANE + k); bool flag##k = IN(k) % 3u == 1u; uvec4 same##k = table[k], more##k = table[k + 16];
#define TURN(k) if (flag##k) lane##k = lane##k.yzx + same##k.xyz; flag##k = flag##k != (lane##k.x % 2u == more##k.w % 2u);
#define SAVE(k) OUT(k) = lane##k.x ^ lane##k.y * same##k.w; OUT(k + 16) = flag##k ? lane##k.z + more##k.x : more##k.y * more##k.z;
layout(binding = 2) uniform Table { uvec4 table[32]; };
void main() {
    EACH(LOAD)
    for (uint turn = IN(0) % 4u; turn > 0u; turn--) { EACH(TURN) OUT(32u + turn) = turn; }
    EACH(SAVE)
}
