#pragma OPENCL FP_CONTRACT OFF
KERNEL {
    float x = (float)(in[ID] & 0xffff) * 0.37f - 9000.0f, y = (float)(int)in[ID + 1];
    float z = __builtin_fmaf(x, x, y) + __builtin_floorf(x) * __builtin_fabsf(x);
    out[ID] = BITS(x > 100.0f ? z : -z) + (uint)(int)x;
}
