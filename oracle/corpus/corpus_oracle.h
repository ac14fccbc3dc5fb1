/* The corpus oracle: a fuzzer's inputs, or recorded traces, as tests of the hypothesis. */
#ifndef GS_ORACLE_CORPUS_CORPUS_ORACLE_H
#define GS_ORACLE_CORPUS_CORPUS_ORACLE_H

#include "oracle/chain.h"

#include <jansson.h>

extern const gs_oracle_kind gs_corpus_oracle;

/* Like gs_oracle_add_corpus, for the output path of one of greystate's fuzz drivers. path need not exist
 * yet. */
bool gs_corpus_oracle_watch_path(gs_oracle *oracle, const char *path, gs_fault *fault);
/* Returns a new JSON object for the report, or NULL if no corpus was added. It has the counts of
 * gs_corpus_counts_serialize, "not_kept" (entries that exceeded the memory limit, and so were checked against
 * one hypothesis only), "discovered" (the names of the inputs added to the alphabet) and "discovered_limit".
 */
json_t *gs_corpus_oracle_get_statistics(const gs_oracle *oracle);

#endif
