#include "cli/option_choice.h"

#include <glib.h>

bool gs_option_find_choice(const char *option_name, const char *value,
                           const char *(*get_choice)(size_t, const char **), size_t *index, gs_fault *fault) {
    g_autoptr(GString) choice_names = g_string_new(nullptr);
    const char *summary = nullptr;
    *index = 0;
    for (const char *name = nullptr; (name = get_choice(*index, &summary)); ++*index) {
        if (strcmp(name, value) == 0)
            return true;
        g_string_append_printf(choice_names, "%s%s", *index ? ", " : "", name);
    }
    return gs_fault_set(fault, "--%s does not take '%s'\n  It takes one of: %s", option_name, value,
                        choice_names->str);
}
