// Of its outputs, `linked.frag` reads only some components, and two of those are constant.
#version 450
layout(location = 0) in vec4 position;
layout(location = 0) out vec4 unread;
layout(location = 2) out vec4 partly;
layout(location = 5) out vec2 single;
layout(location = 7) flat out uvec2 tags;
layout(location = 9) flat out double wide;

void main() {
    gl_Position = position;
    unread = sin(position);
    partly = vec4(position.x, cos(position.y), 0.25, position.w);
    single = vec2(exp2(position.z), position.y);
    tags = uvec2(77, gl_VertexIndex);
    wide = position.z;
}
