#version 460
// Transform feedback offsets that are out of order, or that only some members have.
layout(location = 0) in vec4 position;
layout(xfb_buffer = 0) out gl_PerVertex {
    layout(xfb_offset = 4) vec4 gl_Position;
    layout(xfb_offset = 0) float gl_PointSize;
};
layout(location = 0, xfb_buffer = 1) out Block { vec4 plain; layout(xfb_offset = 0) vec2 captured; } block;
void main() {
    gl_Position = position;
    gl_PointSize = 2.0;
    block.plain = position.wzyx;
    block.captured = position.xy * 3.0;
}
