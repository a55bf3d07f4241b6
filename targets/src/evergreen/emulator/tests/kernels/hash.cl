KERNEL {
    uint x = in[ID] ^ seed;
    x = (x ^ x >> 16) * 0x7feb352d;
    x = (x << 7 | x >> 25) + (uint)((int)x >> 3);
    out[ID] = x + __builtin_popcount(x) + __builtin_clz(x | 1) + (x >> 5 & 0x3ff);
}
