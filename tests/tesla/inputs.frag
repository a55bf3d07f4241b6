#version 450
// Each kind of input and output, and derivatives behind a discard.
layout(location = 0) in vec2 smoothly;
layout(location = 1) centroid in float inside;
layout(location = 2) noperspective in float linear;
layout(location = 3) flat in uint flatly;
layout(location = 0) out vec4 first;
layout(location = 2) out vec4 third;
void main() {
    if (smoothly.x > 1.5 && gl_FrontFacing) discard;
    first = vec4(smoothly.y, inside, linear, interpolateAtCentroid(smoothly).x) + gl_FragCoord;
    float curved = smoothly.x * smoothly.y;
    third = vec4(dFdxFine(curved), dFdyFine(curved), dFdxCoarse(curved), dFdyCoarse(curved) + gl_PointCoord.x);
    gl_FragDepth = clamp(linear, 0.0, 1.0);
    gl_SampleMask[0] = int(flatly);
}
