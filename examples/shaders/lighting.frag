#version 450
// Blinn-Phong shading with a number of point lights that the pipeline chooses.

layout(constant_id = 0) const int LIGHT_COUNT = 2;
layout(constant_id = 1) const bool ALPHA_TEST = false;

struct Light {
    vec4 position;
    vec4 colour;
};

layout(set = 0, binding = 0) uniform Camera {
    mat4 view_projection;
    vec4 eye;
} camera;

layout(set = 0, binding = 1) uniform Lights {
    Light lights[8];
};

layout(set = 1, binding = 0) uniform sampler2D albedo_map;
// Declared for another variant of the material, and not used here.
layout(set = 1, binding = 1) uniform sampler2D detail_map;

layout(location = 0) in vec3 world_position;
layout(location = 1) in vec3 world_normal;
layout(location = 2) in vec2 surface_uv;

layout(location = 0) out vec4 colour;

vec3 shade(Light light, vec3 albedo, vec3 normal, vec3 to_eye) {
    vec3 to_light = light.position.xyz - world_position;
    float falloff = 1.0 / (1.0 + dot(to_light, to_light));
    to_light = normalize(to_light);
    float diffuse = dot(normal, to_light);
    if (diffuse <= 0.0) {
        return vec3(0.0);
    }
    float specular = pow(max(dot(normal, normalize(to_light + to_eye)), 0.0), 32.0);
    return (albedo * diffuse + specular) * light.colour.rgb * falloff;
}

void main() {
    vec4 albedo = texture(albedo_map, surface_uv);
    if (ALPHA_TEST && albedo.a < 0.5) {
        discard;
    }
    vec3 normal = normalize(world_normal);
    vec3 to_eye = normalize(camera.eye.xyz - world_position);
    vec3 total = albedo.rgb * 0.03;
    for (int index = 0; index < LIGHT_COUNT; index++) {
        total += shade(lights[index], albedo.rgb, normal, to_eye);
    }
    colour = vec4(total, albedo.a);
}
