/* The operands of a target's comparisons, in memory that one mutator shares with the driver that runs its
 * mutants. The two take turns: the mutator requests a trace, the driver records it during the next run, and
 * the mutator reads it before its next mutant. Depends only on libc. */
#ifndef GS_PLUGIN_SHARED_MODEL_COMPARISON_LOG_H
#define GS_PLUGIN_SHARED_MODEL_COMPARISON_LOG_H

#include "base/libc/fault.h"

#include <stddef.h>
#include <stdint.h>

enum {
    GS_COMPARISON_LOG_CAPACITY = 4096, /* entries; later comparisons are dropped */
    GS_MAX_OPERAND_BYTES = 128,        /* a longer operand is truncated */
};

typedef enum gs_comparison_kind : uint8_t {
    GS_COMPARE_INTEGERS,
    GS_COMPARE_CONSTANT,  /* integers, of which the second is a constant */
    GS_COMPARE_CASE,      /* the value of a switch, and one of its cases */
    GS_COMPARE_MEMORY,    /* blocks of a fixed size */
    GS_COMPARE_STRINGS,   /* without their terminators */
    GS_COMPARE_SUBSTRING, /* a haystack and a needle */
} gs_comparison_kind;

typedef struct gs_comparison_entry {
    uint32_t site;       /* a hash of the instruction's address */
    uint16_t occurrence; /* the number of earlier entries of site in this trace */
    gs_comparison_kind kind;
    uint8_t sizes[2]; /* of the operands, in bytes */
    union {
        uint64_t integers[2]; /* zero-extended */
        uint8_t bytes[2][GS_MAX_OPERAND_BYTES];
    };
} gs_comparison_entry;

static inline bool gs_is_integer_comparison(const gs_comparison_entry *entry) {
    return entry->kind < GS_COMPARE_MEMORY;
}

/* A target can overwrite the log, so a reader must check every count and size. */
typedef struct gs_comparison_log {
    /* The trace starts with the message whose record ends at this offset of the next input, and ends with
     * that input. 0 requests no trace. The driver resets it. */
    uint32_t requested_offset;
    uint32_t entry_count;
    uint64_t seed; /* set with each request: selects the cases of a switch if not all fit */
    gs_comparison_entry entries[GS_COMPARISON_LOG_CAPACITY];
} gs_comparison_log;

/* Returns a log that is shared with forked processes, and that lasts as long as this process. If descriptor
 * is not nullptr, it receives a descriptor of the log that stays open across exec. */
gs_comparison_log *gs_comparison_log_create(int *descriptor, gs_fault *fault);
/* Maps the log of an inherited descriptor, and closes that. */
gs_comparison_log *gs_comparison_log_attach(int descriptor, gs_fault *fault);

#endif
