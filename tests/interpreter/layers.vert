#version 460
#extension GL_ARB_shader_viewport_layer_array : require
#extension GL_EXT_multiview : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
// The rarer outputs, and attributes and varyings that are not 32 bits wide.
layout(location = 0) in dvec3 wide;
layout(location = 2) in f16vec2 narrow;
layout(location = 3) in int16_t small;
layout(location = 0) out dvec3 passed;
layout(location = 2) out f16vec2 halves;
layout(location = 3) out int16_t negated;
out float gl_ClipDistance[3];
out float gl_CullDistance[2];

void main() {
    passed = wide.zxy;
    halves = narrow.yx * narrow;
    negated = -small;
    gl_Position = vec4(wide, gl_ViewIndex);
    gl_Layer = gl_InstanceIndex;
    gl_ViewportIndex = gl_VertexIndex & 3;
    gl_ClipDistance = float[](narrow.x, narrow.y, 1.0);
    gl_CullDistance = float[](wide.x > 0.0 ? 1.0 : 2.0, small);
}
