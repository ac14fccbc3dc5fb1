/* Starts another program. The cost is independent of the memory size of this process. */
#ifndef GS_BASE_PROCESS_LAUNCHER_H
#define GS_BASE_PROCESS_LAUNCHER_H

#include <sys/types.h>

enum {
    GS_NULL_DESCRIPTOR = -1,      /* /dev/null */
    GS_INHERITED_DESCRIPTOR = -2, /* this process's descriptor with the same number, if it is open */
};

typedef enum gs_process_group {
    GS_INHERIT_PROCESS_GROUP, /* the child receives the terminal's signals */
    GS_NEW_PROCESS_GROUP,
    GS_NEW_SESSION,
} gs_process_group;

typedef struct gs_launch_options {
    const char *path;         /* if NULL, arguments[0] is searched on PATH, as by execvp */
    char *const *arguments;   /* NULL-terminated */
    char *const *environment; /* if NULL, that of this process */
    /* The sources of the child's descriptors 0, 1 and 2. */
    int streams[3];
    /* Optional: the source of its descriptor 3. All other descriptors are closed. */
    const int *extra_descriptor;
    gs_process_group process_group;
    int parent_death_signal; /* sent to the child when the calling thread terminates; 0 for none */
    int niceness;            /* added to that of the calling thread */
    /* By default, every signal has its default disposition. The signal mask is empty in either case. */
    bool inherits_ignored_signals;
    /* Optional. Runs in the child once it is in its process group, with every signal blocked and with the
     * memory and descriptors of this process, so it may only make system calls. On failure, it returns false
     * with errno set. */
    bool (*before_exec)(const void *context);
    const void *context;
} gs_launch_options;

/* Returns 0 once the program is executing; the caller must reap *pid. Otherwise returns an errno value, sets
 * *pid to 0 and leaves no child. */
[[nodiscard]] int gs_launch_process(const gs_launch_options *options, pid_t *pid);

/* Closes *descriptor unless it is -1, and sets it to -1. */
void gs_close_descriptor(int *descriptor);

#endif
