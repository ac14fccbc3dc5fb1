/* Input-to-state replacement: where one operand of a comparison occurs in a message, the other operand is
 * written there in the same encoding. Depends only on libc. */
#ifndef GS_PLUGIN_MUTATOR_OPERAND_REPLACEMENT_H
#define GS_PLUGIN_MUTATOR_OPERAND_REPLACEMENT_H

#include "base/libc/random.h"
#include "plugin/shared_model/comparison_log.h"

enum { GS_MAX_TRACED_MESSAGE_BYTES = 1 << 16, GS_MAX_NUMERAL_COUNT = 256 };

/* Replaces removed_size bytes of a message, from offset on, with inserted[0..inserted_size). */
typedef struct gs_message_edit {
    size_t offset, removed_size;
    const uint8_t *inserted;
    size_t inserted_size;
    /* The observed operand occurs too often to try every offset. This edit randomizes occurrences, so that
     * the same comparison should be tried again with the edited message. */
    bool is_colorization;
} gs_message_edit;

/* A number that a message has as text. */
typedef struct gs_numeral {
    size_t offset, size;
    uint64_t value;
    unsigned base;
} gs_numeral;

typedef struct gs_operand_replacer {
    gs_random *random;
    /* edit is inside the message, and edit.inserted is valid only during the call. */
    void (*on_edit)(void *context, gs_message_edit edit);
    void *context;

    /* Set by gs_operand_replacer_set_message. */
    const uint8_t *message;
    size_t size, body_size;
    gs_numeral numerals[GS_MAX_NUMERAL_COUNT];
    size_t numeral_count;
    /* The message in lower case, which is searched because a target may convert case before it compares. */
    uint8_t folded_message[GS_MAX_TRACED_MESSAGE_BYTES];
} gs_operand_replacer;

/* message is borrowed, and size is at most GS_MAX_TRACED_MESSAGE_BYTES. */
void gs_operand_replacer_set_message(gs_operand_replacer *replacer, const uint8_t *message, size_t size);

/* Calls on_edit for each edit that may give the operand of entry at observed_index, 0 or 1, the value of the
 * other operand, or for integers a value next to that. The same edit may be reported more than once.
 */
void gs_operand_replacer_generate_edits(const gs_operand_replacer *replacer, const gs_comparison_entry *entry,
                                        unsigned observed_index);

#endif
