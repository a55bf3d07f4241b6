#version 460
layout(location = 0) in vec4 position;
layout(location = 0) out float free_to_change;
invariant gl_Position;
void scale(vec4 v, out vec4 scaled) { scaled = v * 3.0; }
void main() {
    vec4 parts[2];
    scale(position + position.yzwx, parts[1]);
    gl_Position = parts[1];
    free_to_change = position.x - position.y;
}
