/* Coroutines with stacks of their own, so that a synchronous algorithm can be suspended between two queries.
 */
#ifndef GS_BASE_COROUTINE_H
#define GS_BASE_COROUTINE_H

typedef struct gs_coroutine gs_coroutine;

/* A coroutine that calls function(context) each time it is started. Its stack is as large as the process's
 * stack limit and ends in a guard region, so target code overflows it as it would the main stack. */
gs_coroutine *gs_coroutine_create(void (*function)(void *context), void *context);
/* The coroutine must not be suspended. Accepts NULL. */
void gs_coroutine_destroy(gs_coroutine *coroutine);

/* Starts the function, or continues it if it is suspended. Returns when it yields or returns. */
void gs_coroutine_resume(gs_coroutine *coroutine);
/* Called on the coroutine's own stack: suspends it, and returns from gs_coroutine_resume. */
void gs_coroutine_yield(gs_coroutine *coroutine);
/* Has the function been started, and not yet returned? */
bool gs_coroutine_is_active(const gs_coroutine *coroutine);

#endif
