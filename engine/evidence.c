#include "engine/evidence.h"

#include "base/hash.h"
#include "model/digest.h"

static uint64_t hash_text(uint64_t hash, const char *text) {
    return gs_hash_bytes(hash, text, text ? strlen(text) : 0);
}

uint64_t gs_compute_subject_digest(const gs_subject *subject) {
    uint64_t digest = gs_mealy_compute_digest(subject->minimal_model);
    for (gs_symbol input = 0; input < gs_names_get_count(subject->inputs); input++)
        digest = hash_text(digest, gs_names_get(subject->inputs, input));
    digest = hash_text(hash_text(digest, subject->target_identity), subject->reset_mode);
    return gs_hash_bytes(digest, &subject->timeout_s, sizeof subject->timeout_s) | 1;
}

gs_verdict gs_decide_verdict(gs_evidence evidence, uint64_t subject_digest) {
    if (evidence.subject_digest == 0 || evidence.subject_digest != subject_digest)
        return GS_VERDICT_INCOMPLETE;
    if (evidence.is_enumerated && evidence.assumptions == 0)
        return GS_VERDICT_EXHAUSTIVE;
    return evidence.extra_state_count >= 1 ? GS_VERDICT_TESTED : GS_VERDICT_INCOMPLETE;
}

const char *gs_verdict_get_name(gs_verdict verdict) {
    static const char *const names[] = {[GS_VERDICT_INCOMPLETE] = "incomplete",
                                        [GS_VERDICT_TESTED] = "tested",
                                        [GS_VERDICT_EXHAUSTIVE] = "exhaustive",
                                        [GS_VERDICT_DIFFERS] = "differs"};
    return names[verdict];
}

const char *gs_describe_assumption(unsigned bit_index, const char **name) {
    /* In the order of gs_assumption. */
    static const char *const assumptions[][2] = {
        {"timeout", "A step that does not return within --timeout never returns."},
        {"response_end", "A response is complete once the target has been silent for --timeout."},
        {"vote", "Where runs of one word disagree, the most frequent output is the target's."},
        {"rare_failure", "A finding that the model lacks, because it is rare or comes between two words, is "
                         "no output of its inputs."},
    };
    if (bit_index >= G_N_ELEMENTS(assumptions))
        return nullptr;
    *name = assumptions[bit_index][0];
    return assumptions[bit_index][1];
}
