/* Tests shoal.h. bindings/tests/test_installed.py runs it under sanitisers. */

#include <pthread.h>
#include <shoal.h>

#include "support.h"

static shoal_module blur, lighting, entry_points;
static const shoal_module text = {.spirv = "not a module", .size = 12};

typedef struct Log {
    size_t count, modules[4];
    shoal_status statuses[4];
    char last[256];
} Log;

static void record(void *user, shoal_status status, size_t module, const char *message) {
    Log *log = user;
    CHECK(log->count < 4);
    log->modules[log->count] = module;
    log->statuses[log->count++] = status;
    snprintf(log->last, sizeof log->last, "%s", message);
}

static shoal_handle *handle_for(const char *target, const char *flag) {
    shoal_handle *handle;
    CHECK((target ? shoal_create_compiler(target, &handle) : shoal_create_optimizer(&handle)) == SHOAL_OK);
    CHECK(!flag || shoal_add_flags(handle, &flag, 1) == SHOAL_OK);
    return handle;
}

/* The result outlives its handle. */
static shoal_result *run(const char *target, const char *flag, shoal_module module, shoal_status expected) {
    shoal_handle *handle = handle_for(target, flag);
    shoal_result *result;
    CHECK(shoal_run(handle, &module, &result) == expected && result->status == expected);
    CHECK(expected == SHOAL_OK ? result->size > 0 : !result->code && !result->size && *result->message);
    shoal_destroy(handle);
    return result;
}

static int same_code(const shoal_result *one, const shoal_result *other) {
    return one->size == other->size && memcmp(one->code, other->code, one->size) == 0;
}

static uint64_t statistic(const shoal_result *result, const char *name) {
    for (size_t index = 0; index < result->statistic_count; index++) {
        if (strcmp(result->statistics[index].name, name) == 0) return result->statistics[index].value;
    }
    return UINT64_MAX;
}

static int is_refused(shoal_status status, const char *cause) {
    return status == SHOAL_ERROR_USAGE && strstr(shoal_last_error(), cause);
}

static void flags_change_the_module(void) {
    shoal_result *plain = run(NULL, NULL, lighting, SHOAL_OK), *full = run(NULL, "-O", lighting, SHOAL_OK);
    CHECK(*(const uint32_t *)plain->code == 0x07230203 && plain->size < lighting.size);
    CHECK(holds_text(plain->code, plain->size, "detail_map") && !holds_text(full->code, full->size, "detail_map"));
    CHECK(!*full->message && !full->interface_text);
    CHECK(statistic(full, "input_bytes") == lighting.size && statistic(full, "vgprs") == UINT64_MAX);
    shoal_free_result(plain);
    shoal_free_result(full);
}

static void a_module_may_have_any_alignment_and_byte_order(void) {
    char *odd = malloc(blur.size + 1);
    for (size_t index = 0; index < blur.size; index++) odd[1 + (index ^ 3)] = ((const char *)blur.spirv)[index];
    shoal_result *swapped = run(NULL, "-O", (shoal_module){.spirv = odd + 1, .size = blur.size}, SHOAL_OK);
    free(odd);
    shoal_result *expected = run(NULL, "-O", blur, SHOAL_OK);
    CHECK(same_code(swapped, expected));
    shoal_free_result(swapped);
    shoal_free_result(expected);
}

static void a_compiler_gives_code_and_statistics(void) {
    shoal_module wide = blur;
    wide.constants = &(shoal_constant){0, "6"};
    wide.constant_count = 1;
    shoal_result *results[] = {run("gfx1033", "--wave=32", blur, SHOAL_OK), run("gfx1033", "--wave=64", wide, SHOAL_OK),
                               run("gen9", NULL, blur, SHOAL_OK)};
    CHECK(memcmp(results[0]->code, "\177ELF", 4) == 0 && !results[0]->interface_text && *results[2]->interface_text);
    CHECK(statistic(results[0], "simd_width") == 32 && statistic(results[1], "simd_width") == 64);
    CHECK(statistic(results[0], "instructions") < statistic(results[1], "instructions"));
    for (int index = 0; index < 3; index++) shoal_free_result(results[index]);
}

