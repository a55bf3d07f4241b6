KERNEL {
    uint x = in[ID], y = (in[ID + 1] >> (ID & 31)) | 1;
    out[ID] = x / y + 3 * (x % y) + (uint)((int)x / (int)(ID + 2));
}
