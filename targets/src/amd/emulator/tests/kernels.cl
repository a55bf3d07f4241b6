// Kernels for `kernels.rs`. Each runs as 2 workgroups of 128 on 256 input words, in waves of LANES.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define KERNEL(name) \
    kernel __attribute__((reqd_work_group_size(128, 1, 1))) void name(global const uint *in, global uint *out, uint extra)
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define ID (128 * __builtin_amdgcn_workgroup_id_x() + LOCAL_ID)
#define PASTE(start, end) start##end
#define JOIN(start, end) PASTE(start, end)
#define BARRIER \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier(); \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")

KERNEL(collatz) {
    uint steps = 0;
    for (uint n = in[ID] % 500 + 1; n != 1 && steps < extra; steps++)
        n = n & 1 ? 3 * n + 1 : n / 2;
    out[ID] = steps;
}

KERNEL(nested_exits) {
    uint sum = 0;
    for (uint i = 0; i < in[ID] % 7; i++) {
        if (in[i] % 3 == ID % 3) continue;
        for (uint j = i; j < 6; j++) {
            if (((in[ID] >> j) & 7) == 0) goto done;
            sum = sum * 31 + in[j];
        }
    }
    sum = ~sum;
done:
    out[ID] = sum;
}

KERNEL(prefix_sum) {
    local uint sums[128];
    sums[LOCAL_ID] = in[ID];
    for (uint distance = 1; distance < 128; distance *= 2) {
        BARRIER;
        uint before = LOCAL_ID >= distance ? sums[LOCAL_ID - distance] : 0;
        BARRIER;
        sums[LOCAL_ID] += before;
    }
    out[ID] = sums[LOCAL_ID];
}

KERNEL(shared_widths) {
    local uint4 wide[128];
    local char bytes[128];
    local ushort halves[128];
    local uint pairs[256];
    uint word = in[ID], other = 127 - LOCAL_ID;
    wide[LOCAL_ID] = (uint4)(word, word >> 1, word >> 2, word >> 3);
    bytes[LOCAL_ID] = word;
    halves[LOCAL_ID] = word >> 16;
    pairs[LOCAL_ID] = word * 3;
    pairs[LOCAL_ID + 128] = word * 5;
    BARRIER;
    uint4 read = wide[other];
    out[ID] = (read.x ^ read.y ^ read.z ^ read.w) + bytes[other] + halves[other] + (pairs[other] ^ pairs[other + 128]);
}

KERNEL(atomics) {
    local uint counts[8];
    local int largest;
    if (LOCAL_ID < 8) counts[LOCAL_ID] = 0, largest = -2147483647;
    BARRIER;
    __atomic_fetch_add(&counts[in[ID] % 8], 1, __ATOMIC_RELAXED);
    __atomic_fetch_max(&largest, (int)in[ID], __ATOMIC_RELAXED);
    BARRIER;
    if (LOCAL_ID < 8) __atomic_fetch_add(&out[LOCAL_ID], counts[LOCAL_ID], __ATOMIC_RELAXED);
    __atomic_fetch_xor(&out[8 + ID / 128], LOCAL_ID == 5 ? largest : 0, __ATOMIC_RELAXED);
    __atomic_fetch_add((global ulong *)&out[10], (ulong)in[ID], __ATOMIC_RELAXED);
    // Becomes a compare-and-swap loop.
    __atomic_fetch_add((global float *)&out[12], (float)(in[ID] % 16), __ATOMIC_RELAXED);
}

KERNEL(private_sort) {
    uint values[70];
    for (uint count = 0; count < 20 + extra / 2; count++) {
        uint value = in[(ID + count) % 256], place = count;
        for (; place > 0 && values[place - 1] > value; place--) values[place] = values[place - 1];
        values[place] = value;
    }
    out[ID] = values[ID % 70];
}

KERNEL(indexed_registers) {
    uint16 values = ((global const uint16 *)in)[ID % 16];
    values[extra % 16] = ID;
    values[in[ID] % 16] += 9;
    out[ID] = values[ID / 3 % 16];
}

KERNEL(cross_lane) {
    uint word = in[ID], lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
    uint odd = __builtin_popcountl(JOIN(__builtin_amdgcn_ballot_w, LANES)(word & 1));
    uint mirrored = __builtin_amdgcn_ds_bpermute(4 * (lane ^ 31), word);
    uint rotated = __builtin_amdgcn_update_dpp(0u, word, 0x123, 15, 15, false);
    out[ID] = odd + (mirrored ^ __builtin_amdgcn_readlane(word, extra % LANES)) + 3 * rotated;
}

KERNEL(matrix_product) {
    float sum = 0;
    half rough = 0;
    for (uint k = 0; k < 16; k++) {
        float left = in[ID / 16 * 16 + k] % 64 / 8.0f, right = in[k * 16 + ID % 16] % 64 / 4.0f;
        sum += left * right;
        rough += (half)left * (half)right;
    }
    out[ID] = __builtin_astype(sum - (float)rough, uint);
}

KERNEL(newton_root) {
    double square = in[ID] + 1.0, root = square;
    while (root * root - square > 1e-3) root = (root + square / root) / 2;
    out[ID] = (uint)__builtin_astype(root, ulong);
}

