#include "targets/build/manifest.h"

#include "base/file.h"
#include "base/text.h"
#include "targets/build/dependency_manifest.h"
#include "targets/build/elf_file.h"

#include <errno.h>
#include <unistd.h>

enum { FORMAT_VERSION = 2 };

static const char *const reset_mode_names[] = {"snapshot", "gs_reset", "fork"};

const char *gs_reset_mode_get_name(gs_reset_mode mode) {
    return reset_mode_names[mode];
}

bool gs_manifest_has_messages(const gs_manifest *manifest) {
    for (gs_symbol input = 0; input < manifest->alphabet->declared_count; input++)
        if (gs_alphabet_get_message(manifest->alphabet, input)->data)
            return true;
    return false;
}

char *gs_manifest_format_uninstrumented_objects(const gs_manifest *manifest) {
    g_autoptr(GString) list = g_string_new(nullptr);
    for (gs_symbol i = 0; i < gs_names_get_count(manifest->uninstrumented_objects); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "",
                               gs_names_get(manifest->uninstrumented_objects, i));
    return list->len ? gs_text_make_printable(list->str) : nullptr;
}

gs_manifest *gs_manifest_create(void) {
    gs_manifest *manifest = g_new0(gs_manifest, 1);
    manifest->alphabet = gs_alphabet_create();
    manifest->error_labels = gs_names_create();
    manifest->uninstrumented_objects = gs_names_create();
    return manifest;
}

void gs_manifest_destroy(gs_manifest *manifest) {
    if (!manifest)
        return;
    gs_alphabet_destroy(manifest->alphabet);
    gs_names_unref(manifest->error_labels);
    gs_names_unref(manifest->uninstrumented_objects);
    g_free(manifest->reset_reason);
    g_free(manifest->identity_hash);
    g_free(manifest->format_1_identity_hash);
    g_free(manifest);
}

json_t *gs_manifest_serialize_names(const gs_names *names) {
    json_t *array = json_array();
    for (gs_symbol i = 0; i < gs_names_get_count(names); i++)
        json_array_append_new(array, json_string(gs_names_get(names, i)));
    return array;
}

static void parse_names(gs_names *names, const json_t *array) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            gs_names_intern(names, json_string_value(json_array_get(array, i)));
}

bool gs_manifest_write(const gs_manifest *manifest, const char *directory, gs_fault *fault) {
    json_t *inputs = json_array();
    for (gs_symbol input = 0; input < manifest->alphabet->declared_count; input++) {
        const gs_message *message = gs_alphabet_get_message(manifest->alphabet, input);
        g_autofree char *bytes = message->data ? g_base64_encode(message->data, message->size) : nullptr;
        json_array_append_new(
            inputs,
            json_pack("{ss ss*}", "name", gs_names_get(manifest->alphabet->names, input), "base64", bytes));
    }
    json_auto_t *root =
        json_pack("{si ss ss ss ss sb so so so}", "format", FORMAT_VERSION, "identity",
                  manifest->identity_hash, "format_1_identity", manifest->format_1_identity_hash, "reset",
                  reset_mode_names[manifest->reset_mode], "reset_reason", manifest->reset_reason, "sanitized",
                  manifest->has_sanitizer_build, "inputs", inputs, "errors",
                  gs_manifest_serialize_names(manifest->error_labels), "uninstrumented",
                  gs_manifest_serialize_names(manifest->uninstrumented_objects));
    g_autofree char *path = g_build_filename(directory, GS_MANIFEST_FILE, nullptr);
    g_autofree char *text = json_dumps(root, JSON_INDENT(1));
    return gs_file_write(path, text, strlen(text), fault);
}

static bool parse_input(gs_alphabet *alphabet, json_t *input, gs_fault *fault) {
    const char *name = nullptr, *base64 = nullptr;
    if (json_unpack(input, "{ss s?s}", "name", &name, "base64", &base64) != 0)
        return false;
    gsize size = 0;
    g_autofree guchar *bytes = base64 ? g_base64_decode(base64, &size) : nullptr;
    return gs_alphabet_declare_input(alphabet, name, bytes, size, fault);
}

static bool parse_reset_mode(const char *name, gs_reset_mode *mode) {
    for (*mode = 0; *mode < G_N_ELEMENTS(reset_mode_names); ++*mode)
        if (strcmp(name, reset_mode_names[*mode]) == 0)
            return true;
    return false;
}

