#version 450
layout(location = 0) in vec2 place;
layout(location = 1) flat in int level;
layout(location = 0) out vec4 color;
layout(location = 1) out ivec2 size;
layout(binding = 0) uniform sampler2D image;
void main() {
    vec2 texel = 1.0 / vec2(textureSize(image, 0));
    color = vec4(0);
    for (int i = 0; i < 40; i++) color += texture(image, place + texel * float(i));
    size = textureSize(image, level & 1);
}
