/* Replaying a corpus: its findings, its coverage, and its mismatches with a model or with logged outputs. */
#ifndef GS_CORPUS_TOOLS_REPLAY_H
#define GS_CORPUS_TOOLS_REPLAY_H

#include "corpus_tools/observer.h"
#include "corpus_tools/stream.h"
#include "targets/build/symbolizer.h"

/* Returns the report that docs/corpus.md describes. If the replay fails or is cancelled, sets fault, and the
 * report covers the entries so far. Also sets fault, after a complete replay, if a file that is not from a
 * fuzzer has an unknown token. symbolizer is NULL unless the target is built. */
json_t *gs_corpus_replay(gs_corpus_stream *stream, gs_observer *observer, gs_symbolizer *symbolizer,
                         gs_fault *fault);

#endif
