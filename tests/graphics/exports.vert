#version 460
#extension GL_ARB_shader_viewport_layer_array : require
// Every built-in output, outputs that are read back or indexed, and an early return.
layout(location = 0) in vec3 position;
layout(location = 1) in ivec4 numbers;
layout(location = 2) in mat2 turn;
layout(location = 0) out vec2 list[3];
layout(location = 3) out Block { flat int number; vec3 direction; } block;
out float gl_ClipDistance[3];
out float gl_CullDistance[2];
void main() {
    gl_Position = vec4(turn * position.xy, position.z, 1.0);
    gl_PointSize = 2.0;
    gl_Layer = gl_InstanceIndex & 7;
    gl_ViewportIndex = gl_BaseVertex & 3;
    for (int k = 0; k < 3; k++) { gl_ClipDistance[k] = position[k]; list[k] = position.xz * float(k); }
    gl_CullDistance[0] = 1.0;
    gl_CullDistance[1] = gl_Position.y;
    list[uint(gl_VertexIndex) % 3u] += 1.0;
    block.number = numbers.w + gl_DrawID;
    block.direction = position;
    if ((gl_VertexIndex & 1) == 0) return;
    for (int k = gl_VertexIndex & 3; k > 0; k--) block.direction = block.direction.yzx;
}
