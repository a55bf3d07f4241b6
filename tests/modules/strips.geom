#version 460
layout(points) in;
layout(line_strip, max_vertices = 2) out;
layout(location = 0) out float shade;
void main() {
    for (int i = 0; i < 2; i++) {
        gl_Position = gl_in[0].gl_Position;
        shade = 1.0;
        EmitVertex();
    }
}
