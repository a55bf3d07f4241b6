// Two queries in an array, in a function that is called twice.
#version 460
#extension GL_EXT_ray_query : require
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 light;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform accelerationStructureEXT scene;

rayQueryEXT queries[2];

float reach(int number, uint flags) {
    rayQueryInitializeEXT(queries[number], scene, flags, 0xf0 >> 4 * number, position, 0.01, light, 50.0);
    while (rayQueryProceedEXT(queries[number])) {}
    return float(rayQueryGetIntersectionTypeEXT(queries[number], true));
}

void main() {
    color = vec4(reach(0, gl_RayFlagsTerminateOnFirstHitEXT), reach(1, gl_RayFlagsCullBackFacingTrianglesEXT), 0, 1);
    if (color.y > 0) {
        color.z = rayQueryGetIntersectionTEXT(queries[1], true);
        color.w = rayQueryGetIntersectionWorldToObjectEXT(queries[1], true)[3].z;
    }
}
