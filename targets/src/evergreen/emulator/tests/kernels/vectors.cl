KERNEL {
    if (ID < 48) {
        uint4 x = ((global const uint4 *)in)[ID];
        ((global uint4 *)out)[ID] = x.wzyx * 5 + (x >> 3);
    }
}