KERNEL(modular_power) {
    ulong base = in[ID], result = 1, modulus = 4294967291ul - 2 * extra;
    for (uint power = ID; power; power /= 2, base = base * base % modulus)
        if (power & 1) result = result * base % modulus;
    out[ID] = result;
}

constant ushort primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

static __attribute__((noinline)) void accumulate(uint *sum, const uint *word) {
    *sum += *word * primes[*word % 8];
}

KERNEL(calls_with_generic_pointers) {
    local uint shared[128];
    uint sum = extra;
    shared[LOCAL_ID] = ID;
    accumulate(&sum, &in[ID]);
    accumulate(&sum, &shared[LOCAL_ID]);
    out[ID] = sum;
}

kernel __attribute__((reqd_work_group_size(8, 4, 4))) void three_dimensions(global const uint *in, global uint *out, uint extra) {
    uint x = LOCAL_ID, y = __builtin_amdgcn_workitem_id_y(), z = __builtin_amdgcn_workitem_id_z();
    out[ID + 8 * y + 32 * z] = x + extra * y + extra * extra * z;
}

#ifndef __GFX9__
KERNEL(lane_permutations) {
    uint word = in[ID], sum = __builtin_amdgcn_permlane16(0, word, 0x89abcdef, 0x01234567, false, false);
    sum = 3 * sum + __builtin_amdgcn_permlanex16(0, word, 0x67452301, 0xefcdab89, false, false);
    sum = 3 * sum + __builtin_amdgcn_mov_dpp8(word, 001234567);
    sum = 3 * sum + __builtin_amdgcn_update_dpp(0u, word, 0x153, 15, 15, true);
    out[ID] = 3 * sum + __builtin_amdgcn_update_dpp(0u, word, 0x165, 15, 15, true);
}

KERNEL(dot_products) {
    uint a = in[ID], b = in[ID ^ 1];
#ifdef __GFX11__
    int saturated = __builtin_amdgcn_sudot4(true, a, true, b, 2147483647 - 9000, true);
#else
    int saturated = __builtin_amdgcn_sdot4(a, b, 2147483647 - 9000, true);
#endif
    half2 left = (half2)(a & 255, a >> 8 & 255), right = (half2)(b & 255, b >> 8 & 255);
    out[ID] = __builtin_amdgcn_udot4(a, b, saturated, false) + (uint)__builtin_amdgcn_fdot2(left, right, extra, false);
}

KERNEL(ray_tests) {
    float4 origin = (float4)(ID % 16 / 8.0f - 0.3125f, ID / 16 / 8.0f - 0.3125f, 0, 0), direction = (float4)(0, 0, 1, 0);
    float4 reciprocals = (float4)(__builtin_inff(), __builtin_inff(), 1, 0);
    uint4 descriptor = (uint4)(0, 1u << 31, ~0u, 0x810003ff);
    ulong node = (ulong)in >> 3;
    uint4 children = __builtin_amdgcn_image_bvh_intersect_ray_l(node + 8 + 5, 50, origin, direction, reciprocals, descriptor) & 15;
    float4 hit = __builtin_astype(__builtin_amdgcn_image_bvh_intersect_ray_l(node, 50, origin, direction, reciprocals, descriptor), float4);
    // The triangle is seen from behind, so the denominator is negative.
    int triangle = hit.x == __builtin_inff() ? 0 : 1024 * hit.x / __builtin_fabsf(hit.y) + (32 * hit.z + 1024 * hit.w) / hit.y;
    out[ID] = triangle << 16 | children.x << 12 | children.y << 8 | children.z << 4 | children.w;
}
#endif

#ifdef __GFX11__
#define WMMA(kind) JOIN(__builtin_amdgcn_wmma_##kind##_w, LANES)
#define VECTOR(type, length) type __attribute__((ext_vector_type(length)))

KERNEL(wave_matrices) {
    half16 a, b;
    uchar16 a_bytes, b_bytes;
    for (uint k = 0; k < 16; k++) {
        a_bytes[k] = in[ID % 16 * 16 + k], b_bytes[k] = in[16 * k + ID % 16] >> 8;
        a[k] = a_bytes[k] % 8, b[k] = b_bytes[k] % 8;
    }
    VECTOR(float, 256 / LANES) twice = WMMA(f32_16x16x16_f16)(a, b, WMMA(f32_16x16x16_f16)(a, b, (VECTOR(float, 256 / LANES))1.0f));
    VECTOR(half, 512 / LANES) halves = WMMA(f16_16x16x16_f16)(a, b, (VECTOR(half, 512 / LANES))0.0h, true);
    VECTOR(int, 256 / LANES) integers =
        WMMA(i32_16x16x16_iu8)(true, __builtin_astype(a_bytes, int4), false, __builtin_astype(b_bytes, int4),
                               (VECTOR(int, 256 / LANES))0, false);
    uint sum = 0;
    for (uint row = 0; row < 256 / LANES; row++)
        sum = 5 * sum + (uint)twice[row] + 7 * (uint)halves[2 * row + 1] + integers[row];
    out[ID] = sum;
}
#endif
