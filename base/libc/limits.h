/* The documented limits. Input that exceeds one is rejected immediately. Depends only on libc. */
#ifndef GS_BASE_LIBC_LIMITS_H
#define GS_BASE_LIBC_LIMITS_H

enum {
    GS_MAX_INPUT_COUNT = 1 << 20,              /* inputs in an alphabet */
    GS_MAX_WORD_LENGTH = 1 << 24,              /* symbols in a word */
    GS_MAX_OUTPUT_BYTES = 1 << 16,             /* bytes in the output of one step */
    GS_MAX_MESSAGE_BYTES = 1 << 20,            /* bytes in one input's message */
    GS_MAX_TRANSITION_COUNT = 1 << 30,         /* states times inputs in a model */
    GS_MAX_MISSING_TRANSITION_COUNT = 1 << 24, /* in a partial DOT model */
};

#endif
