/* Shoal's C interface: SPIR-V in; optimised SPIR-V or GPU machine code out.
 *
 * Every function may be called from any thread, also with the same handle, except that nothing may
 * use a handle during or after shoal_destroy. Text is UTF-8. No argument is kept after a call. */

#ifndef SHOAL_H
#define SHOAL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum shoal_status {
    SHOAL_OK = 0,
    /* A null pointer, or a flag or target that is unknown or refused. */
    SHOAL_ERROR_USAGE = 1,
    /* The module is damaged, or breaks SPIR-V's rules. */
    SHOAL_ERROR_INVALID = 2,
    /* The module needs a feature that Shoal lacks, or is past a limit. */
    SHOAL_ERROR_UNSUPPORTED = 3,
    /* The target lacks the shader's stage. */
    SHOAL_ERROR_SKIPPED = 4,
    /* A fault in Shoal. The handle stays usable. */
    SHOAL_ERROR_INTERNAL = 5
} shoal_status;

/* An optimiser or a compiler, with its flags and its message callback. Making one is cheap: handles
 * with equal flags share their working memory, which outlives them. */
typedef struct shoal_handle shoal_handle;

typedef struct shoal_constant {
    uint32_t id;
    /* A number, "true" or "false", which is read as the constant's own type. */
    const char *value;
} shoal_constant;

/* An input. Only `spirv` and `size` are needed; leave the rest zero. */
typedef struct shoal_module {
    /* In either byte order, at any alignment. */
    const void *spirv;
    /* In bytes. */
    size_t size;
    /* For a compiler, if the module has several: "main", or "main.fragment" where stages share a name. */
    const char *entry_point;
    /* Specialisation constants. A compiler folds them in; an optimiser makes them the defaults. */
    const shoal_constant *constants;
    size_t constant_count;
} shoal_module;

typedef struct shoal_statistic {
    /* As the column of `shoal compile --stats`, such as "instructions" or "vgprs". */
    const char *name;
    uint64_t value;
} shoal_statistic;

/* What became of one module. Only the library makes these, and a later version may add fields. */
typedef struct shoal_result {
    shoal_status status;
    /* The error, or else the warnings, one to a line. Empty if there are none; never null. */
    const char *message;
    /* The module in little-endian order, or the object file; aligned for uint32_t. Null after an error. */
    const void *code;
    /* In bytes. */
    size_t size;
    /* Where the code is bare instructions, as for gen9, the text of the .interface file. Otherwise null. */
    const char *interface_text;
    const shoal_statistic *statistics;
    size_t statistic_count;
    /* What caps "waves_per_simd": "vgprs", "sgprs", "lds" or "workgroup". Null if nothing does. */
    const char *limited_by;
} shoal_result;

/* The `module` of a message that is about the call, and not about one of its modules. */
#define SHOAL_NO_MODULE SIZE_MAX

/* Gets each error, and with SHOAL_OK each warning. `module` is an index into the call's modules.
 * It runs on the thread that made the call, in the order of the modules. It may call the library,
 * but must return: no exception and no longjmp. `message` lasts until then. */
typedef void (*shoal_message_callback)(void *user, shoal_status status, size_t module, const char *message);

/* Such as "0.1.0". */
const char *shoal_version(void);

/* The message of this thread's latest call that failed, or "". It lasts until the next one fails. */
const char *shoal_last_error(void);

/* Makes an optimiser. Until it has flags, it does what plain `shoal opt` does. */
shoal_status shoal_create_optimizer(shoal_handle **handle);

/* Makes a compiler for a target that `shoal targets` lists, such as "gfx1033". */
shoal_status shoal_create_compiler(const char *target, shoal_handle **handle);

/* Takes null too. Results outlive their handle. */
void shoal_destroy(shoal_handle *handle);

/* Adds command-line flags behind the earlier ones: spirv-opt's for an optimiser, such as "-O", and
 * for a compiler such as "--wave=32". If one is refused, the handle stays as it was. */
shoal_status shoal_add_flags(shoal_handle *handle, const char *const *flags, size_t count);

/* A null callback removes it. Calls that are under way keep the earlier one. */
shoal_status shoal_set_message_callback(shoal_handle *handle, shoal_message_callback callback, void *user);

/* Runs on one module, on the calling thread. Free `*result` whatever the status. It is null only if
 * the call itself was at fault, as with a null pointer. */
shoal_status shoal_run(const shoal_handle *handle, const shoal_module *module, shoal_result **result);

/* Runs on `count` modules and fills `results[0]` to `results[count - 1]`, as shoal_run would. Returns
 * the status of the first that failed. It uses a thread for each core, but no more than `threads`
 * unless that is 0, and they have ended when it returns. */
shoal_status shoal_run_many(const shoal_handle *handle, const shoal_module *modules, size_t count,
                            size_t threads, shoal_result **results);

/* Takes null too. */
void shoal_free_result(shoal_result *result);

#ifdef __cplusplus
}
#endif

#endif
