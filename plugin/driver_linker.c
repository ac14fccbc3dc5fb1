#include "plugin/driver_linker.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/install_prefix.h"
#include "base/subprocess.h"
#include "base/system_error.h"
#include "plugin/shared_model/paths.h"
#include "plugin/string_constants.h"
#include "targets/build/compiler.h"
#include "targets/build/manifest.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SEED_COUNT = 256 };

typedef struct driver_spec {
    const char *program, *archive, *linker_flag;
} driver_spec;

static const driver_spec driver_specs[] = {
    {GS_AFL_PROGRAM, "lib/greystate/libafl-driver.a", nullptr},
    {GS_LIBFUZZER_PROGRAM, "lib/greystate/liblibfuzzer-driver.a", "-fsanitize=fuzzer"},
};

#define HOST_ARCHIVE "lib/greystate/libhost.a"

/* Returns the modification time of path, or 0 if the file does not exist. Frees path. */
static gint64 take_path_mtime_ns(char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    g_free(path);
    return exists ? status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec : 0;
}

static gint64 get_file_mtime_ns(const char *directory, const char *name) {
    return take_path_mtime_ns(g_build_filename(directory, name, nullptr));
}

static bool has_readable_target_model(const char *target_directory) {
    g_autofree char *path = g_build_filename(target_directory, GS_TARGET_MODEL_FILE, nullptr);
    gs_shared_model model;
    bool is_readable = gs_shared_model_open(&model, path, &(gs_fault){});
    gs_shared_model_close(&model);
    return is_readable;
}

/* GS_LEARNER_PATH_FILE is written last, so its modification time is the link time. */
static bool is_up_to_date(const char *target_directory) {
    gint64 link_time_ns = get_file_mtime_ns(target_directory, GS_LEARNER_PATH_FILE);
    bool is_current = link_time_ns >= get_file_mtime_ns(target_directory, GS_MANIFEST_FILE) &&
                      link_time_ns >= take_path_mtime_ns(gs_get_install_path(HOST_ARCHIVE)) &&
                      has_readable_target_model(target_directory) &&
                      get_file_mtime_ns(target_directory, GS_SEEDS_DIRECTORY);
    for (size_t i = 0; i < G_N_ELEMENTS(driver_specs); i++)
        is_current = is_current && get_file_mtime_ns(target_directory, driver_specs[i].program) &&
                     link_time_ns >= take_path_mtime_ns(gs_get_install_path(driver_specs[i].archive));
    return is_current;
}

/* afl-fuzz restores the coverage of a resumed campaign if its executable is unchanged, so that must change
 * with the target's code. */
static bool append_build_id_flag(GPtrArray *arguments, const char *target_directory, gs_fault *fault) {
    g_autofree char *object_path = g_build_filename(target_directory, GS_COVERAGE_OBJECT, nullptr);
    size_t size = 0;
    g_autofree char *bytes = gs_file_read(object_path, &size, fault);
    if (bytes)
        g_ptr_array_add(arguments,
                        g_strdup_printf("-Wl,--build-id=0x%016" PRIx64, gs_hash_bytes(0, bytes, size)));
    return bytes != nullptr;
}

/* A campaign may be running the old executable, so the new one is renamed over it. */
static bool link_driver(const char *target_directory, const driver_spec *driver, bool use_sanitizers,
                        gs_fault *fault) {
    g_autofree char *compiler_path = gs_compiler_find(fault);
    if (!compiler_path)
        return false;
    g_autofree char *program_path = g_build_filename(target_directory, driver->program, nullptr);
    g_autofree char *temporary_path = g_strdup_printf("%s.%d", program_path, getpid());
    g_autofree char *archive_path = gs_get_install_path(driver->archive);
    g_autofree char *host_archive_path = gs_get_install_path(HOST_ARCHIVE);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    gs_append_arguments(arguments, compiler_path, "-rdynamic", "-o", temporary_path, "-Wl,--whole-archive",
                        archive_path, "-Wl,--no-whole-archive", host_archive_path, driver->linker_flag,
                        nullptr);
    if (use_sanitizers)
        gs_append_arguments(arguments, GS_SANITIZER_LINK_FLAGS, nullptr);
    return append_build_id_flag(arguments, target_directory, fault) &&
           gs_run_subprocess(arguments, nullptr,
                             "cannot link the fuzzer drivers, which need the runtime of clang (on Debian, "
                             "libclang-rt-VERSION-dev):",
                             fault) &&
           (rename(temporary_path, program_path) == 0 ||
            gs_fault_set_system_error(fault, errno, "cannot write %s", program_path));
}

static bool write_seed(const char *seeds_directory, const char *name, const gs_record *record,
                       gs_fault *fault) {
    size_t capacity = GS_MAGIC_SIZE + GS_RECORD_OVERHEAD + (record ? record->size : 0);
    g_autofree uint8_t *bytes = g_malloc(capacity);
    size_t size = gs_encode_magic(bytes, capacity);
    if (record)
        size += gs_encode_record(record, bytes + size, capacity - size);
    g_autofree char *path = g_build_filename(seeds_directory, name, nullptr);
    return gs_file_write(path, bytes, size, fault);
}

/* The empty word cannot crash, so afl-fuzz always has a usable seed. Payloads are encoded explicitly, so that
 * the built-in mutators of a fuzzer can modify them. */
static bool write_seeds(const char *target_directory, const gs_alphabet *alphabet, gs_fault *fault) {
    g_autofree char *seeds_directory = g_build_filename(target_directory, GS_SEEDS_DIRECTORY, nullptr);
    bool is_written =
        gs_directory_create(seeds_directory, fault) && write_seed(seeds_directory, "empty", nullptr, fault);
    for (gs_symbol input = 0; is_written && input < MIN(alphabet->declared_count, MAX_SEED_COUNT); input++) {
        const gs_message *message = gs_alphabet_get_message(alphabet, input);
        g_autofree char *name = g_strdup_printf("input-%u", input);
        is_written = write_seed(seeds_directory, name,
                                &(gs_record){input, (uint32_t)message->size, message->data}, fault);
    }
    return is_written;
}

static bool write_target_model(const char *target_directory, const gs_manifest *manifest, gs_fault *fault) {
    g_autofree char *object_path = g_build_filename(target_directory, GS_COVERAGE_OBJECT, nullptr);
    g_autofree char *path = g_build_filename(target_directory, GS_TARGET_MODEL_FILE, nullptr);
    gs_encoded_inputs tokens = {};
    bool is_written =
        (!gs_manifest_has_messages(manifest) || gs_extract_string_constants(object_path, &tokens, fault)) &&
        gs_shared_model_publish(
            path, &(gs_shared_model_contents){.alphabet = manifest->alphabet, .tokens = &tokens}, fault);
    gs_encoded_inputs_free(&tokens);
    return is_written;
}

bool gs_link_fuzzer_drivers(const char *target_directory, gs_fault *fault) {
    g_autoptr(gs_manifest) manifest = gs_manifest_read(target_directory, fault);
    if (!manifest)
        return false;
    if (is_up_to_date(target_directory))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(driver_specs); i++)
        if (!link_driver(target_directory, &driver_specs[i], manifest->has_sanitizer_build, fault))
            return false;
    g_autofree char *path = g_build_filename(target_directory, GS_LEARNER_PATH_FILE, nullptr);
    g_autofree char *learner_path = gs_get_install_path("bin/greystate");
    return write_seeds(target_directory, manifest->alphabet, fault) &&
           write_target_model(target_directory, manifest, fault) &&
           gs_file_write(path, learner_path, strlen(learner_path), fault);
}
