/* Identifies a target across runs, without executing it. */
#ifndef GS_TARGETS_IDENTITY_H
#define GS_TARGETS_IDENTITY_H

#include "targets/build/manifest.h"
#include "targets/spec.h"

typedef struct gs_identity {
    char *digest;          /* changes with every detectable change of the target */
    char *code_digest;     /* the same, without --inputs */
    char *format_1_digest; /* the value that a journal of format 1 holds for this target */
    gs_manifest *manifest; /* of a built target */
} gs_identity;

/* A built target is identified by its sources, flags and libraries, and a model by its file. A program or
 * server is identified by its options, its inputs, and the code that its command runs. */
bool gs_identity_compute(const gs_target_spec *spec, gs_identity *identity, gs_fault *fault);
void gs_identity_clear(gs_identity *identity);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gs_identity, gs_identity_clear)

#endif
