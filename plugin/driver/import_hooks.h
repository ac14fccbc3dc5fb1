/* Redirects the calls that the loaded shared objects make to imported functions, by rewriting their global
 * offset tables. A hook that is not enabled therefore costs nothing, and it takes precedence over the
 * definitions of libFuzzer and the sanitizers without replacing them. Depends only on libc. */
#ifndef GS_PLUGIN_DRIVER_IMPORT_HOOKS_H
#define GS_PLUGIN_DRIVER_IMPORT_HOOKS_H

#include "base/libc/fault.h"

#include <stddef.h>

typedef void gs_any_function(void);

typedef struct gs_import_hook {
    const char *symbol;
    gs_any_function *replacement;
} gs_import_hook;

typedef struct gs_import_slot {
    gs_any_function **address;
    gs_any_function *inactive_function; /* the replacement, or the original while that is enabled */
} gs_import_slot;

/* Initialize with {}. */
typedef struct gs_import_slots {
    gs_import_slot *at;
    size_t count;
} gs_import_slots;

/* Adds the slots through which the shared objects that are loaded now call the symbols of hooks. Those slots
 * become writable, and their objects stay loaded. Calls from the executable are never redirected. */
[[nodiscard]] bool gs_import_slots_find(gs_import_slots *slots, const gs_import_hook *hooks,
                                        size_t hook_count, gs_fault *fault);
/* Enables the hooks if they are disabled, and disables them otherwise. */
void gs_import_slots_toggle_hooks(gs_import_slots *slots);

#endif
