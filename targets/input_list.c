#include "targets/input_list.h"

#include "base/text.h"
#include "targets/backends/stream/response.h"
#include "targets/comma_list.h"

/* An entry with no label is named after its text. */
static char *derive_input_name(const gs_dictionary_entry *entry) {
    if (*entry->label)
        return g_strdup(entry->label);
    g_autofree char *text = gs_text_escape_bytes(entry->bytes->str, entry->bytes->len);
    const char *start = text + strspn(text, " \t\r\n");
    return *text ? gs_text_make_printable(*start ? g_strstrip(text) : text) : g_strdup("(empty)");
}

/* Of several entries with one name, the first with the highest priority keeps it. */
static int get_name_priority(const gs_dictionary_entry *entry, const char *name) {
    return *entry->label ? 2 : strlen(name) == entry->bytes->len && strcmp(name, entry->bytes->str) == 0;
}

typedef struct name_usage {
    const gs_dictionary_entry *owner; /* the entry that keeps the name */
    GHashTable *tokens;               /* the bytes of the entries with this name that were declared */
    unsigned last_suffix;
} name_usage;

static void destroy_name_usage(void *item) {
    name_usage *usage = item;
    g_hash_table_destroy(usage->tokens);
    g_free(usage);
}

/* Returns a table from each derived name to its name_usage. */
static GHashTable *assign_name_owners(const GArray *entries) {
    GHashTable *usages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_name_usage);
    for (guint i = 0; i < entries->len; i++) {
        const gs_dictionary_entry *entry = &g_array_index(entries, gs_dictionary_entry, i);
        g_autofree char *name = derive_input_name(entry);
        name_usage *usage = g_hash_table_lookup(usages, name);
        if (!usage) {
            usage = g_new(name_usage, 1);
            *usage = (name_usage){entry,
                                  g_hash_table_new((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal), 1};
            g_hash_table_insert(usages, g_steal_pointer(&name), usage);
        } else if (get_name_priority(entry, name) > get_name_priority(usage->owner, name)) {
            usage->owner = entry;
        }
    }
    return usages;
}

/* A repeated entry is one input. Other bytes under the same name become NAME_2, NAME_3 and so on. */
static bool declare_entry(gs_alphabet *alphabet, GHashTable *usages, const gs_dictionary_entry *entry,
                          gs_fault *fault) {
    g_autofree char *base_name = derive_input_name(entry);
    name_usage *usage = g_hash_table_lookup(usages, base_name);
    if (!g_hash_table_add(usage->tokens, entry->bytes))
        return true;
    g_autoptr(GString) name = g_string_new(base_name);
    if (!g_string_equal(entry->bytes, usage->owner->bytes))
        while (g_hash_table_contains(usages, name->str))
            g_string_printf(name, "%s_%u", base_name, ++usage->last_suffix);
    return gs_alphabet_declare_input(alphabet, name->str, entry->bytes->str, entry->bytes->len, fault);
}

gs_alphabet *gs_input_list_create(const GArray *entries, gs_fault *fault) {
    g_autoptr(gs_alphabet) alphabet = gs_alphabet_create();
    g_autoptr(GHashTable) usages = assign_name_owners(entries);
    for (guint i = 0; i < entries->len; i++)
        if (!declare_entry(alphabet, usages, &g_array_index(entries, gs_dictionary_entry, i), fault))
            return nullptr;
    return g_steal_pointer(&alphabet);
}

static bool declare_list_items(gs_alphabet *alphabet, char **items, gs_fault *fault) {
    for (char **item = items; *item; item++) {
        if (gs_names_find(alphabet->names, *item) != GS_ABSENT) {
            g_autofree char *name = gs_text_make_printable(*item);
            return gs_fault_set(fault,
                                "two inputs are named \"%s\"\n  Remove one. If a comma is part of an input, "
                                "put that input in quotes, or use --inputs @FILE.",
                                name);
        }
        if (!gs_alphabet_declare_input(alphabet, *item, *item, strlen(*item), fault))
            return false;
    }
    return *items || gs_fault_set(fault, "--inputs has no inputs");
}

gs_alphabet *gs_input_list_load(const char *list, gs_fault *fault) {
    if (list[0] == '@') {
        g_autoptr(GArray) entries = gs_dictionary_load(list + 1, fault);
        return entries ? gs_input_list_create(entries, fault) : nullptr;
    }
    g_auto(GStrv) items = gs_comma_list_split(list, fault);
    g_autoptr(gs_alphabet) alphabet = gs_alphabet_create();
    return items && declare_list_items(alphabet, items, fault) ? g_steal_pointer(&alphabet) : nullptr;
}

bool gs_alphabet_is_line_based(const gs_alphabet *alphabet) {
    for (gs_symbol input = 0; input < alphabet->declared_count; input++) {
        const gs_message *message = gs_alphabet_get_message(alphabet, input);
        const char *bytes = (const char *)message->data;
        if (!gs_response_is_text(bytes, message->size) || strpbrk(bytes, "\r\n"))
            return false;
    }
    return true;
}
