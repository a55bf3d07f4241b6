#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Each way to read an input. Indexing overwrites M0, which the interpolation behind it needs.
layout(location = 0) in vec2 smooth_;
layout(location = 0, component = 2) in float packed_;
layout(location = 1) noperspective centroid in vec2 linear_;
layout(location = 2) sample in float sampled;
layout(location = 3) flat in uvec2 whole;
layout(location = 4) in vec2 list[3];
layout(location = 7) in f16vec2 narrow;
layout(location = 8) in float late;
layout(push_constant) uniform Constants { uint chosen; };
layout(location = 0) out vec4 colour[4];
void main() {
    colour[0] = vec4(smooth_, packed_, sampled);
    colour[1] = vec4(linear_, list[whole.x % 3u]);
    colour[2] = vec4(interpolateAtOffset(smooth_, vec2(0.25, -0.125)), interpolateAtSample(packed_, 2), interpolateAtCentroid(packed_));
    float table[8] = float[](smooth_.x, 1.0, smooth_.y, 2.0, packed_, 3.0, 4.0, 5.0);
    float picked = table[chosen & 7u];
    colour[3] = vec4(picked * late, vec2(narrow), gl_FrontFacing ? gl_FragCoord.w : float(gl_PrimitiveID & 3));
    if ((int(gl_FragCoord.x) & 1) == 1) {
        for (uint turn = 0u; turn <= (chosen & 1u); turn++)
            colour[1].xy += interpolateAtOffset(linear_, vec2(0.125 * float(turn), 0.375));
    }
}
