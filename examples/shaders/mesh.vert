#version 450
// Places an instanced mesh, and passes on what lighting.frag needs.

layout(set = 0, binding = 0) uniform Camera {
    mat4 view_projection;
    vec4 eye;
} camera;

layout(push_constant) uniform Object {
    mat4 model;
} object;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec3 instance_offset;

layout(location = 0) out vec3 world_position;
layout(location = 1) out vec3 world_normal;
layout(location = 2) out vec2 surface_uv;

void main() {
    world_position = (object.model * vec4(position, 1.0)).xyz + instance_offset;
    world_normal = mat3(object.model) * normal;
    surface_uv = uv;
    gl_Position = camera.view_projection * vec4(world_position, 1.0);
}
