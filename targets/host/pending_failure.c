/* Passes a crash from where it happens, which may be any thread or child process of the target, to the step
 * that takes it as its result. Async-signal-safe. */
#include "base/libc/random.h"
#include "targets/host/instance.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    REPORT_TIMEOUT_US = 60'000'000,
    MAX_CHILD_WAIT_US = 100'000, /* for a child that keeps running after the step that forked it */
    WAIT_INTERVAL_US = 100,
};

bool gs_failure_begin(gs_host_shared_state *shared, const char *label, size_t label_size, uint64_t location) {
    shared->pending_deadline_us = gs_read_clock_us(CLOCK_MONOTONIC) + REPORT_TIMEOUT_US;
    if (!atomic_compare_exchange_strong(&shared->pending_stage, &(gs_failure_stage){GS_FAILURE_NONE},
                                        GS_FAILURE_CLAIMED))
        return false;
    gs_failure *failure = &shared->pending_failure;
    failure->status = GS_STEP_FINDING;
    failure->location = location;
    failure->label_size = label_size;
    memcpy(failure->label, label, label_size);
    failure->report[0] = '\0';
    shared->pending_stage = GS_FAILURE_LABELLED;
    return true;
}

/* Avoids libc's string functions, which a sanitizer intercepts even while it prints. */
void gs_failure_append_report(gs_host_shared_state *shared, const char *text) {
    volatile char *report = shared->pending_failure.report;
    size_t size = 0;
    while (size < GS_HOST_MAX_REPORT_BYTES - 1 && report[size])
        size++;
    while (size < GS_HOST_MAX_REPORT_BYTES - 1 && *text)
        report[size++] = *text++;
    report[size] = '\0';
}

static uint64_t compute_report_key(const gs_failure *failure) {
    uint64_t key = failure->location;
    for (size_t i = 0; i < failure->label_size; i++)
        key = gs_hash_combine(key, (uint8_t)failure->label[i]);
    return key;
}

bool gs_failure_load_cached_report(gs_host_shared_state *shared) {
    const gs_report_cache *cache = &shared->reports;
    uint64_t key = compute_report_key(&shared->pending_failure);
    for (size_t i = 0; i < cache->entry_count && i < GS_MAX_CACHED_REPORTS; i++)
        if (cache->entries[i].key == key) {
            gs_failure_append_report(shared, cache->text + cache->entries[i].text_offset);
            return true;
        }
    return false;
}

/* When the text is full, further entries refer to its last byte, which is an empty report. */
void gs_failure_cache_report(gs_host_shared_state *shared) {
    gs_report_cache *cache = &shared->reports;
    size_t index = cache->entry_count % GS_MAX_CACHED_REPORTS;
    size_t size = strlen(shared->pending_failure.report) + 1;
    cache->entries[index].key = compute_report_key(&shared->pending_failure);
    cache->entries[index].text_offset = sizeof cache->text - 1;
    if (cache->text_size + size < sizeof cache->text) {
        memcpy(cache->text + cache->text_size, shared->pending_failure.report, size);
        cache->entries[index].text_offset = cache->text_size;
        cache->text_size += (uint32_t)size;
    }
    cache->entry_count++;
}

bool gs_failure_take(gs_host_instance *instance) {
    gs_host_shared_state *shared = instance->shared;
    if (shared->pending_stage == GS_FAILURE_NONE)
        return false;
    while (gs_is_report_in_progress(shared))
        usleep(WAIT_INTERVAL_US);
    const gs_failure *failure = &shared->pending_failure;
    size_t label_size = failure->label_size < sizeof failure->label ? failure->label_size : 0;
    memcpy(instance->runtime->output, failure->label, label_size);
    instance->runtime->output_size = label_size;
    instance->host.fault_address = failure->location;
    size_t report_size = strnlen(failure->report, sizeof instance->report - 1);
    *(char *)mempcpy(instance->report, failure->report, report_size) = '\0';
    instance->host.report = instance->report;
    shared->pending_stage = GS_FAILURE_NONE;
    return true;
}

/* Leaves `text` empty if the file cannot be read. */
static void read_small_file(const char *path, char *text, size_t capacity) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor < 0 ? 0 : read(descriptor, text, capacity - 1);
    text[size > 0 ? size : 0] = '\0';
    if (descriptor >= 0)
        close(descriptor);
}

static bool has_running_child(void) {
    char children[1024], path[64], status[128];
    read_small_file("/proc/thread-self/children", children, sizeof children);
    char *cursor = children;
    for (long pid = 0; (pid = strtol(cursor, &cursor, 10)) > 0;) {
        snprintf(path, sizeof path, "/proc/%ld/stat", pid);
        read_small_file(path, status, sizeof status);
        const char *name_end = strrchr(status, ')');
        if (name_end && (name_end[2] == 'R' || name_end[2] == 'D'))
            return true;
    }
    return false;
}

void gs_failure_wait_for_children(const gs_host_shared_state *shared) {
    int64_t deadline_us = gs_read_clock_us(CLOCK_MONOTONIC) + MAX_CHILD_WAIT_US;
    while (shared->pending_stage == GS_FAILURE_NONE && has_running_child() &&
           gs_read_clock_us(CLOCK_MONOTONIC) < deadline_us)
        usleep(WAIT_INTERVAL_US);
}
