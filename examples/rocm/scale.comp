// Multiplies each number in a buffer by a push constant.
#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Constants { float factor; };
layout(binding = 0) buffer Data { float numbers[]; };

void main() {
    numbers[gl_GlobalInvocationID.x] *= factor;
}
