/* The format of the files in GS_CRASH_RECORD_DIRECTORY, which drivers write and the crash reader reads.
 * Depends only on libc.
 *
 * A record is a header in native byte order, then the label, the report and the input. A file whose name
 * starts with a dot is incomplete. */
#ifndef GS_PLUGIN_SHARED_MODEL_CRASH_RECORD_H
#define GS_PLUGIN_SHARED_MODEL_CRASH_RECORD_H

#include <stdint.h>

/* The name of a record that holds the running input of a process, which keeps an exclusive flock on it. Its
 * status is GS_STEP_OK between two inputs, and otherwise GS_STEP_ASSUMED_TIMEOUT: without the lock, either
 * the target has terminated the process, or the user has. */
#define GS_IN_FLIGHT_RECORD_PREFIX "running-"

constexpr uint64_t GS_CRASH_RECORD_MAGIC = 0x3148534152435347; /* "GSCRASH1" in little-endian order */

typedef struct gs_crash_record_header {
    uint64_t magic;
    uint64_t location;
    uint32_t status;                  /* a gs_step_status */
    uint32_t variant;                 /* a gs_build_variant */
    uint32_t label_size, report_size; /* each includes a final NUL byte */
    uint64_t input_size;
    uint64_t executed_size; /* of the input, up to the end of the step that failed */
} gs_crash_record_header;

#endif
