#include "plugin/driver/crash_recorder.h"

#include "base/libc/random.h"
#include "plugin/driver/key_set.h"
#include "plugin/shared_model/shared_model_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    KEY_CAPACITY = 1 << 17,
    /* A label that quotes the input makes every crash distinct. After this many records, only a new location
     * gets one, so that the disk does not fill up. */
    MAX_DISTINCT_LABEL_COUNT = KEY_CAPACITY / 2,
    MAX_IN_FLIGHT_INPUT_BYTES = 1 << 20, /* the default -max_len */
};

static const char in_flight_text[] = "crash\0"; /* the label, then an empty report */
static constexpr size_t IN_FLIGHT_RECORD_BYTES =
    sizeof(gs_crash_record_header) + sizeof in_flight_text + MAX_IN_FLIGHT_INPUT_BYTES;

struct gs_recorded_keys {
    uint32_t count;
    uint64_t keys[KEY_CAPACITY];
};

bool gs_crash_recorder_open(gs_crash_recorder *recorder, const char *run_directory,
                            gs_build_variant variant) {
    void *recorded =
        mmap(nullptr, sizeof *recorder->recorded, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (recorded == MAP_FAILED)
        return false;
    /* The path is absolute because the target may change the working directory. */
    gs_path directory = gs_path_join(run_directory, GS_CRASH_RECORD_DIRECTORY);
    *recorder = (gs_crash_recorder){
        .directory = gs_path_make_absolute(directory.text), .variant = variant, .recorded = recorded};
    return true;
}

static gs_path get_process_file_path(const gs_crash_recorder *recorder, const char *prefix) {
    char name[32];
    snprintf(name, sizeof name, "%s%d", prefix, getpid());
    return gs_path_join(recorder->directory.text, name);
}

/* Returns a descriptor, or -1. */
static int create_temporary_file(const gs_crash_recorder *recorder, gs_path *path) {
    mkdir(recorder->directory.text, 0777);
    *path = get_process_file_path(recorder, ".");
    return open(path->text, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

static bool write_record(const gs_crash_recorder *recorder, const gs_observed_crash *crash,
                         const uint8_t *input, size_t input_size) {
    const char *report = crash->report ? crash->report : "";
    gs_crash_record_header header = {.magic = GS_CRASH_RECORD_MAGIC,
                                     .location = crash->location,
                                     .status = crash->status,
                                     .variant = recorder->variant,
                                     .label_size = (uint32_t)crash->label_size + 1,
                                     .report_size = (uint32_t)strlen(report) + 1,
                                     .input_size = input_size,
                                     .executed_size = crash->executed_size};
    const struct iovec parts[] = {{&header, sizeof header},
                                  {(void *)crash->label, crash->label_size},
                                  {"", 1},
                                  {(void *)report, header.report_size},
                                  {(void *)input, input_size}};
    gs_path temporary_path;
    int descriptor = create_temporary_file(recorder, &temporary_path);
    if (descriptor < 0)
        return false;
    bool is_written = writev(descriptor, parts, sizeof parts / sizeof *parts) ==
                      (ssize_t)(sizeof header + header.label_size + header.report_size + input_size);
    /* Each instance of a fuzzer saves its own input for a finding. With one record for each of these inputs,
     * the reader knows the exact label of all. */
    char name[32];
    snprintf(name, sizeof name, "%016" PRIx64 "-%08" PRIx32, crash->key,
             gs_shared_model_hash_bytes(input, input_size));
    gs_path path = gs_path_join(recorder->directory.text, name);
    if (close(descriptor) == 0 && is_written && rename(temporary_path.text, path.text) == 0)
        return true;
    unlink(temporary_path.text);
    return false;
}

static uint64_t *find_key(struct gs_recorded_keys *recorded, uint64_t key) {
    return &recorded->keys[gs_find_key_index(recorded->keys, KEY_CAPACITY, key)];
}

void gs_crash_recorder_record_crash(const gs_crash_recorder *recorder, const gs_observed_crash *crash,
                                    const uint8_t *input, size_t input_size) {
    struct gs_recorded_keys *recorded = recorder->recorded;
    if (!recorded)
        return;
    gs_observed_crash keyed_crash = *crash;
    if (recorded->count >= MAX_DISTINCT_LABEL_COUNT)
        keyed_crash.key = gs_mix_bits(crash->location) | 1;
    if (*find_key(recorded, keyed_crash.key))
        return;
    /* An assumed timeout must not suppress the record of a later full one. */
    if (crash->status == GS_STEP_ASSUMED_TIMEOUT)
        keyed_crash.key = gs_mix_bits(keyed_crash.key) | 1;
    /* The key is inserted last, so a failed or interrupted write is retried at the next occurrence. */
    uint64_t *element = find_key(recorded, keyed_crash.key);
    if (!*element && write_record(recorder, &keyed_crash, input, input_size)) {
        *element = keyed_crash.key;
        recorded->count++;
    }
}

void gs_crash_recorder_create_in_flight_record(gs_crash_recorder *recorder) {
    gs_path temporary_path;
    int descriptor = recorder->recorded ? create_temporary_file(recorder, &temporary_path) : -1;
    if (descriptor < 0)
        return;
    /* A write to a sparse mapping would raise SIGBUS on a full disk. The mapping keeps the lock. */
    gs_crash_record_header *header =
        flock(descriptor, LOCK_EX) == 0 && posix_fallocate(descriptor, 0, IN_FLIGHT_RECORD_BYTES) == 0
            ? mmap(nullptr, IN_FLIGHT_RECORD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
            : MAP_FAILED;
    close(descriptor);
    if (header == MAP_FAILED) {
        unlink(temporary_path.text);
        return;
    }
    *header = (gs_crash_record_header){.magic = GS_CRASH_RECORD_MAGIC,
                                       .variant = recorder->variant,
                                       .label_size = sizeof in_flight_text - 1,
                                       .report_size = 1};
    memcpy(header + 1, in_flight_text, sizeof in_flight_text);
    gs_path path = get_process_file_path(recorder, GS_IN_FLIGHT_RECORD_PREFIX);
    rename(temporary_path.text, path.text);
    recorder->in_flight_record = header;
}

void gs_crash_recorder_set_in_flight_input(const gs_crash_recorder *recorder, const uint8_t *input,
                                           size_t input_size) {
    gs_crash_record_header *header = recorder->in_flight_record;
    if (!header)
        return;
    header->status = GS_STEP_OK;
    if (!input || input_size > MAX_IN_FLIGHT_INPUT_BYTES)
        return;
    memcpy((char *)(header + 1) + sizeof in_flight_text, input, input_size);
    header->input_size = input_size;
    atomic_signal_fence(memory_order_seq_cst);
    header->status = GS_STEP_ASSUMED_TIMEOUT;
}

void gs_crash_recorder_remove_in_flight_record(gs_crash_recorder *recorder) {
    if (!recorder->in_flight_record)
        return;
    gs_path path = get_process_file_path(recorder, GS_IN_FLIGHT_RECORD_PREFIX);
    unlink(path.text);
    munmap(recorder->in_flight_record, IN_FLIGHT_RECORD_BYTES);
    recorder->in_flight_record = nullptr;
}
