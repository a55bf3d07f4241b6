// Products of the matrices in `halves` and in `bytes`, in each layout and through shared memory.
#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Factors { float16_t halves[1024]; uvec4 bytes[32]; };
layout(binding = 1) buffer Sums { float singles[256]; int words[256]; float16_t narrow[256]; };
shared float16_t copy[256];

#define MATRIX(element, use) coopmat<element, gl_ScopeSubgroup, 16, 16, gl_MatrixUse##use>
const int ROWS = gl_CooperativeMatrixLayoutRowMajor, COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;

void main() {
    MATRIX(float16_t, A) a;
    MATRIX(float16_t, B) b;
    if (gl_SubgroupID == 0) {
        coopMatLoad(b, halves, 512, 16, COLUMNS);
        coopMatStore(b, copy, 0, 16, ROWS);
    }
    barrier();
    if (gl_SubgroupID != 0) {
        return;
    }
    coopMatLoad(b, copy, 0, 16, ROWS);
    MATRIX(float, Accumulator) sum = MATRIX(float, Accumulator)(1.0);
    [[dont_unroll]] for (uint part = 0; part < 2; part++) {
        coopMatLoad(a, halves, 16 * part, 32, ROWS);
        sum = coopMatMulAdd(a, b, sum);
    }
    for (int element = 0; element < sum.length(); element++) {
        sum[element] += 0.5;
    }
    coopMatStore(sum * 2.0 - sum, singles, 0, 16, ROWS);
    coopMatStore(coopMatMulAdd(-a, b, MATRIX(float16_t, Accumulator)(sum)), narrow, 0, 16, COLUMNS);

    MATRIX(int8_t, A) signedBytes;
    MATRIX(uint8_t, B) unsignedBytes;
    coopMatLoad(signedBytes, bytes, 0, 1, ROWS);
    coopMatLoad(unsignedBytes, bytes, 16, 1, ROWS);
    MATRIX(int, Accumulator) large = MATRIX(int, Accumulator)(0x7fffff00);
    coopMatStore(coopMatMulAdd(signedBytes, unsignedBytes, large, gl_MatrixOperandsSaturatingAccumulation), words, 0, 16, ROWS);
}
