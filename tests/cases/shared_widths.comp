#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"
// Shared memory of every width, and a reduction with a barrier in its loop.
struct Cell { uint8_t tag; bool odd; f16vec2 halves; uint64_t wide; };
shared uint8_t bytes[64];
shared int16_t shorts[64];
shared uvec3 triples[64];
shared double doubles[64];
shared Cell cells[64];
shared mat2 matrices[64];
shared uint sums[64];
void main() {
    uint lane = gl_LocalInvocationIndex, other = IN(0) % 64u;
    bytes[lane] = uint8_t(IN(1)); shorts[lane] = int16_t(IN(2)); triples[lane] = uvec3(IN(3), IN(4), lane);
    doubles[lane] = double(IN(5)); matrices[lane] = mat2(SMALL(6), SMALL(7), lane, 1.0); sums[lane] = IN(8);
    cells[lane] = Cell(uint8_t(lane), IN(9) % 2u == 1u, f16vec2(SMALL(10), SMALL(11)), uint64_t(IN(12)) << 17);
    barrier();
    OUT(0) = uint(bytes[other]) + uint(bytes[63u - lane]) * 256u;
    OUT(1) = uint(int(shorts[other]) + int(shorts[5]));
    OUT(2) = triples[other].x ^ triples[lane ^ 1u][IN(13) % 3u];
    OUT(3) = uint(doubles[other] * 0.5lf);
    Cell cell = cells[other];
    OUT(4) = uint(cell.tag) + (cell.odd ? uint(cell.wide >> 20) : 0u);
    OUT_FLOAT(5, (matrices[other] * vec2(cell.halves)).x);
    for (uint reach = 32u; reach > 0u; reach /= 2u) {
        if (lane < reach) sums[lane] += sums[lane + reach];
        barrier();
    }
    OUT(6) = sums[0];
}
