/* One execution of a word over a channel: the banner, the reset line, the steps and the disconnect.
 *
 * Every failure is recorded as a finding before the session returns, and so before any restart. */
#ifndef GS_TARGETS_BACKENDS_STREAM_SESSION_H
#define GS_TARGETS_BACKENDS_STREAM_SESSION_H

#include "targets/backends/stream/response_reader.h"
#include "targets/backends/stream/restart_tracker.h"

typedef struct gs_session {
    gs_target *target;
    gs_channel *channel;
    gs_response_reader reader;
    gs_crash_tracker crashes;
    gs_restart_tracker restarts; /* used if is_server_external */

    bool is_open;
    gs_word word;              /* the inputs sent; it remains after gs_session_close */
    gs_response_end end;       /* of the last request */
    uint32_t finding_index;    /* after a step with GS_END_FAILURE, and the result of gs_session_close */
    bool has_unread_data;      /* at gs_session_close */
    bool is_close_unconfirmed; /* a restart may have closed the connection, so the word must run again */

    /* Private. */
    char *reset_line;
    char *target_options; /* the options that select the target, for error messages */
    GString *message, *output_name;
    uint64_t word_hash;
    bool is_server_external; /* no instance of the target starts it */
    bool has_opened;         /* at least once */
    bool is_reset;           /* a reusable channel is open, and has received the reset line */
} gs_session;

/* Starts no process or connection. Call gs_session_free even after a failure. */
bool gs_session_init(gs_session *session, const gs_target_spec *spec, gs_target *target, gs_fault *fault);
/* Waits briefly for a crash at the last disconnect. */
void gs_session_free(gs_session *session);

/* Brings the system to its initial state, and tries again after a failure. Returns false if the target is
 * stopped, or if a shared server is unavailable. */
bool gs_session_open(gs_session *session);
/* Returns the output, with GS_TERMINAL_FLAG after a failure or a hang. It is invalid after GS_END_BUFFERED
 * and GS_END_ABANDONED. The caller attributes a failure to a word. */
gs_symbol gs_session_send_input(gs_session *session, gs_symbol input);
/* Ends the word, by a disconnect or the reset line. Returns the index of the finding that this gives, which
 * the caller attributes to a word; or GS_ABSENT. */
uint32_t gs_session_close(gs_session *session);
/* Waits until a server without a session is idle, and stops it if it hangs. Returns false if it has failed,
 * hung or exited. */
bool gs_session_check_server(gs_session *session);

/* Returns true if a response of the current word has an inferred end. */
static inline bool gs_session_has_inferred_end(const gs_session *session) {
    return session->reader.word_timing.inferred_since_us != 0;
}

/* Returns true if no input can follow. */
static inline bool gs_session_has_ended(const gs_session *session) {
    return session->end > GS_END_CLOSED;
}

#endif
