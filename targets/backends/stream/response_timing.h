/* The timeouts of a gs_response_reader, which it learns from the delays of responses. Private to the reader.
 */
#ifndef GS_TARGETS_BACKENDS_STREAM_RESPONSE_TIMING_H
#define GS_TARGETS_BACKENDS_STREAM_RESPONSE_TIMING_H

#include "targets/backends/stream/response_reader.h"

enum {
    GS_LONG_WAIT_FACTOR = 5, /* timeouts in a long wait, and until a busy system counts as hung */
    GS_MAX_WAIT_FACTOR = 40, /* upper bound of a learned timeout, in timeouts */
    GS_START_TIMEOUT_US = 30 * G_USEC_PER_SEC, /* also for a sanitizer to symbolize its report */
};

/* The state of one call of gs_response_reader_receive. */
typedef struct gs_response_wait {
    uint32_t request_id;
    uint64_t word_hash;
    uint64_t class_hash; /* of the first hashed_size bytes of the response */
    size_t hashed_size;
    gint64 start_us, now_us;
    gint64 first_data_us, last_data_us; /* 0 without data */
    gint64 max_gap_us;                  /* between two parts of the response */
    gint64 silence_deadline_us, hang_deadline_us;
    gint64 sample_interval_us;
    unsigned yield_count;
    bool is_running;  /* the process tree, at the last sample */
    bool is_recalled; /* the end is from end_by_word */
} gs_response_wait;

/* Returns the time without data after which the response counts as empty. */
gint64 gs_get_response_timeout_us(const gs_response_reader *self, uint32_t request_id);
/* Returns the time without further data after which a response ends. */
gint64 gs_get_continuation_timeout_us(const gs_response_reader *self, uint32_t request_id);
/* Records the greeting received so far. */
void gs_record_greeting(gs_response_reader *self, const gs_response_wait *wait);
/* Learns from a wait that has ended with `end`. */
void gs_record_response_timing(gs_response_reader *self, const gs_response_wait *wait, gs_response_end end);

#endif
