/* The wait status of a terminated process. */
#ifndef GS_BASE_EXIT_STATUS_H
#define GS_BASE_EXIT_STATUS_H

/* The exit status of a learner or a worker in which an allocation has failed. */
enum { GS_EXIT_OUT_OF_MEMORY = 44 };

/* Returns a label such as "crash:SIGSEGV" or "exit:3". Free it with g_free. */
char *gs_format_exit_status(int wait_status);

#endif
