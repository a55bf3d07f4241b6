// Traces one ray for each invocation. It takes a candidate only if its primitive's number is odd, and meets a
// bounded primitive half a unit behind its geometry's number.
#version 460
#extension GL_EXT_ray_query : require
layout(local_size_x = 4) in;

struct Ray { vec3 origin; uint flags; vec3 direction; uint mask; };
struct Hit { uint kind, candidates; float distance; int instance, custom, geometry, primitive; uint table, front; vec2 weights; vec3 origin; vec3 shift; };
layout(binding = 0) readonly buffer Rays { Ray rays[]; };
layout(binding = 1) writeonly buffer Hits { Hit hits[]; };
layout(binding = 2) uniform accelerationStructureEXT scenes[2];

void main() {
    uint number = gl_GlobalInvocationID.x;
    Ray ray = rays[number];
    Hit hit = Hit(0, 0, 0, 0, 0, 0, 0, 0, 0, vec2(0), vec3(0), vec3(0));
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scenes[1], ray.flags & 0x3f7, ray.mask, ray.origin, 0.25, ray.direction, 100.0);
    while (rayQueryProceedEXT(query)) {
        hit.candidates++;
        if (rayQueryGetIntersectionPrimitiveIndexEXT(query, false) % 2 == 0) {
            continue;
        }
        if (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionTriangleEXT) {
            rayQueryConfirmIntersectionEXT(query);
        } else {
            rayQueryGenerateIntersectionEXT(query, 0.5 + rayQueryGetIntersectionGeometryIndexEXT(query, false));
        }
    }
    hit.kind = rayQueryGetIntersectionTypeEXT(query, true);
    if (hit.kind != gl_RayQueryCommittedIntersectionNoneEXT) {
        hit.distance = rayQueryGetIntersectionTEXT(query, true);
        hit.instance = rayQueryGetIntersectionInstanceIdEXT(query, true);
        hit.custom = rayQueryGetIntersectionInstanceCustomIndexEXT(query, true);
        hit.geometry = rayQueryGetIntersectionGeometryIndexEXT(query, true);
        hit.primitive = rayQueryGetIntersectionPrimitiveIndexEXT(query, true);
        hit.table = rayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetEXT(query, true);
        hit.origin = rayQueryGetIntersectionObjectRayOriginEXT(query, true);
        hit.shift = rayQueryGetIntersectionObjectToWorldEXT(query, true)[3];
    }
    if (hit.kind == gl_RayQueryCommittedIntersectionTriangleEXT) {
        hit.front = uint(rayQueryGetIntersectionFrontFaceEXT(query, true));
        hit.weights = rayQueryGetIntersectionBarycentricsEXT(query, true);
    }
    hits[number] = hit;
}
