#version 450
// A one-dimensional triangle filter over a buffer of floats.

layout(local_size_x = 64) in;

layout(constant_id = 0) const int RADIUS = 2;

layout(binding = 0) readonly buffer Source {
    float source[];
};

layout(binding = 1) writeonly buffer Result {
    float result[];
};

void main() {
    int centre = int(gl_GlobalInvocationID.x);
    int last = source.length() - 1;
    if (centre > last) {
        return;
    }
    float sum = 0.0;
    for (int offset = -RADIUS; offset <= RADIUS; offset++) {
        float weight = float(RADIUS + 1 - abs(offset));
        sum += weight * source[clamp(centre + offset, 0, last)];
    }
    result[centre] = sum / float((RADIUS + 1) * (RADIUS + 1));
}
