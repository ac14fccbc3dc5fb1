#include "base/coroutine.h"

#include <assert.h>
#include <glib.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

static constexpr size_t GUARD_BYTES = 1 << 20; /* as the kernel leaves below the main stack */
static constexpr size_t MIN_STACK_BYTES = 8 << 20;
static constexpr size_t MAX_STACK_BYTES = 1 << 30;

typedef struct execution_context {
    ucontext_t registers;
    const void *stack; /* the lowest address */
    size_t stack_size;
} execution_context;

struct gs_coroutine {
    void (*function)(void *context);
    void *context;
    execution_context callee, caller;
    bool is_active;
};

/* makecontext passes only int arguments. */
static thread_local gs_coroutine *resumed_coroutine;

/* ASan must be told of each change of stacks. */
#if __has_feature(address_sanitizer)
#define START_SWITCH(fake_stack, to) __sanitizer_start_switch_fiber(fake_stack, (to)->stack, (to)->stack_size)
#define FINISH_SWITCH(fake_stack, from)                                                                      \
    __sanitizer_finish_switch_fiber(fake_stack, &(from)->stack, &(from)->stack_size)
#else
#define START_SWITCH(fake_stack, to) ((void)(fake_stack))
#define FINISH_SWITCH(fake_stack, from) ((void)(fake_stack))
#endif

/* swapcontext would do, but ASan intercepts it to print a warning. */
static void switch_context(execution_context *current, execution_context *next) {
    void *fake_stack = nullptr;
    volatile bool has_switched = false;
    getcontext(&current->registers);
    if (!has_switched) {
        has_switched = true;
        START_SWITCH(&fake_stack, next);
        setcontext(&next->registers);
    }
    FINISH_SWITCH(fake_stack, next);
}

static void enter_coroutine(void) {
    gs_coroutine *coroutine = resumed_coroutine;
    FINISH_SWITCH(nullptr, &coroutine->caller);
    for (;;) {
        coroutine->function(coroutine->context);
        coroutine->is_active = false;
        switch_context(&coroutine->callee, &coroutine->caller);
    }
}

gs_coroutine *gs_coroutine_create(void (*function)(void *context), void *context) {
    struct rlimit limit = {};
    getrlimit(RLIMIT_STACK, &limit);
    size_t stack_size = CLAMP(limit.rlim_cur, MIN_STACK_BYTES, MAX_STACK_BYTES);
    char *mapping = mmap(nullptr, GUARD_BYTES + stack_size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, GUARD_BYTES, PROT_NONE) != 0)
        g_error("failed to allocate %zu bytes", stack_size); /* as g_malloc does */

    gs_coroutine *coroutine = g_new(gs_coroutine, 1);
    *coroutine = (gs_coroutine){
        .function = function,
        .context = context,
        .callee = {.stack = mapping + GUARD_BYTES, .stack_size = stack_size},
    };
    getcontext(&coroutine->callee.registers);
    coroutine->callee.registers.uc_stack = (stack_t){.ss_sp = mapping + GUARD_BYTES, .ss_size = stack_size};
    makecontext(&coroutine->callee.registers, enter_coroutine, 0);
    return coroutine;
}

void gs_coroutine_destroy(gs_coroutine *coroutine) {
    if (!coroutine)
        return;
    assert(!coroutine->is_active);
    ASAN_UNPOISON_MEMORY_REGION(coroutine->callee.stack, coroutine->callee.stack_size);
    munmap((char *)coroutine->callee.stack - GUARD_BYTES, GUARD_BYTES + coroutine->callee.stack_size);
    g_free(coroutine);
}

void gs_coroutine_resume(gs_coroutine *coroutine) {
    coroutine->is_active = true;
    resumed_coroutine = coroutine;
    switch_context(&coroutine->caller, &coroutine->callee);
}

void gs_coroutine_yield(gs_coroutine *coroutine) {
    assert(coroutine->is_active);
    switch_context(&coroutine->callee, &coroutine->caller);
}

bool gs_coroutine_is_active(const gs_coroutine *coroutine) {
    return coroutine->is_active;
}
