#version 450
// Constants choose what limits its waves, and how its loop counts.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int SHARED_WORDS = 1;
layout(constant_id = 2) const int FIRST = 0;
layout(constant_id = 3) const int STEP = 1;
layout(constant_id = 4) const int END = 1000;
layout(binding = 0) buffer Data { int count; float numbers[]; };
shared float staged[SHARED_WORDS];

void main() {
    float table[300];
    staged[gl_LocalInvocationIndex % SHARED_WORDS] = numbers[0];
    barrier();
    float value = staged[count];
    for (int index = FIRST; index <= END; index += STEP) {
        table[index % 300] = value = sin(value);
    }
    for (int index = 0; index < count; index++) {
        value += table[index];
    }
    numbers[gl_GlobalInvocationID.x] = value;
}
