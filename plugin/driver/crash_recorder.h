/* Writes a record for each distinct finding of a driver, at the moment it occurs. A fuzzer saves only some
 * crashes, without their labels, and may be killed before it does. Depends only on libc. */
#ifndef GS_PLUGIN_DRIVER_CRASH_RECORDER_H
#define GS_PLUGIN_DRIVER_CRASH_RECORDER_H

#include "plugin/shared_model/crash_record.h"
#include "plugin/shared_model/paths.h"
#include "targets/host/objects.h"
#include "targets/host/step_status.h"

#include <stddef.h>

typedef struct gs_observed_crash {
    uint64_t key; /* nonzero, and equal for equal findings */
    gs_step_status status;
    uint64_t location;
    const char *label; /* not NUL-terminated */
    size_t label_size;
    const char *report;   /* may be nullptr */
    size_t executed_size; /* of the input, up to the end of the step that failed */
} gs_observed_crash;

/* Initialize with {}, which records nothing. */
typedef struct gs_crash_recorder {
    gs_path directory;
    gs_build_variant variant;
    struct gs_recorded_keys *recorded;        /* shared with the processes that this one forks */
    gs_crash_record_header *in_flight_record; /* may be nullptr */
} gs_crash_recorder;

/* The recorder writes only while GS_FUZZER_DIRECTORY exists in run_directory. Sets errno on failure. */
[[nodiscard]] bool gs_crash_recorder_open(gs_crash_recorder *recorder, const char *run_directory,
                                          gs_build_variant variant);
/* Makes no system call if crash is known. May be called from a signal handler. */
void gs_crash_recorder_record_crash(const gs_crash_recorder *recorder, const gs_observed_crash *crash,
                                    const uint8_t *input, size_t input_size);

/* For a process that runs the target itself, and has no parent to observe its termination: creates a mapped
 * record for the running input, which outlives the process. On failure there is no such record. */
void gs_crash_recorder_create_in_flight_record(gs_crash_recorder *recorder);
/* input is nullptr between two inputs. Does nothing without an in-flight record. */
void gs_crash_recorder_set_in_flight_input(const gs_crash_recorder *recorder, const uint8_t *input,
                                           size_t input_size);
void gs_crash_recorder_remove_in_flight_record(gs_crash_recorder *recorder);

#endif
