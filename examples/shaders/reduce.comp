#version 450
// Sums each group of 128 numbers in shared memory.

layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer Source {
    uint source[];
};

layout(binding = 1) writeonly buffer Result {
    uint result[];
};

shared uint partial_sums[128];

void main() {
    uint lane = gl_LocalInvocationIndex;
    partial_sums[lane] = source[gl_GlobalInvocationID.x];
    for (uint distance = 64; distance > 0; distance /= 2) {
        barrier();
        if (lane < distance) {
            partial_sums[lane] += partial_sums[lane + distance];
        }
    }
    if (lane == 0) {
        result[gl_WorkGroupID.x] = partial_sums[0];
    }
}
