KERNEL {
    uint table[6];
    for (uint i = 0; i < 6; i++) table[i] = in[ID + i];
    table[in[ID] & 3] = seed;
    out[ID] = table[ID % 6] + table[1];
}
