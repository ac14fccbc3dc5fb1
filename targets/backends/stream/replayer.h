/* Runs a word again in a new session, until its outputs are beyond doubt. */
#ifndef GS_TARGETS_BACKENDS_STREAM_REPLAYER_H
#define GS_TARGETS_BACKENDS_STREAM_REPLAYER_H

#include "targets/backends/stream/session.h"

typedef struct gs_word_trace {
    gs_word inputs, outputs;
    size_t returned_count; /* outputs that the caller of the back end has received */
    bool has_inferred_end;
} gs_word_trace;

typedef struct gs_replayer {
    gs_session session;
    bool is_synchronized; /* the session has run exactly the owner's current word; a close clears it */
} gs_replayer;

/* Closes a session that no trace depends on. */
void gs_replayer_close_session(gs_replayer *self);
/* Returns false if that fails, which is an inconsistency of `word` if the server is shared. */
bool gs_replayer_open_session(gs_replayer *self, const gs_word *word);
/* Returns the index of the finding of the session's last step, or GS_ABSENT. */
uint32_t gs_replayer_get_failure(const gs_replayer *self);
/* For the last step of the session, which has just failed. Replays `word` until its failure has repeated
 * often enough to be an output, or a run has none. Returns the index of a finding that then did not
 * reproduce, with the length of its word in *failed_length; or GS_ABSENT. */
uint32_t gs_replayer_reproduce_failure(gs_replayer *self, const gs_word *word, gs_word *outputs,
                                       size_t *failed_length);
/* Replaces the outputs of `trace` by `outputs`, which may be fewer if the last is terminal. */
void gs_replayer_correct_outputs(gs_replayer *self, gs_word_trace *trace, const gs_word *outputs);
/* Replays `trace`, and reproduces any failure. The session stays open. */
void gs_replayer_replay_trace(gs_replayer *self, gs_word_trace *trace, gs_wait_mode mode);

#endif
