/* Evidence about a model, and the verdict that follows from it. Nothing else decides a verdict. */
#ifndef GS_ENGINE_EVIDENCE_H
#define GS_ENGINE_EVIDENCE_H

#include "targets/target.h"

/* Everything that evidence is about. If any part changes, the evidence is void. */
typedef struct gs_subject {
    const gs_mealy *minimal_model;
    const gs_names *inputs; /* the target's */
    const char *target_identity;
    double timeout_s;
    const char *reset_mode;
} gs_subject;

/* Start from {}, which proves nothing. A record is made only for a model that has passed every check before a
 * verdict, and that no observation contradicts. */
typedef struct gs_evidence {
    uint64_t subject_digest;
    /* Covered by a complete suite whose assumed timeouts were all rechecked; -1 if no suite was passed. */
    int extra_state_count;
    bool is_enumerated;   /* every reachable concrete state agrees with the model */
    unsigned assumptions; /* a set of gs_assumption, which cannot be checked */
} gs_evidence;

/* Never 0. */
uint64_t gs_compute_subject_digest(const gs_subject *subject);

/* A pure function. */
gs_verdict gs_decide_verdict(gs_evidence evidence, uint64_t subject_digest);
const char *gs_verdict_get_name(gs_verdict verdict);
/* Returns a sentence for the assumption with this bit, or NULL past the last. *name gets its key. */
const char *gs_describe_assumption(unsigned bit_index, const char **name);

#endif
