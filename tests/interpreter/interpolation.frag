#version 450
// Every place and manner of interpolation, and the built-in inputs and outputs.
layout(location = 0) centroid in vec2 center;
layout(location = 0, component = 2) centroid in vec2 packed_beside;
layout(location = 1) sample noperspective in vec3 own;
layout(location = 2) in Block { mat2 turn; float weights[3]; flat int choice; } block;
layout(location = 8) flat in dvec3 wide;
layout(location = 10) in vec2 plain;
in float gl_ClipDistance[2];
in float gl_CullDistance[3];
layout(location = 0) out vec4 colors[4];
layout(location = 5) out ivec4 numbers;

void main() {
    colors[0] = vec4(block.turn * center, own.xz * packed_beside);
    colors[1] = vec4(interpolateAtCentroid(plain), interpolateAtSample(plain, block.choice & 3));
    colors[2] = vec4(interpolateAtOffset(own.y, plain / 8.0), block.weights[uint(block.choice) % 3], gl_SamplePosition);
    colors[3] = vec4(gl_PointCoord, gl_ClipDistance[1] - gl_CullDistance[2], wide.x * wide.z);
    numbers = ivec4(gl_SampleID, gl_SampleMaskIn[0] >> gl_SampleID & 1, gl_PrimitiveID, gl_Layer + 8 * gl_ViewportIndex);
    gl_FragDepth = gl_FragCoord.z * plain.x;
    gl_SampleMask[0] = block.choice;
}
