#version 450
// Words of shared memory that are near, a row apart, far apart, and in descending order.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint words[]; };
shared uint table[4096];
void main() {
    uint lane = gl_LocalInvocationIndex;
    uint a = words[lane], b = words[lane + 64];
    table[lane] = a;
    table[lane + 70] = b;
    table[lane + 2048] = a + b;
    table[lane + 1024] = a - b;
    table[lane + 3100] = a ^ b;
    table[lane + 3001] = a | b;
    barrier();
    uint other = lane ^ 5;
    words[lane] = table[other + 70] * 3 + table[other];
    words[lane + 64] = table[other + 1024] * 5 + table[other + 2048];
    words[lane + 128] = table[other + 3001] * 7 + table[other + 3100];
}
