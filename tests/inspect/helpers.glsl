float hungry(float seed) {
    float samples[30];
    float total = 0.0;
    for (int index = 0; index < 30; index++) {
        samples[index] = fract(seed * float(index + 2));
        total += samples[index];
    }
    float spread = 0.0;
    for (int index = 0; index < 30; index++) {
        spread = max(spread, samples[index] * total + spread);
    }
    return spread;
}

float dear(float angle) {
    for (int turn = 0; turn < ROUNDS; turn++) {
        angle += 0.25;
        angle = sin(angle) * cos(angle) + exp2(angle) * inversesqrt(angle);
    }
    return angle;
}
