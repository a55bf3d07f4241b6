#version 450
layout(location = 0) in vec4 unread;
layout(location = 2) in vec4 partly;
layout(location = 5) in vec2 single;
layout(location = 7) flat in uvec2 tags;
layout(location = 9) flat in double wide;
layout(constant_id = 0) const bool READS_ALL = false;
layout(location = 0) out vec4 color;
layout(location = 1) out uvec4 words;
layout(location = 2) out ivec2 small;

void main() {
    color = vec4(partly.x, partly.z * single.y, float(wide), partly.w) + (READS_ALL ? unread : vec4(0));
    words = uvec4(tags, tags + 1);
    small = -ivec2(tags);
}
