#include "targets/host/instance.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Forked processes share the memory. Returns NULL on failure. */
static void *map_shared_memory(size_t size) {
    void *memory =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? nullptr : memory;
}

static int *get_errno_address(void) {
    return &errno;
}

static void attach_runtime(gs_host_instance *instance, gs_runtime *runtime) {
    instance->runtime = runtime;
    instance->host.inputs = runtime->inputs;
    instance->host.reset_mode = (gs_reset_mode)runtime->reset_mode;
    instance->host.counter_count = gs_span_get_size(runtime->counters);
    instance->host.counters = instance->host.counter_count ? runtime->counters.start : nullptr;
    instance->host.report = "";
    instance->services = (gs_host_services){.overflow_heap = &instance->overflow_heap,
                                            .allocate_block = gs_overflow_heap_allocate,
                                            .owns_block = gs_overflow_heap_owns_block,
                                            .resize_block = gs_overflow_heap_resize,
                                            .free_block = gs_overflow_heap_free,
                                            .get_errno_address = get_errno_address};
    runtime->services = &instance->services;
    instance->image = gs_image_find(runtime);
    instance->image.runtime_code = (gs_span){dlsym(instance->library, "gs_runtime_code_start"),
                                             dlsym(instance->library, "gs_runtime_code_end")};
    instance->is_self_contained = runtime->reset_mode == GS_RESET_BY_SNAPSHOT;
    instance->can_read_errno = !instance->is_self_contained || gs_can_read_errno(&instance->image);
    instance->thread_state.float_environment = gs_get_initial_float_environment();
}

static bool allocate_buffers(gs_host_instance *instance, gs_fault *fault) {
    instance->host.output = instance->runtime->output = malloc(GS_MAX_OUTPUT_BYTES + 1);
    /* Shared, so that forked processes agree on the index of each value. */
    instance->probe = map_shared_memory(sizeof(gs_memory_probe));
    instance->shared = instance->options.shared_state ? instance->options.shared_state
                                                      : map_shared_memory(sizeof(gs_host_shared_state));
    return (instance->host.output && instance->probe && instance->shared) ||
           gs_fault_set(fault, "cannot allocate memory to load the target");
}

static bool load_object(gs_host_instance *instance, const char *path, gs_fault *fault) {
    char *absolute_path = realpath(path, nullptr);
    if (!absolute_path)
        return gs_fault_set(fault, "cannot load %s: %s", path, strerror(errno));
    instance->library = dlopen(absolute_path, RTLD_NOW);
    free(absolute_path);
    if (!instance->library)
        return gs_fault_set(fault, "cannot load the target: %s", dlerror());
    gs_runtime *(*open_runtime)(void) = (gs_runtime * (*)(void)) dlsym(instance->library, GS_RUNTIME_ENTRY);
    gs_runtime *runtime = open_runtime ? open_runtime() : nullptr;
    if (!runtime || runtime->version != GS_RUNTIME_VERSION)
        return gs_fault_set(fault, "%s was built by another version of greystate: build it again", path);
    attach_runtime(instance, runtime);
    return allocate_buffers(instance, fault);
}

static bool call_setup_function(gs_host_instance *instance, void (*function)(void), const char *name,
                                gs_fault *fault) {
    instance->call_kind = GS_CALL_SETUP;
    if (!function || gs_guard_call_target(instance, function, nullptr, 0))
        return true;
    const gs_host *host = &instance->host;
    return gs_fault_set(fault, "the target crashes on reset: %s ended in %.*s%s%.*s", name,
                        (int)host->output_size, host->output, host->report[0] ? "\n  " : "",
                        (int)strcspn(host->report, "\n"), host->report);
}

static bool run_constructors(gs_host_instance *instance, gs_fault *fault) {
    bool has_returned = call_setup_function(
        instance, (void (*)(void))dlsym(instance->library, GS_CONSTRUCTORS_ENTRY), "a constructor", fault);
    instance->host.input_count = instance->runtime->input_count;
    return has_returned;
}

static bool save_initial_snapshot(gs_host_instance *instance, gs_fault *fault) {
    if (instance->host.reset_mode != GS_RESET_BY_SNAPSHOT)
        return true;
    instance->memory.initial_snapshot = malloc(gs_host_get_snapshot_size(&instance->host));
    if (!instance->memory.initial_snapshot)
        return gs_fault_set(fault, "cannot allocate a snapshot of the target");
    gs_host_save_snapshot(&instance->host, instance->memory.initial_snapshot);
    return true;
}

static bool enter_initial_state(gs_host_instance *instance, gs_fault *fault) {
    if (!call_setup_function(instance, instance->runtime->init, "gs_init", fault) ||
        (instance->is_self_contained &&
         !call_setup_function(instance, instance->runtime->reset, "gs_reset", fault)))
        return false;
    instance->initial_thread_state = instance->thread_state;
    return gs_memory_capture_initial_state(instance, fault) && save_initial_snapshot(instance, fault);
}

gs_host *gs_host_open(const char *path, const gs_host_options *options, gs_fault *fault) {
    gs_host_instance *instance = calloc(1, sizeof *instance);
    if (!instance) {
        gs_fault_set(fault, "cannot allocate memory to load the target");
        return nullptr;
    }
    instance->options = *options;
    if (load_object(instance, path, fault) && gs_memory_open(instance, fault)) {
        gs_guard_open(instance);
        if (run_constructors(instance, fault) &&
            (options->is_load_only || enter_initial_state(instance, fault)))
            return &instance->host;
    }
    gs_host_close(&instance->host);
    return nullptr;
}

void gs_host_close(gs_host *host) {
    gs_host_instance *instance = (gs_host_instance *)host;
    if (!instance)
        return;
    if (instance->loop_locator.image)
        gs_guard_close(instance);
    gs_memory_close(instance);
    gs_heap *heap = instance->runtime ? instance->runtime->heap : nullptr;
    if (instance->library)
        dlclose(instance->library);
    if (heap)
        munmap(heap, GS_HEAP_BYTES);
    gs_overflow_heap_clear(&instance->overflow_heap);
    if (instance->shared && !instance->options.shared_state)
        munmap(instance->shared, sizeof(gs_host_shared_state));
    if (instance->probe)
        munmap(instance->probe, sizeof(gs_memory_probe));
    free((char *)host->output);
    free(instance);
}

bool gs_host_reset(gs_host *host) {
    gs_host_instance *instance = (gs_host_instance *)host;
    if (host->reset_mode == GS_RESET_BY_SNAPSHOT)
        gs_host_restore_snapshot(host, instance->memory.initial_snapshot);
    if (instance->is_self_contained) /* gs_reset ran before the snapshot or the fork */
        return true;
    instance->thread_state = instance->initial_thread_state;
    instance->call_kind = GS_CALL_RESET;
    return !instance->runtime->reset || gs_guard_call_target(instance, instance->runtime->reset, nullptr, 0);
}

bool gs_host_step(gs_host *host, uint32_t input, const uint8_t *data, size_t size) {
    gs_host_instance *instance = (gs_host_instance *)host;
    gs_runtime *runtime = instance->runtime;
    if (runtime->has_hints) {
        memset(runtime->hints, 0, sizeof runtime->hints);
        runtime->has_hints = false;
    }
    instance->call_kind = GS_CALL_STEP;
    instance->input = input;
    const gs_input *declared_input = &host->inputs[input];
    return gs_guard_call_target(instance, nullptr, data ? data : declared_input->data,
                                data ? size : declared_input->size);
}
