/* Compiles a module for a GPU, and prints its statistics. */

#include <shoal.h>
#include <stdio.h>
#include <stdlib.h>

static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    void *content = length >= 0 ? malloc((size_t)length + 1) : NULL;
    rewind(file);
    if (content) *size = fread(content, 1, (size_t)length, file);
    fclose(file);
    return content;
}

static void print_message(void *path, shoal_status status, size_t module, const char *message) {
    (void)module;
    fprintf(stderr, "%s: %s: %s\n", (char *)path, status == SHOAL_OK ? "warning" : "error", message);
}

int main(int count, char **arguments) {
    if (count < 3) {
        fputs("usage: statistics TARGET IN.spv [FLAG...]\n", stderr);
        return 2;
    }
    shoal_handle *compiler;
    if (shoal_create_compiler(arguments[1], &compiler) != SHOAL_OK) {
        fprintf(stderr, "%s\n", shoal_last_error());
        return 2;
    }
    shoal_set_message_callback(compiler, print_message, arguments[2]);

    shoal_module module = {0};
    void *spirv = read_file(arguments[2], &module.size);
    module.spirv = spirv;
    shoal_result *result = NULL;
    int exit_code = 1;
    if (!spirv) {
        perror(arguments[2]);
    } else if (shoal_add_flags(compiler, (const char *const *)arguments + 3, (size_t)count - 3) == SHOAL_OK &&
               shoal_run(compiler, &module, &result) == SHOAL_OK) {
        for (size_t index = 0; index < result->statistic_count; index++) {
            printf("%s %llu\n", result->statistics[index].name, (unsigned long long)result->statistics[index].value);
        }
        exit_code = 0;
    }
    shoal_free_result(result);
    shoal_destroy(compiler);
    free(spirv);
    return exit_code;
}
