/* The builds of a target, and the shared objects that fuzzers load from its directory. Depends only on libc.
 */
#ifndef GS_TARGETS_HOST_OBJECTS_H
#define GS_TARGETS_HOST_OBJECTS_H

/* The values are stored in the journal. */
typedef enum gs_build_variant {
    GS_VARIANT_FAST,
    GS_VARIANT_COVERAGE,
    GS_VARIANT_SANITIZED,
    GS_VARIANT_COMPARISON
} gs_build_variant;

#define GS_COVERAGE_OBJECT "coverage.so"   /* 8-bit edge counters and their PC table */
#define GS_SANITIZED_OBJECT "sanitized.so" /* edge counters, ASan and UBSan; only with --sanitize */

#endif