static void each_failure_has_its_status(void) {
    shoal_module chosen = entry_points, huge = {.size = 33 << 20};
    shoal_free_result(run("gfx900", NULL, chosen, SHOAL_ERROR_INVALID));
    chosen.entry_point = "main.compute";
    shoal_free_result(run("gfx900", NULL, chosen, SHOAL_OK));
    shoal_free_result(run("gen9", NULL, lighting, SHOAL_ERROR_SKIPPED));
    shoal_free_result(run(NULL, NULL, (shoal_module){0}, SHOAL_ERROR_INVALID));
    huge.spirv = calloc(huge.size, 1);
    shoal_free_result(run(NULL, NULL, huge, SHOAL_ERROR_UNSUPPORTED));
    free((void *)huge.spirv);
}

static void a_module_that_is_cut_off_is_invalid(void) {
    shoal_module cut = blur;
    for (cut.size = 1; cut.size < blur.size; cut.size += 101) shoal_free_result(run(NULL, "-O", cut, SHOAL_ERROR_INVALID));
}

static void a_refused_flag_leaves_the_handle_as_it_was(void) {
    shoal_handle *handle = handle_for(NULL, NULL);
    Log log = {0};
    shoal_set_message_callback(handle, record, &log);
    CHECK(is_refused(shoal_add_flags(handle, (const char *[]){"--strip-debug", "--made-up"}, 2), "--made-up"));
    CHECK(log.count == 1 && log.modules[0] == SHOAL_NO_MODULE && strcmp(log.last, shoal_last_error()) == 0);
    shoal_set_message_callback(handle, NULL, NULL);
    CHECK(is_refused(shoal_add_flags(handle, (const char *[]){"\xff"}, 1), "UTF-8") && log.count == 1);

    shoal_result *result, *expected = run(NULL, NULL, blur, SHOAL_OK);
    CHECK(shoal_run(handle, &blur, &result) == SHOAL_OK && same_code(result, expected));
    shoal_free_result(result);
    shoal_free_result(expected);
    shoal_destroy(handle);
    CHECK(is_refused(shoal_create_compiler("gfx1", &handle), "gfx1033") && !handle);
}

static void null_pointers_are_named(void) {
    shoal_handle *handle = handle_for(NULL, NULL), *unmade = handle;
    shoal_result stale, *result = &stale;
    CHECK(is_refused(shoal_create_optimizer(NULL), "handle"));
    CHECK(is_refused(shoal_create_compiler(NULL, &unmade), "target") && !unmade);
    CHECK(is_refused(shoal_add_flags(handle, NULL, 1), "flags"));
    CHECK(is_refused(shoal_add_flags(NULL, NULL, 0), "handle"));
    CHECK(is_refused(shoal_add_flags(handle, (const char *[]){NULL}, 1), "a flag"));
    CHECK(is_refused(shoal_set_message_callback(NULL, record, NULL), "handle"));
    CHECK(is_refused(shoal_run(handle, &blur, NULL), "results"));
    CHECK(is_refused(shoal_run(NULL, &blur, &result), "handle") && !result);
    CHECK(is_refused(shoal_run(handle, NULL, &result), "input"));
    CHECK(is_refused(shoal_run(handle, &(shoal_module){.size = 20}, &result), "spirv"));
    CHECK(is_refused(shoal_run(handle, &(shoal_module){.constant_count = 1}, &result), "constants"));
    shoal_module valueless = {.constants = &(shoal_constant){0, NULL}, .constant_count = 1};
    CHECK(is_refused(shoal_run(handle, &valueless, &result), "value"));
    CHECK(is_refused(shoal_run_many(handle, &blur, SIZE_MAX, 0, &result), "length"));
    CHECK(shoal_run_many(handle, NULL, 0, 0, NULL) == SHOAL_OK);
    shoal_destroy(handle);
    shoal_destroy(NULL);
    shoal_free_result(NULL);
}

