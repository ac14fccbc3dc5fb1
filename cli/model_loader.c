#include "cli/model_loader.h"

#include "base/text.h"
#include "model/access.h"

#include <stdio.h>

enum { MAX_PRINTED_STATE_COUNT = 10 };

/* The DOT reader drops unreachable states, and the JSON reader keeps them. */
static GPtrArray *list_unreachable_states(const gs_mealy *model) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (gs_symbol i = 0; model->dropped_state_names && i < gs_names_get_count(model->dropped_state_names);
         i++)
        g_ptr_array_add(names, g_strdup(gs_names_get(model->dropped_state_names, i)));
    gs_access_tree access = {};
    gs_access_tree_build(&access, model);
    for (gs_state state = 0; state < model->state_count; state++)
        if (access.nodes.at[state].depth == GS_ABSENT)
            g_ptr_array_add(names, gs_mealy_format_state_name(model, state));
    gs_access_tree_free(&access);
    return names;
}

static void print_unreachable_states(const gs_mealy *model, const char *path) {
    g_autoptr(GPtrArray) names = list_unreachable_states(model);
    if (!names->len)
        return;
    g_autoptr(GString) message = g_string_new(path);
    g_string_append(message, " has unreachable states, whose transitions are not checked: ");
    for (guint i = 0; i < MIN(names->len, MAX_PRINTED_STATE_COUNT); i++)
        g_string_append_printf(message, i ? ", %s" : "%s", (const char *)names->pdata[i]);
    if (names->len > MAX_PRINTED_STATE_COUNT)
        g_string_append_printf(message, " and %u more", names->len - MAX_PRINTED_STATE_COUNT);
    g_autofree char *printable_message = gs_text_make_printable(message->str);
    fprintf(stderr, "greystate: %s\n", printable_message);
}

gs_mealy *gs_cli_load_model(const char *path, gs_model_evidence *evidence, gs_fault *fault) {
    gs_mealy *model = gs_model_file_load(path, evidence, fault);
    if (model)
        print_unreachable_states(model, path);
    return model;
}

gs_mealy *gs_cli_load_partial_model(const char *path, gs_model_evidence *evidence, gs_fault *fault) {
    gs_mealy *model = gs_model_file_load_partial(path, evidence, fault);
    if (model)
        print_unreachable_states(model, path);
    return model;
}
