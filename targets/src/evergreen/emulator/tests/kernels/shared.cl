KERNEL {
    tile[LANE] = in[ID];
    barrier();
    out[ID] = tile[95 - LANE] - tile[LANE / 2];
}
