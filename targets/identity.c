#include "targets/identity.h"

#include "base/hash.h"
#include "targets/command/command_digest.h"
#include "targets/dictionary_reader.h"

#include <inttypes.h>

static uint64_t hash_text(uint64_t hash, const char *text) {
    return gs_hash_bytes(hash, text, text ? strlen(text) : 0);
}

static uint64_t hash_command(uint64_t hash, const char *command) {
    return gs_hash_combine(hash, command ? gs_hash_command(command) : 0);
}

/* Journals of format 1 hold a digest that is based on this hash, so its definition is fixed. */
static uint64_t hash_format_1_command(uint64_t hash, const char *command) {
    g_auto(GStrv) arguments = nullptr;
    if (!command || !g_shell_parse_argv(command, nullptr, &arguments, nullptr))
        return hash;
    g_autofree char *program = g_find_program_in_path(arguments[0]);
    hash = program ? gs_hash_file(hash, program) : hash;
    for (char **argument = arguments + 1; *argument; argument++)
        if (g_regex_match_simple("\\.(py|sh|js|rb|pl|lua|tcl|jar|conf)$", *argument, G_REGEX_RAW, 0))
            hash = gs_hash_file(hash, *argument);
    return hash_text(hash, command);
}

/* Only a directory and FILE@LEVEL are loaded: a pipe can be read once, and the target needs it. */
static uint64_t hash_dictionary(uint64_t hash, const char *location) {
    if (g_file_test(location, G_FILE_TEST_EXISTS) && !g_file_test(location, G_FILE_TEST_IS_DIR))
        return gs_hash_file(hash, location);
    g_autoptr(GArray) entries = gs_dictionary_load(location, &(gs_fault){});
    g_autofree char *text = entries ? gs_dictionary_serialize(entries) : nullptr;
    return hash_text(hash, text);
}

static uint64_t hash_code(const gs_target_spec *spec, uint64_t (*add_command)(uint64_t, const char *)) {
    uint64_t hash = spec->path ? gs_hash_file(0, spec->path) : 0;
    return add_command(add_command(hash, spec->exec_command), spec->server_command);
}

static char *compute_digest(const gs_target_spec *spec, uint64_t code_hash, const char *input_list) {
    uint64_t hash = input_list && input_list[0] == '@' ? hash_dictionary(code_hash, input_list + 1)
                                                       : hash_text(code_hash, input_list);
    hash = hash_text(hash_text(hash_text(hash, spec->connect_address), spec->classify_pattern),
                     spec->reset_line);
    return g_strdup_printf("%016" PRIx64, hash);
}

/* A target with snapshots uses only stateless functions of libc. */
static bool identify_built_target(const char *directory, gs_identity *identity, gs_fault *fault) {
    identity->manifest = gs_manifest_read(directory, fault);
    if (!identity->manifest)
        return false;
    g_autofree char *object_path = g_build_filename(directory, GS_FAST_OBJECT, nullptr);
    uint64_t library_hash =
        identity->manifest->reset_mode == GS_RESET_BY_SNAPSHOT ? 0 : gs_hash_shared_libraries(object_path);
    identity->digest = g_strdup_printf("%s%016" PRIx64, identity->manifest->identity_hash, library_hash);
    identity->code_digest = g_strdup(identity->digest);
    identity->format_1_digest = g_strdup(identity->manifest->format_1_identity_hash);
    return true;
}

bool gs_identity_compute(const gs_target_spec *spec, gs_identity *identity, gs_fault *fault) {
    if (spec->path && !gs_spec_is_model(spec))
        return identify_built_target(spec->path, identity, fault);
    uint64_t code_hash = hash_code(spec, hash_command);
    identity->digest = compute_digest(spec, code_hash, spec->input_list);
    identity->code_digest = compute_digest(spec, code_hash, nullptr);
    identity->format_1_digest =
        compute_digest(spec, hash_code(spec, hash_format_1_command), spec->input_list);
    return true;
}

void gs_identity_clear(gs_identity *identity) {
    g_free(identity->digest);
    g_free(identity->code_digest);
    g_free(identity->format_1_digest);
    gs_manifest_destroy(identity->manifest);
}
