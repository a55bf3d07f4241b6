#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
// Products, transposes and determinants of small whole numbers, and columns picked by lane.
void main() {
    mat3 a = mat3(SMALL(0), SMALL(1), SMALL(2), SMALL(3), SMALL(4), SMALL(5), SMALL(6), SMALL(7), SMALL(8));
    mat2x3 b = mat2x3(SMALL(9), SMALL(10), SMALL(11), SMALL(12), SMALL(13), SMALL(14));
    vec3 v = vec3(SMALL(15), SMALL(16), SMALL(17));
    mat2x3 product = a * b;
    mat3x2 turned = transpose(b) * 2.0;
    mat3x2 outer = outerProduct(v.xy, v);
    mat4 wide = mat4(a);
    wide[3] = vec4(SMALL(18), 1.0, -2.0, 3.0);
    wide[IN(19) % 3u][3] = 2.0;
    for (int k = 0; k < 3; k++) {
        OUT_FLOAT(k, (a * v)[k]);
        OUT_FLOAT(3 + k, (v * a)[k]);
        OUT_FLOAT(6 + k, product[0][k] - product[1][k]);
        OUT_FLOAT(9 + k, matrixCompMult(turned, outer)[k].y + (turned - outer)[k].x);
        OUT_FLOAT(12 + k, cross(v, a[1])[k]);
    }
    OUT_FLOAT(15, determinant(mat2(a)));
    OUT_FLOAT(16, determinant(a));
    OUT_FLOAT(17, determinant(wide) / 16.0);
    OUT_FLOAT(18, dot(v * b, (turned * v).yx));
    OUT_FLOAT(19, a[IN(20) % 3u][IN(21) % 3u]);
}