static void many_modules_report_in_order(size_t threads) {
    enum { COUNT = 60 };
    shoal_module modules[COUNT];
    shoal_result *results[COUNT], *expected[] = {run(NULL, "-O", blur, SHOAL_OK), run(NULL, "-O", lighting, SHOAL_OK)};
    for (int index = 0; index < COUNT; index++) modules[index] = index % 2 ? lighting : blur;
    modules[7].constants = &(shoal_constant){99, "1"};
    modules[7].constant_count = 1;
    modules[50] = text;

    shoal_handle *handle = handle_for(NULL, "-O");
    Log log = {0};
    shoal_set_message_callback(handle, record, &log);
    CHECK(shoal_run_many(handle, modules, COUNT, threads, results) == SHOAL_ERROR_INVALID);
    CHECK(log.count == 2 && log.modules[0] == 7 && log.statuses[0] == SHOAL_OK);
    CHECK(log.modules[1] == 50 && log.statuses[1] == SHOAL_ERROR_INVALID);
    CHECK(strstr(results[7]->message, "99") && strcmp(results[50]->message, shoal_last_error()) == 0);
    for (int index = 0; index < COUNT; index++) {
        CHECK(index == 50 || same_code(results[index], expected[index % 2]));
        shoal_free_result(results[index]);
    }
    shoal_destroy(handle);
    shoal_free_result(expected[0]);
    shoal_free_result(expected[1]);
}

static void add_a_flag(void *handle, shoal_status status, size_t module, const char *message) {
    CHECK(status == SHOAL_ERROR_INVALID && module == 0 && *message);
    CHECK(shoal_add_flags(handle, (const char *[]){"--strip-debug"}, 1) == SHOAL_OK);
}

static void a_callback_may_use_its_handle(void) {
    shoal_handle *handle = handle_for(NULL, "-O");
    shoal_set_message_callback(handle, add_a_flag, handle);
    shoal_result *failed, *stripped;
    CHECK(shoal_run(handle, &text, &failed) == SHOAL_ERROR_INVALID && shoal_run(handle, &blur, &stripped) == SHOAL_OK);
    CHECK(!holds_text(stripped->code, stripped->size, "RADIUS"));
    shoal_free_result(failed);
    shoal_free_result(stripped);
    shoal_destroy(handle);
}

static void *use_shared_handle(void *handle) {
    CHECK(!*shoal_last_error());
    shoal_result *result, *expected = run(NULL, "-O", lighting, SHOAL_OK);
    for (int turn = 0; turn < 20; turn++) {
        CHECK(shoal_add_flags(handle, (const char *[]){"-O"}, 1) == SHOAL_OK);
        CHECK(shoal_run(handle, &lighting, &result) == SHOAL_OK && same_code(result, expected));
        shoal_free_result(result);
        CHECK(is_refused(shoal_run(handle, NULL, &result), "input"));
    }
    shoal_free_result(expected);
    return NULL;
}

static void threads_share_a_handle_but_no_error(void) {
    shoal_handle *handle = handle_for(NULL, "-O");
    CHECK(is_refused(shoal_create_optimizer(NULL), "handle"));
    pthread_t threads[4];
    for (int index = 0; index < 4; index++) CHECK(pthread_create(&threads[index], NULL, use_shared_handle, handle) == 0);
    for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
    CHECK(strstr(shoal_last_error(), "handle"));
    shoal_destroy(handle);
}

int main(void) {
    blur.spirv = read_words("examples/shaders/blur.comp.spv", &blur.size);
    lighting.spirv = read_words("examples/shaders/lighting.frag.spv", &lighting.size);
    entry_points.spirv = read_words("tests/fixtures/entry_points.spv", &entry_points.size);

    flags_change_the_module();
    a_module_may_have_any_alignment_and_byte_order();
    a_compiler_gives_code_and_statistics();
    each_failure_has_its_status();
    a_module_that_is_cut_off_is_invalid();
    a_refused_flag_leaves_the_handle_as_it_was();
    null_pointers_are_named();
    for (size_t threads = 0; threads < 3; threads++) many_modules_report_in_order(threads);
    a_callback_may_use_its_handle();
    threads_share_a_handle_but_no_error();
    printf("shoal %s\n", shoal_version());
}
