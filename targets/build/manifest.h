/* The manifest and file names of a `greystate build` directory. Reading the manifest runs no target code. */
#ifndef GS_TARGETS_BUILD_MANIFEST_H
#define GS_TARGETS_BUILD_MANIFEST_H

#include "targets/alphabet.h"
#include "targets/host/host.h"
#include "targets/host/objects.h"

#include <jansson.h>

#define GS_MANIFEST_FILE "target.json"
#define GS_FAST_OBJECT "target.so"          /* traces stores */
#define GS_COMPARISON_OBJECT "comparing.so" /* traces loads and comparisons; only with snapshots */
#define GS_SANITIZED_RUNNER "runner"        /* linked with the sanitizers; only with --sanitize */
#define GS_SANITIZER_FLAGS "-fsanitize=address,undefined"
/* For an executable that loads a sanitized target. ASan looks up __cxa_throw only as the process starts. */
#define GS_SANITIZER_LINK_FLAGS                                                                              \
    GS_SANITIZER_FLAGS, "-fsanitize-link-c++-runtime", "-Wl,--no-as-needed", "-lstdc++"

typedef struct gs_manifest {
    gs_alphabet *alphabet;
    gs_reset_mode reset_mode;
    char *reset_reason;           /* one sentence */
    char *identity_hash;          /* of the target's sources and flags */
    char *format_1_identity_hash; /* the value that a journal of format 1 holds for the same sources and flags
                                   */
    bool has_sanitizer_build;
    gs_names *error_labels; /* finding labels that occur in the sources, reachable or not */
    gs_names
        *uninstrumented_objects; /* file names of the linked objects and libraries that have no coverage */
} gs_manifest;

gs_manifest *gs_manifest_create(void);
gs_manifest *gs_manifest_read(const char *directory, gs_fault *fault);
bool gs_manifest_write(const gs_manifest *manifest, const char *directory, gs_fault *fault);
void gs_manifest_destroy(gs_manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_manifest, gs_manifest_destroy)

/* Returns true if any input has a payload, which a fuzzer may mutate. */
bool gs_manifest_has_messages(const gs_manifest *manifest);
/* Returns the printable names of uninstrumented_objects, separated by commas, or NULL if there are none. Free
 * the result with g_free. */
char *gs_manifest_format_uninstrumented_objects(const gs_manifest *manifest);
/* Returns a new JSON array of strings. */
json_t *gs_manifest_serialize_names(const gs_names *names);
/* Returns "snapshot", "gs_reset" or "fork". */
const char *gs_reset_mode_get_name(gs_reset_mode mode);

#endif
