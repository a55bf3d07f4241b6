#version 450
// The sample in the branch is the one above it. That behind the loop has lanes which the loop's last turn lacked.
layout(location = 0) in vec2 place;
layout(location = 1) flat in int turns;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D first;
layout(binding = 1) uniform sampler2D second;
void main() {
    color = texture(first, place);
    if (place.x > 0.5) color += texture(first, place) * texture(first, place.yx);
    int turn = 0;
    do color += texture(second, place); while (++turn < (turns & 3));
    color *= texture(second, place);
}
