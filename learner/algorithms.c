#include "learner/lsharp.h"
#include "learner/lstar.h"
#include "learner/ttt.h"

const gs_algorithm *const gs_algorithms[] = {&gs_ttt, &gs_kv, &gs_lstar, &gs_lsharp, nullptr};

const gs_algorithm *gs_algorithm_find(const char *name, const gs_target *target, gs_fault *fault) {
    if (!name) /* fewest queries, or least time */
        return gs_target_is_expensive(target) ? &gs_lsharp : &gs_ttt;
    g_autoptr(GString) algorithm_names = g_string_new(nullptr);
    for (const gs_algorithm *const *algorithm = gs_algorithms; *algorithm; algorithm++) {
        if (strcmp(name, (*algorithm)->name) == 0)
            return *algorithm;
        g_string_append_printf(algorithm_names, algorithm_names->len ? ", %s" : "%s", (*algorithm)->name);
    }
    gs_fault_set(fault, "there is no algorithm \"%s\"\n  The algorithms are: %s", name, algorithm_names->str);
    return nullptr;
}
