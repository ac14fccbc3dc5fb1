/* Commands and their options. Parsing, --help, the manual page and completion all use these tables. */
#ifndef GS_CLI_COMMAND_H
#define GS_CLI_COMMAND_H

#include "base/libc/fault.h"

#include <glib.h>

enum { GS_EXIT_SUCCESS, GS_EXIT_DISAGREEMENT, GS_EXIT_ERROR };

typedef enum gs_option_type {
    GS_OPTION_FLAG,    /* bool */
    GS_OPTION_STRING,  /* const char * */
    GS_OPTION_LIST,    /* GPtrArray * of strings, allocated on first use; repeatable */
    GS_OPTION_NUMBER,  /* uint64_t, from 0 */
    GS_OPTION_COUNT,   /* uint64_t, from 1 */
    GS_OPTION_SECONDS, /* double, above 0 */
    GS_OPTION_SIZE,    /* uint64_t bytes, written as 512M or 4G */
} gs_option_type;

typedef struct gs_option {
    const char *name;    /* without the dashes */
    const char *metavar; /* the value's placeholder in help; NULL for a flag */
    gs_option_type type;
    void *value; /* unchanged unless the option is given */
    const char *help;
    char short_name; /* optional */
    /* Optional: returns the valid value at `index`, or NULL after the last. For help and completion. */
    const char *(*get_choice)(size_t index, const char **summary);
} gs_option;

typedef struct gs_arguments {
    char **at; /* the positional arguments, NULL-terminated */
    int count;
    int count_before_separator; /* positional arguments before "--"; `count` if there is no "--" */
} gs_arguments;

typedef struct gs_command {
    const char *name;     /* "learn", or two words such as "corpus minimize" */
    const char *usage;    /* the synopsis after the name */
    const char *summary;  /* one line; NULL hides the command */
    const char *examples; /* command lines, separated by newlines */
    /* Each group is terminated by {0}. */
    const gs_option *option_groups[4];
    bool takes_raw_arguments; /* every argument is positional, even --help and -- */
    /* Returns the exit status. With GS_EXIT_ERROR, main prints the fault. */
    int (*run)(const gs_arguments *arguments, gs_fault *fault);
} gs_command;

/* Adds `command` to the command table, which the linker assembles from the section gs_commands. */
#define GS_REGISTER_COMMAND(command)                                                                         \
    static const gs_command *const entry_##command __attribute__((used, section("gs_commands"))) = &(command)

/* Returns all commands, including hidden ones, in the order of --help. Free with g_ptr_array_unref. */
GPtrArray *gs_list_commands(void);

#endif
