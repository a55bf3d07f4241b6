KERNEL {
    uint x = (in[ID] & 255) + 1, steps = 0;
    while (x != 1) {
        x = x & 1 ? 3 * x + 1 : x / 2;
        steps++;
    }
    out[ID] = steps;
}
