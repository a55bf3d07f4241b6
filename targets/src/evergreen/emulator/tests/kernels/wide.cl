KERNEL {
    unsigned long x = (unsigned long)in[ID] * in[ID + 1] + ((unsigned long)seed << 29);
    x >>= ID & 63;
    out[ID] = (uint)x ^ (uint)(x >> 32);
}
