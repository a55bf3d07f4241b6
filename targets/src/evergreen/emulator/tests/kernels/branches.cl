KERNEL {
    uint sum = seed;
    for (uint i = 0; i < (ID & 7); i++) {
        uint x = in[ID + i];
        if (x & 1) {
            for (uint j = 0; j < (x >> 30); j++) sum = sum * 3 + in[j];
        } else {
            sum ^= in[x >> 26];
        }
    }
    out[ID] = sum;
}
