/* Decides how long to wait for a greeting whose end cannot be observed.
 *
 * Only time distinguishes a late greeting from none. So a greeting is awaited while it is shorter than an
 * earlier one, and a *probe*, which is a session with a long wait and no input, runs only on evidence that a
 * response contained a greeting. */
#ifndef GS_TARGETS_BACKENDS_STREAM_GREETING_TRACKER_H
#define GS_TARGETS_BACKENDS_STREAM_GREETING_TRACKER_H

#include "targets/backends/stream/channel.h"

/* The first response of a session, which is the one that a late greeting delays. */
typedef struct gs_first_response {
    gint64 delay_us;   /* from its input to its first byte; 0 if there is no response yet */
    gint64 arrival_us; /* from the start of the session to its first byte */
    bool is_overdue;   /* an input before it has timed out */
    bool is_blocked;   /* the system had not read that input */
} gs_first_response;

typedef struct gs_greeting_tracker {
    gs_first_response first_response; /* of the current session */
    bool is_end_inferred;             /* of the current session's greeting */

    /* Private. */
    const gs_channel *channel;
    bool is_binary;
    GString *longest_greeting, *greeting;
    gint64 start_us;     /* of the current session */
    gint64 max_delay_us; /* from the start of a session to the end of its greeting */
    gint64 probe_duration_us, next_probe_duration_us; /* for the current and the next session; or 0 */
    gint64 max_probe_duration_us;
    gint64 response_delay_us; /* of a first response that was late even after a longer wait */
    bool has_grown;           /* longest_greeting, in the current session */
    bool has_response;        /* in any session */
    bool is_variable;         /* a shorter greeting has proved complete */
} gs_greeting_tracker;

void gs_greeting_tracker_init(gs_greeting_tracker *tracker, const gs_channel *channel, bool is_binary);
void gs_greeting_tracker_free(gs_greeting_tracker *tracker);

/* Times are from g_get_monotonic_time. The time of data is 0 if there is none. */

void gs_greeting_tracker_begin_session(gs_greeting_tracker *tracker, gint64 start_us);
/* Returns true if the channel has received less than the longest greeting. */
bool gs_greeting_tracker_is_partial(gs_greeting_tracker *tracker);
/* Returns the time before which silence does not end the greeting that the channel is receiving. */
gint64 gs_greeting_tracker_get_deadline_us(gs_greeting_tracker *tracker, gint64 last_data_us);
/* Records the greeting received so far. Returns true if it is the longest, and its last part was late. */
bool gs_greeting_tracker_record_greeting(gs_greeting_tracker *tracker, gint64 last_data_us);
/* Records the response to an input that was sent at request_us. */
void gs_greeting_tracker_record_response(gs_greeting_tracker *tracker, gint64 request_us,
                                         gint64 first_data_us);

/* Returns true if a greeting may have delayed `response`. */
bool gs_greeting_tracker_is_response_late(const gs_greeting_tracker *tracker,
                                          const gs_first_response *response);
/* For the current session, which has replayed the word that gave `original`. Returns true if the two sessions
 * call for a probe, which the next session then is. */
bool gs_greeting_tracker_plan_probe(gs_greeting_tracker *tracker, const gs_first_response *original,
                                    bool have_outputs_changed);
/* Returns true if the first response of the current session was late, and no longer wait has shown that such
 * a delay is the response's own. The next session then waits for a greeting with that delay. */
bool gs_greeting_tracker_plan_longer_wait(gs_greeting_tracker *tracker);

#endif
