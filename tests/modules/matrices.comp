#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_integer_dot_product : require
#extension GL_EXT_bfloat16 : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int SIDE = 16;
layout(binding = 0) buffer Halves { float16_t halves[]; };
layout(binding = 1) coherent buffer Floats { float floats[]; };
layout(binding = 2) buffer Words { int words[]; };
layout(binding = 3) buffer Brains { bfloat16_t brains[]; };
#define Sum coopmat<float, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseAccumulator>
Sum doubled(Sum sum) { return sum * 2.0 + sum; }
void main() {
    coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseA> left;
    coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseB> right;
    Sum sums[2] = {Sum(0.0), Sum(floats[0])};
    for (int step = 0; step < words[0]; step++) {
        coopMatLoad(left, halves, step * SIDE, SIDE, gl_CooperativeMatrixLayoutRowMajor);
        coopMatLoad(right, halves, step * SIDE, SIDE, gl_CooperativeMatrixLayoutColumnMajor);
        sums[0] = coopMatMulAdd(left, right, sums[0]);
    }
    Sum result = words[1] > 0 ? doubled(sums[0]) : -sums[1];
    for (int i = 0; i < result.length(); i++) result[i] = max(result[i], 0.0);
    sums[1][0] = result[1];
    coopMatStore(result + sums[1], floats, 0, SIDE, gl_CooperativeMatrixLayoutRowMajor);
    words[2] = dotPacked4x8EXT(words[3], words[4]) + dotAccSatEXT(i16vec2(words[5]), i16vec2(3, 4), 9);
    brains[gl_WorkGroupSize.x] = words[6] > 0 ? bfloat16_t(floats[1]) : bfloat16_t(1.5);
}
