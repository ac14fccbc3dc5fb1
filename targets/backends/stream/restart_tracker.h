/* Follows the outages of a server that another program starts, such as a supervisor.
 *
 * A server that terminates closes its connections, as one does in response to an input. So an unexpected
 * close is an output only if the word gives it twice in succession. During an *outage* connections are
 * refused, or are closed before any response, as by a proxy. An outage is a finding. */
#ifndef GS_TARGETS_BACKENDS_STREAM_RESTART_TRACKER_H
#define GS_TARGETS_BACKENDS_STREAM_RESTART_TRACKER_H

#include "targets/backends/stream/crash_tracker.h"

#define GS_SERVER_DOWN_LABEL "server_down"

typedef struct gs_restart_tracker {
    char *address;
    bool has_served;        /* the server has processed an input */
    gs_word last_word;      /* the inputs of the last session before an outage, up to the close */
    gint64 outage_start_us; /* 0 unless there is an outage */

    /* Private. */
    gs_crash_tracker *crashes;
    gint64 timeout_us;
    gs_map responsive_inputs; /* word hashes of single inputs that have had a response */
    gs_map closing_words;     /* word hashes */
    uint64_t last_hash;       /* of last_word */
    uint64_t close_hash;      /* of the last word that closed the connection; or 0 */
    uint64_t outage_hash;     /* last_hash at the previous outage */
    bool is_outage_recorded;
} gs_restart_tracker;

/* Notes that the server at `address` has accepted a connection, for every instance in this process. A refused
 * connection then means a restart, and not a wrong address. */
void gs_mark_server_reached(const char *address);

void gs_restart_tracker_init(gs_restart_tracker *tracker, gs_crash_tracker *crashes, const char *address,
                             gint64 step_timeout_us);
void gs_restart_tracker_free(gs_restart_tracker *tracker);

/* For an attempt to start a session that has failed, with the errno value of connect or else 0. Pauses, and
 * returns true if another attempt should follow. */
bool gs_restart_tracker_wait(gs_restart_tracker *tracker, int connect_error);
/* For a server that has not returned: sets the target's error. Returns false if it was never reached. */
bool gs_restart_tracker_report_outage(gs_restart_tracker *tracker, int connect_error);
/* Records the last step of `word`. Returns false if that step has closed the connection, and the word must
 * run again to show that no restart caused that. */
bool gs_restart_tracker_record_step(gs_restart_tracker *tracker, const gs_word *word, uint64_t word_hash,
                                    bool has_response, bool is_closed);

#endif
