#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Device addresses, and arrays of each width in registers, in scratch and in constant data.
layout(local_size_x_id = 0) in;
layout(buffer_reference, buffer_reference_align = 16) buffer Data { uint total; uint16_t halves[6]; uint8_t bytes[16]; uvec4 quads[4]; double wide[4]; };
layout(push_constant) uniform Arguments { Data source; Data sink; };
layout(binding = 0) buffer Result { uvec4 result[]; };
void main() {
    uint lane = gl_LocalInvocationIndex;
    if (gl_WorkGroupID != uvec3(0)) return;
    uvec4 quad = source.quads[lane % 4u];
    uint64_t longs[3] = uint64_t[](1ul << 40, uint64_t(quad.x) << 9, 7ul);
    uint16_t shorts[5] = uint16_t[](1us, 2us, source.halves[lane % 6u], 4us, source.halves[1]);
    uint many[40];
    for (uint index = 0u; index < 40u; index++) many[(index + lane) % 40u] = index * quad.y;
    longs[lane % 3u] += uint64_t(source.bytes[lane % 16u]);
    longs[gl_NumWorkGroups.x % 3u] *= 3ul;
    shorts[gl_NumWorkGroups.x % 5u] = 9us;
    const uint primes[] = uint[](2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71);
    result[lane] = uvec4(uint(longs[(lane + 1u) % 3u] >> 20), shorts[lane % 5u], many[quad.z % 40u], primes[lane % 20u] + source.quads[2].w);
    atomicAdd(sink.total, lane);
    if (lane < 4u) { sink.quads[lane] = quad.wzyx; sink.bytes[lane] = uint8_t(quad.w); sink.wide[lane] = double(quad.x); }
}
