#include "targets/build/command_batch.h"

#include "base/subprocess.h"

typedef struct batch_command {
    GPtrArray *arguments;
    char *error_prefix;
    gs_fault fault;
} batch_command;

static void destroy_command(void *element) {
    batch_command *command = element;
    g_ptr_array_unref(command->arguments);
    g_free(command->error_prefix);
    g_free(command);
}

gs_command_batch *gs_command_batch_create(void) {
    return g_ptr_array_new_with_free_func(destroy_command);
}

void gs_command_batch_add(gs_command_batch *batch, GPtrArray *arguments, char *error_prefix) {
    batch_command *command = g_new0(batch_command, 1);
    command->arguments = arguments;
    command->error_prefix = error_prefix;
    g_ptr_array_add(batch, command);
}

typedef struct batch_cursor {
    gs_command_batch *batch;
    _Atomic guint next_index;
} batch_cursor;

static void *run_remaining_commands(void *context) {
    batch_cursor *cursor = context;
    for (guint index = 0; (index = cursor->next_index++) < cursor->batch->len;) {
        batch_command *command = cursor->batch->pdata[index];
        if (!gs_run_subprocess(command->arguments, nullptr, command->error_prefix, &command->fault))
            cursor->next_index = cursor->batch->len;
    }
    return nullptr;
}

/* The idle threads of a GThreadPool would outlive the build, in a process that forks later. */
bool gs_command_batch_run(gs_command_batch *batch, gs_fault *fault) {
    batch_cursor cursor = {.batch = batch};
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (guint i = 1; i < MIN(batch->len, g_get_num_processors()); i++)
        g_ptr_array_add(threads, g_thread_new(nullptr, run_remaining_commands, &cursor));
    run_remaining_commands(&cursor);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    for (guint i = 0; i < batch->len; i++) {
        const batch_command *command = batch->pdata[i];
        if (gs_fault_is_set(&command->fault))
            return gs_fault_set(fault, "%s", command->fault.text);
    }
    return true;
}
