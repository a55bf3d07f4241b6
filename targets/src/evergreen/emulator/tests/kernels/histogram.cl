KERNEL {
    tile[LANE] = 0;
    barrier();
    __sync_fetch_and_add(&tile[in[ID] & 15], LANE);
    barrier();
    out[ID] = tile[LANE & 15];
}
