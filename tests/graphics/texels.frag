#version 460
// Images without a sampler, and queries.
layout(binding = 0) uniform sampler2D plane;
layout(binding = 1) uniform sampler2DMS samples;
layout(binding = 2) uniform usamplerBuffer table;
layout(binding = 3, rgba32f) uniform image2DArray layers;
layout(binding = 4, r32ui) uniform uimage2D counts;
layout(binding = 5) uniform samplerCubeArray cubes;
layout(binding = 6) uniform sampler1DArray lines;
layout(binding = 7, input_attachment_index = 0) uniform subpassInput attachment;
layout(binding = 8, r32i) uniform iimage2D depths;
layout(location = 0) flat in ivec2 at;
layout(location = 0) out vec4 colour[2];
layout(location = 2) out ivec4 sizes[2];
void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    colour[0] = texelFetchOffset(plane, at & 15, 2, ivec2(1, -1)) + texelFetch(samples, pixel, 1);
    colour[1] = vec4(texelFetch(table, at.x & 7).yw, subpassLoad(attachment).zx);
    imageStore(layers, ivec3(pixel, 1), colour[0]);
    imageAtomicAdd(counts, ivec2(3, 4), 2u);
    imageAtomicMin(depths, ivec2(1, 2), -at.y);
    sizes[0] = ivec4(textureSize(cubes, 1), textureQueryLevels(plane));
    sizes[1] = ivec4(textureSize(lines, 0), textureSamples(samples), textureSize(table));
}
