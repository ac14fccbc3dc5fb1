#include "cli/command.h"

/* The linker defines these bounds of the section that GS_REGISTER_COMMAND fills. */
extern const gs_command *const __start_gs_commands[], *const __stop_gs_commands[];

/* Sorts "learn" first, and the other commands alphabetically. */
static int compare_commands(const void *a, const void *b) {
    const char *left = (*(const gs_command *const *)a)->name, *right = (*(const gs_command *const *)b)->name;
    int learn_order = g_str_equal(right, "learn") - g_str_equal(left, "learn");
    return learn_order ? learn_order : strcmp(left, right);
}

GPtrArray *gs_list_commands(void) {
    GPtrArray *commands = g_ptr_array_new();
    for (const gs_command *const *entry = __start_gs_commands; entry < __stop_gs_commands; entry++)
        g_ptr_array_add(commands, (void *)*entry);
    g_ptr_array_sort(commands, compare_commands);
    return commands;
}
