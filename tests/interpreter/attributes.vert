#version 460
// Attributes and varyings of many shapes, with a loop that lanes leave at different turns.
layout(binding = 0) uniform Bones { layout(row_major) mat4x3 bones[4]; vec4 plane; };
layout(binding = 1) uniform sampler2D heights;
layout(location = 0) in vec3 position;
layout(location = 1) in uvec4 joints;
layout(location = 2) in mat2 turn;
layout(location = 5, component = 1) in ivec2 numbers;
layout(location = 0) out Block { vec3 skinned; float weights[2]; flat ivec3 indices; } block;
layout(location = 6, component = 2) out vec2 turned;
out float gl_ClipDistance[2];

void main() {
    block.skinned = vec3(0);
    for (uint joint = 0; joint <= gl_VertexIndex % 4; joint++)
        block.skinned += bones[joints[joint] % 4] * vec4(position, 1);
    block.weights[numbers.x & 1] = textureLod(heights, position.xy, 0.0).y;
    block.weights[~numbers.x & 1] = position.z;
    block.indices = ivec3(gl_InstanceIndex + 8 * gl_BaseInstance, gl_BaseVertex + 8 * gl_DrawID, numbers.y);
    turned = turn * position.xy;
    gl_Position = vec4(block.skinned, 1);
    gl_PointSize = 2.0;
    gl_ClipDistance[0] = dot(plane, gl_Position);
    gl_ClipDistance[1] = -position.y;
}
