#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
// Texels that are only read in 16 bits, whole or in part, and one that is also read in 32.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D image;
layout(binding = 1, rgba8) uniform readonly image2D storage;
void main() {
    f16vec3 three = f16vec3(texture(image, uv).xyz);
    f16vec2 odd = f16vec2(textureLod(image, uv.yx, 1.0).yw);
    float16_t one = float16_t(texelFetch(image, ivec2(gl_FragCoord.xy), 0).z);
    f16vec4 stored = f16vec4(imageLoad(storage, ivec2(gl_FragCoord.yx)));
    vec4 wide = texture(image, uv * 2.0);
    color = vec4(f16vec4(three, one) * stored + odd.xyxy * f16vec4(wide)) + wide.x;
}
