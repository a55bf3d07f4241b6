#version 460
layout(vertices = 3) out;
layout(location = 0) out float heights[];
void main() {
    heights[gl_InvocationID] = gl_in[gl_InvocationID].gl_Position.y;
    barrier();
    gl_TessLevelOuter[gl_InvocationID] = heights[0] + heights[gl_InvocationID];
}
