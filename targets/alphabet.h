/* A target's inputs.
 *
 * The *declared* inputs come first. *Extensions* follow them: each is a declared input with different bytes.
 * Both kinds are in the model. A *transient* symbol is a declared input with different bytes that is not in
 * the model, such as a fuzzer's mutant. It has GS_TRANSIENT_FLAG set, and only a target accepts it. */
#ifndef GS_TARGETS_ALPHABET_H
#define GS_TARGETS_ALPHABET_H

#include "base/libc/fault.h"
#include "model/names.h"

#define GS_TRANSIENT_FLAG (1U << 30)

typedef struct gs_message {
    uint32_t declared_input; /* the declared input that it is a variant of */
    uint8_t *data;           /* NULL for an abstract input */
    size_t size;
} gs_message;

typedef struct gs_alphabet {
    gs_names *names; /* of the declared inputs and extensions */
    uint32_t declared_count;
    GS_VECTOR(gs_message) messages, transients;
    size_t pinned_transient_count;
    size_t max_concrete_name_length; /* over the declared inputs that have bytes; 0 if there are none */
} gs_alphabet;

gs_alphabet *gs_alphabet_create(void);
void gs_alphabet_destroy(gs_alphabet *alphabet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_alphabet, gs_alphabet_destroy)

/* Copies `name` and `data`. Fails on an empty or duplicate name, or above GS_MAX_INPUT_COUNT or
 * GS_MAX_MESSAGE_BYTES. */
bool gs_alphabet_declare_input(gs_alphabet *alphabet, const char *name, const void *data, size_t size,
                               gs_fault *fault);
/* Returns the declared input or extension with these bytes, or else a new transient symbol. */
gs_symbol gs_alphabet_intern_message(gs_alphabet *alphabet, uint32_t declared_input, const void *data,
                                     size_t size);
/* Adds the message of `transient_symbol` to the model's inputs, and returns its symbol there. */
gs_symbol gs_alphabet_add_extension(gs_alphabet *alphabet, gs_symbol transient_symbol);
/* Converts a word over `source`, which has the same declared inputs. May create transient symbols. */
void gs_alphabet_translate_word(gs_alphabet *alphabet, const gs_alphabet *source, const gs_word *word,
                                gs_word *result);
/* Makes all current transient symbols permanently valid. Findings need this for their words. */
void gs_alphabet_pin_transients(gs_alphabet *alphabet);
/* Frees the transient symbols that are not pinned. */
void gs_alphabet_clear_transients(gs_alphabet *alphabet);
/* Frees the unpinned transient symbols created since transients.count was `transient_count`. */
void gs_alphabet_truncate_transients(gs_alphabet *alphabet, size_t transient_count);

/* Returns the name of `input`; free with g_free. Extensions and transient symbols have the form NAME:BYTES,
 * with C escapes and no white space. */
char *gs_alphabet_format_input(const gs_alphabet *alphabet, gs_symbol input);
/* The inverse of gs_alphabet_format_input; may create a transient symbol. Returns GS_ABSENT for an unknown
 * name. */
gs_symbol gs_alphabet_parse_input(gs_alphabet *alphabet, const char *text);
/* Adds an extension for each entry of `names`, such as a stored model's, that has the form NAME:BYTES. */
void gs_alphabet_import_extensions(gs_alphabet *alphabet, const gs_names *names);
/* Returns `word` as arguments of `greystate run`, shell-quoted where needed. Free with g_free. */
char *gs_alphabet_quote_word(const gs_alphabet *alphabet, const gs_symbol *word, size_t length);

static inline const gs_message *gs_alphabet_get_message(const gs_alphabet *alphabet, gs_symbol input) {
    return input & GS_TRANSIENT_FLAG ? &alphabet->transients.at[input & ~GS_TRANSIENT_FLAG]
                                     : &alphabet->messages.at[input];
}

#endif
