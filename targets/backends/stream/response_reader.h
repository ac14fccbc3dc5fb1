/* Determines which bytes from a channel form the response to a request.
 *
 * The end of a response is *observed* if the process tree can write nothing more without input, or if the
 * connection is closed. Otherwise it is *inferred*, from a timeout or from earlier responses of its class. A
 * deterministic system gives one response to one word, so an end that was found for a word is reused when
 * that word gives the same response again. */
#ifndef GS_TARGETS_BACKENDS_STREAM_RESPONSE_READER_H
#define GS_TARGETS_BACKENDS_STREAM_RESPONSE_READER_H

#include "targets/backends/stream/greeting_tracker.h"
#include "targets/backends/stream/response_boundary_cache.h"

typedef enum gs_response_end {
    GS_END_NONE,      /* not reached yet */
    GS_END_OBSERVED,  /* the process tree waits for input */
    GS_END_TIMEOUT,   /* no data arrived for a timeout */
    GS_END_PREDICTED, /* such a response has always been complete */
    GS_END_CLOSED,    /* the connection is closed, and the server is idle */
    GS_END_FAILURE,   /* see channel->failures */
    GS_END_HANG,
    GS_END_BUFFERED,  /* the system may be buffering its output; in a new session it will not */
    GS_END_ABANDONED, /* the target is stopped */
} gs_response_end;

typedef enum gs_wait_mode {
    GS_WAIT_SHORT,    /* an end may be predicted */
    GS_WAIT_FULL,     /* each end is observed or timed out, now or earlier for the same word */
    GS_WAIT_EXTENDED, /* likewise, with the timeouts from gs_response_reader_extend_timeouts */
} gs_wait_mode;

/* Request ids. A declared input has the id GS_REQUEST_FIRST_INPUT + its symbol. */
enum { GS_REQUEST_BANNER, GS_REQUEST_RESET, GS_REQUEST_DISCONNECT, GS_REQUEST_FIRST_INPUT };

typedef struct gs_request_timing {
    gint64 response_timeout_us;     /* set once a response has been delayed; else 0 */
    gint64 continuation_timeout_us; /* likewise for a later part of a response */
    bool has_long_wait_expired;     /* a long wait has ended without a response */
    bool has_been_empty;
} gs_request_timing;

/* What the responses since the start of a word say about delays. Start from {}. */
typedef struct gs_word_timing {
    gint64 inferred_since_us;   /* start of the first wait with an inferred end; or 0 */
    gint64 unanswered_since_us; /* start of the first wait that expired without data; or 0 */
    size_t received_size;       /* of all responses, in bytes */
    gint64 max_delay_us;        /* of any data that was noticeably late; or 0 */
    bool has_unread_data;       /* at the disconnect */
} gs_word_timing;

typedef struct gs_response_reader {
    gs_channel *channel;
    gs_response_boundary_cache boundaries;
    gs_greeting_tracker greetings;
    gs_wait_mode mode;
    gs_word_timing word_timing; /* the owner clears it for each word */
    bool is_banner_verified;    /* the banner depends on no word, so one extended wait suffices */

    /* Private. */
    GS_VECTOR(gs_request_timing) timings; /* by request id */
    gs_map end_by_word;                   /* by word hash: part of a class hash, and a gs_response_end */
    gint64 extended_response_timeout_us, extended_continuation_timeout_us;
    /* What the process tree does while it has no request to serve. */
    unsigned idle_timer_count;
    bool sleeps_after_banner, has_background_sleeper, has_background_load;
} gs_response_reader;

/* The caller first sets reader->boundaries.format. */
void gs_response_reader_init(gs_response_reader *reader, gs_channel *channel, uint32_t input_count);
void gs_response_reader_free(gs_response_reader *reader);

/* Collects a response in channel->response. word_hash identifies the requests since the reset, including this
 * one. For GS_REQUEST_DISCONNECT, waits until the server is idle. */
gs_response_end gs_response_reader_receive(gs_response_reader *reader, uint32_t request_id,
                                           uint64_t word_hash);
/* Returns the time for which the system may be busy with a request. */
gint64 gs_response_reader_get_hang_timeout_us(const gs_response_reader *reader, uint32_t request_id);
/* Sets the timeouts of GS_WAIT_EXTENDED, so that they cover the delays that word_timing allows for. */
void gs_response_reader_extend_timeouts(gs_response_reader *reader);

#endif
