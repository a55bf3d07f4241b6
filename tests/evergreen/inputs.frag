#version 450
// Each way to interpolate, the built-ins that a launch fills, and the outputs beside colours.
layout(location = 0) in vec4 plain;
layout(location = 1) noperspective centroid in vec2 straight;
layout(location = 2) sample in vec3 sampled;
layout(location = 3) flat in ivec4 whole;
layout(location = 0) out vec4 colour[4];
layout(location = 5) out ivec4 numbers;
void main() {
    colour[0] = vec4(interpolateAtOffset(plain.zw, vec2(0.25, -0.125)), interpolateAtSample(straight, 1));
    colour[1] = vec4(interpolateAtCentroid(plain).xw, straight.y, sampled.z);
    colour[2] = vec4(gl_FragCoord.xzw, gl_SamplePosition.y);
    colour[3] = vec4(dFdxFine(plain.x), dFdyCoarse(plain.y), 0.0, gl_FrontFacing);
    numbers = ivec4(whole.wy, gl_SampleID + gl_Layer, gl_SampleMaskIn[0] + int(gl_HelperInvocation));
    gl_FragDepth = plain.y;
    gl_SampleMask[0] = whole.x;
}