static bool parse_manifest(gs_manifest *manifest, json_t *root, gs_fault *fault) {
    int format_version = 0, has_sanitizer_build = 0;
    const char *identity = nullptr, *format_1_identity = nullptr, *reset_mode_name = nullptr,
               *reason = nullptr;
    json_t *inputs = nullptr, *errors = nullptr;
    if (json_unpack(root, "{si ss s?s ss ss sb so so}", "format", &format_version, "identity", &identity,
                    "format_1_identity", &format_1_identity, "reset", &reset_mode_name, "reset_reason",
                    &reason, "sanitized", &has_sanitizer_build, "inputs", &inputs, "errors", &errors) != 0 ||
        format_version < 1 || format_version > FORMAT_VERSION ||
        !parse_reset_mode(reset_mode_name, &manifest->reset_mode))
        return false;
    manifest->identity_hash = g_strdup(identity);
    manifest->format_1_identity_hash = g_strdup(format_1_identity ? format_1_identity : identity);
    manifest->reset_reason = g_strdup(reason);
    manifest->has_sanitizer_build = has_sanitizer_build;
    parse_names(manifest->error_labels, errors);
    parse_names(manifest->uninstrumented_objects, json_object_get(root, "uninstrumented"));
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (!parse_input(manifest->alphabet, json_array_get(inputs, i), fault))
            return false;
    return manifest->alphabet->declared_count > 0;
}

static bool has_section_matching(Elf *elf, const char *section_name, const char *pattern) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, nullptr);
    for (Elf_Scn *section = nullptr; (section = gs_elf_find_section(elf, section, section_name));) {
        const Elf_Data *data = elf_rawdata(section, nullptr);
        if (data && data->d_buf &&
            g_regex_match_full(regex, data->d_buf, (gssize)data->d_size, 0, 0, nullptr, nullptr))
            return true;
    }
    return false;
}

/* A build of format 1 gives wrong results if it has snapshots and the opcode of rdrand, rdseed or rdpid, or
 * if its output goes to __printf_chk. The runner of its sanitizer build has another protocol. The same bytes
 * before 0xff are a negative displacement. */
static bool is_usable_format_1_build(const gs_manifest *manifest, const char *directory) {
    g_autofree char *path = g_build_filename(directory, GS_FAST_OBJECT, nullptr);
    g_autoptr(Elf) elf = gs_elf_open(path, &(gs_fault){});
    return elf && !manifest->has_sanitizer_build &&
           !has_section_matching(elf, ".dynstr", "__v?f?printf_chk") &&
           (manifest->reset_mode != GS_RESET_BY_SNAPSHOT ||
            !has_section_matching(elf, ".text", "\\x0f\\xc7[\\xf0-\\xff](?!\\xff)"));
}

static void set_rebuild_fault(const char *directory, const json_t *root, gs_fault *fault) {
    json_int_t format_version = json_integer_value(json_object_get(root, "format"));
    const char *reason = json_string_value(json_object_get(root, "reset_reason"));
    g_autofree char *sources = gs_dependency_manifest_format_sources(directory);
    g_autofree char *quoted_directory = gs_text_quote_argument(directory);
    gs_fault_set(
        fault,
        "%s %s\n  Build it again, with any compiler flags that it had after --:  "
        "greystate build %s -o %s%s%s",
        directory,
        format_version && format_version != FORMAT_VERSION ? "was built by another version of greystate"
                                                           : "has a damaged " GS_MANIFEST_FILE,
        sources, quoted_directory, json_is_true(json_object_get(root, "sanitized")) ? " --sanitize" : "",
        reason && strstr(reason, "--fork") ? " --fork" : "");
}

gs_manifest *gs_manifest_read(const char *directory, gs_fault *fault) {
    g_autofree char *path = g_build_filename(directory, GS_MANIFEST_FILE, nullptr);
    if (access(path, F_OK) != 0 && errno == ENOENT) {
        gs_fault_set(fault, "%s is not a directory from `greystate build`: it has no " GS_MANIFEST_FILE,
                     directory);
        return nullptr;
    }
    g_autofree char *text = gs_file_read(path, nullptr, fault);
    if (!text)
        return nullptr;
    json_auto_t *root = json_loads(text, 0, nullptr);
    g_autoptr(gs_manifest) manifest = gs_manifest_create();
    bool is_format_1 = json_integer_value(json_object_get(root, "format")) == 1;
    if (parse_manifest(manifest, root, fault) &&
        (!is_format_1 || is_usable_format_1_build(manifest, directory)))
        return g_steal_pointer(&manifest);
    set_rebuild_fault(directory, root, fault);
    return nullptr;
}
