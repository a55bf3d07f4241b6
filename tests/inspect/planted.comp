#version 450
#extension GL_GOOGLE_include_directive : require
layout(local_size_x = 64) in;
layout(constant_id = 0) const int ROUNDS = 500;
layout(binding = 0) buffer Data { float numbers[]; };

#include "helpers.glsl"

void main() {
    uint id = gl_GlobalInvocationID.x; // </script><img src=x onerror="document.title='broken'"> &amp; <!--
    float seed = numbers[id];
    float spread = hungry(seed);
    numbers[id] = spread + dear(seed);
}
