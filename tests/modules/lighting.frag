#version 460
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_debug_printf : require
precision highp float;
precision highp int;
layout(constant_id = 0) const int LIGHTS = 3;
layout(constant_id = 1) const bool FOG = true;
layout(constant_id = 2) const float GAIN = 1.5;
layout(constant_id = 3) const uint NEVER_READ = 7;
struct Light { vec3 direction; float spare; vec3 colour; };
layout(binding = 0) uniform Scene { mat4 spare; int steps; Light lights[LIGHTS + 1]; } scene;
layout(binding = 1) uniform sampler2D textures[];
layout(binding = 2) uniform sampler2D unused_texture;
layout(location = 0) in vec3 normal;
layout(location = 1) flat in int material;
layout(location = 2) in vec2 unused_input;
layout(location = 0) out vec4 colour;
float total = 0.0;
float unused_private;

float shade(Light light, inout float brightest) {
    float amount = dot(normal, light.direction);
    if (amount < 0.0) return 0.0;
    brightest = max(brightest, amount);
    total += amount;
    return amount * GAIN;
}

float never_called(float x) { return x * x; }

void main() {
    mediump vec4 texel = texture(textures[nonuniformEXT(material)], normal.xy);
    mediump vec4 dimmed = texel * texel;
    if (texel.a < 0.1) discard;
    float brightest = 0.0;
    vec3 sum = vec3(0.0);
    [[unroll]] for (int i = 0; i < LIGHTS; i++) sum += scene.lights[i].colour * shade(scene.lights[i], brightest);
    [[dont_unroll]] for (int i = 0; i < 2; i++) sum = sum.yzx * sum;
    for (int i = 0; i < scene.steps; i++) {
        if (sum.x > 100.0) discard;
        sum *= 1.25;
    }
    [[dont_flatten]] if (brightest > 0.5) sum += 0.125;
    if (FOG) sum = mix(sum, vec3(0.5), 0.25);
    precise float exact = sum.x * sum.y + total;
    debugPrintfEXT("%f", exact);
    colour = dimmed * vec4(sum, exact);
}
