#include "model/names.h"

gs_names *gs_names_create(void) {
    gs_names *names = g_rc_box_new0(gs_names);
    names->symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    return names;
}

gs_names *gs_names_create_outputs(void) {
    gs_names *names = gs_names_create();
    gs_names_intern(names, "(none)");
    gs_names_intern(names, "(halted)");
    return names;
}

gs_names *gs_names_ref(gs_names *names) {
    return g_rc_box_acquire(names);
}

static void clear_names(void *box) {
    gs_names *names = box;
    g_hash_table_destroy(names->symbols);
    gs_release(names->texts);
}

void gs_names_unref(gs_names *names) {
    if (names)
        g_rc_box_release_full(names, clear_names);
}

gs_symbol gs_names_find(const gs_names *names, const char *text) {
    void *value = nullptr;
    bool is_found = g_hash_table_lookup_extended(names->symbols, text, nullptr, &value);
    return is_found ? GPOINTER_TO_UINT(value) : GS_ABSENT;
}

gs_symbol gs_names_intern(gs_names *names, const char *text) {
    gs_symbol symbol = gs_names_find(names, text);
    if (symbol == GS_ABSENT) {
        symbol = gs_names_get_count(names);
        char *copy = g_strdup(text);
        gs_push(names->texts, copy);
        g_hash_table_insert(names->symbols, copy, GUINT_TO_POINTER(symbol));
    }
    return symbol;
}

bool gs_is_discovered_input_name(const gs_names *inputs, const char *name) {
    const char *colon = strchr(name, ':');
    g_autofree char *base_name = colon ? g_strndup(name, (size_t)(colon - name)) : nullptr;
    return base_name && gs_names_find(inputs, base_name) != GS_ABSENT;
}
