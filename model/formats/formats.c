#include "base/file.h"
#include "base/libc/limits.h"
#include "base/lines.h"
#include "base/text.h"
#include "model/formats/dialect.h"
#include "model/validation.h"

enum { MAX_QUOTED_LENGTH = 100 }; /* characters of a name in an error message */

const char *gs_machine_kind_get_name(gs_machine_kind kind) {
    static const char *const names[] = {[GS_MEALY] = "mealy", [GS_MOORE] = "moore", [GS_DFA] = "dfa"};
    return names[kind];
}

size_t gs_model_skip_comments(const char *text) {
    for (const char *cursor = text;;) {
        cursor += strspn(cursor, " \t\n");
        const char *block_end = strncmp(cursor, "/*", 2) == 0 ? strstr(cursor + 2, "*/") : nullptr;
        if (block_end)
            cursor = block_end + 2;
        else if (*cursor == '#' || strncmp(cursor, "//", 2) == 0)
            cursor = strchrnul(cursor, '\n');
        else
            return (size_t)(cursor - text);
    }
}

char *gs_model_format_name(const char *name) {
    g_autofree char *printable_name = gs_text_make_printable(name);
    if (g_utf8_strlen(printable_name, -1) <= MAX_QUOTED_LENGTH)
        return g_steal_pointer(&printable_name);
    *g_utf8_offset_to_pointer(printable_name, MAX_QUOTED_LENGTH) = '\0';
    return g_strconcat(printable_name, "…", nullptr);
}

bool gs_model_check_size(size_t state_count, size_t input_count, gs_fault *fault) {
    if (input_count > GS_MAX_INPUT_COUNT)
        return gs_fault_set(fault, "it has %zu inputs, and the limit is %d", input_count, GS_MAX_INPUT_COUNT);
    return state_count * input_count <= GS_MAX_TRANSITION_COUNT ||
           gs_fault_set(fault, "%zu states with %zu inputs are over the limit of %d transitions", state_count,
                        input_count, GS_MAX_TRANSITION_COUNT);
}

gs_mealy *gs_mealy_parse_partial(const char *bytes, size_t size, const char *name, gs_fault *fault) {
    g_autofree char *text = gs_lines_normalize(bytes, size, name, fault);
    if (!text)
        return nullptr;
    gs_fault cause = {};
    char first_character = text[gs_model_skip_comments(text)];
    bool is_json = first_character == '{' || first_character == '[';
    gs_mealy *machine = is_json ? gs_json_parse_model(text, &cause) : gs_dot_parse_model(text, &cause);
    if (!machine)
        gs_fault_set(fault, "cannot use the model %s: %s", name, cause.text);
    return machine;
}

static bool check_complete(const gs_mealy *machine, const char *name, gs_fault *fault) {
    for (gs_state state = 0; state < machine->state_count; state++)
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            if (gs_mealy_has_edge(machine, state, input))
                continue;
            g_autofree char *state_name = gs_mealy_format_state_name(machine, state);
            g_autofree char *printable_state = gs_model_format_name(state_name);
            g_autofree char *printable_input =
                gs_model_format_name(gs_names_get(machine->input_names, input));
            return gs_fault_set(
                fault,
                "cannot use the model %s: it is partial: state %s has no transition on the input %s\n"
                "  Add one, such as a loop with an output of its own.\n"
                "  Only the model of test, diff, replay and export (except to SMV) may be partial.",
                name, printable_state, printable_input);
        }
    return true;
}

gs_mealy *gs_mealy_parse(const char *bytes, size_t size, const char *name, gs_fault *fault) {
    g_autoptr(gs_mealy) machine = gs_mealy_parse_partial(bytes, size, name, fault);
    return machine && check_complete(machine, name, fault) ? g_steal_pointer(&machine) : nullptr;
}

gs_mealy *gs_mealy_load(const char *path, gs_fault *fault) {
    size_t size = 0;
    g_autofree char *bytes = gs_file_read(path, &size, fault);
    return bytes ? gs_mealy_parse(bytes, size, path, fault) : nullptr;
}

bool gs_mealy_save(const gs_mealy *machine, const char *path, gs_fault *fault) {
    if (!gs_mealy_validate(machine, fault))
        return false;
    g_autoptr(GString) text = g_string_new(nullptr);
    gs_mealy_write_dot(machine, text);
    return gs_file_write(path, text->str, text->len, fault);
}
