/* For the C and the C++ tests, which run in the repository's root. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

static void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    exit(1);
}

/* The block has the file's exact size, so that a sanitiser sees a copy that goes past its end. */
static uint32_t *read_words(const char *path, size_t *bytes) {
    FILE *file = fopen(path, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    *bytes = (size_t)ftell(file);
    uint32_t *words = (uint32_t *)malloc(*bytes);
    rewind(file);
    CHECK(words && fread(words, 1, *bytes, file) == *bytes);
    fclose(file);
    return words;
}

static int holds_text(const void *bytes, size_t size, const char *text) {
    for (size_t start = 0; start + strlen(text) <= size; start++) {
        if (memcmp((const char *)bytes + start, text, strlen(text)) == 0) return 1;
    }
    return 0;
}
