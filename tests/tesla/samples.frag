#version 450
layout(location = 0) sample in float sampled;
layout(location = 0) out vec4 color;
void main() { color = vec4(gl_SamplePosition, gl_SampleID, sampled); }
