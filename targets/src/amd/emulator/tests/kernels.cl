// Kernels for `kernels.rs`. Each runs as 2 workgroups of 128 on 256 input words.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define KERNEL(name) \
    kernel __attribute__((reqd_work_group_size(128, 1, 1))) void name(global const uint *in, global uint *out, uint extra)
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define ID (128 * __builtin_amdgcn_workgroup_id_x() + LOCAL_ID)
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
    uint odd = __builtin_popcountl(__builtin_amdgcn_ballot_w64(word & 1));
    uint mirrored = __builtin_amdgcn_ds_bpermute(4 * (63 - lane), word);
    uint rotated = __builtin_amdgcn_update_dpp(0u, word, 0x123, 15, 15, false);
    out[ID] = odd + (mirrored ^ __builtin_amdgcn_readlane(word, extra % 64)) + 3 * rotated;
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
