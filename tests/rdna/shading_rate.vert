#version 460
#extension GL_EXT_fragment_shading_rate : require
layout(location = 0) in vec4 position;

void main() {
    gl_Position = position;
    gl_PointSize = position.x;
    gl_PrimitiveShadingRateEXT = gl_VertexIndex % 11;
}
