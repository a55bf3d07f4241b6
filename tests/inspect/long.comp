#version 450
// More than 20,000 instructions, with some hundreds of blocks.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float numbers[]; };

float step0(float x) { return fract(x * 1.7 + 0.3) * x + floor(x); }
float step1(float x) { return step0(step0(step0(step0(x)))); }
float step2(float x) {
    if (x > 2.0) numbers[int(x)] = x;
    return step1(step1(step1(step1(x))));
}
float step3(float x) { return step2(step2(step2(step2(x)))); }
float step4(float x) { return step3(step3(step3(step3(x)))); }
float step5(float x) { return step4(step4(step4(step4(x)))); }

void main() {
    numbers[gl_GlobalInvocationID.x] = step5(step5(step5(step5(step5(numbers[gl_GlobalInvocationID.x])))));
}
