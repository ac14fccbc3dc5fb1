/* What a harness defines, and what it may call. One harness serves the learner, both fuzzers and replay. */
#ifndef GREYSTATE_HARNESS_H
#define GREYSTATE_HARNESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gs_input {
    const char *name;
    const void *data; /* NULL for an abstract input, whose message the harness makes itself */
    size_t size;
} gs_input;

/* An input that carries the bytes of a string literal, which a fuzzer may mutate. */
#define GS_MESSAGE(name_, literal) {.name = (name_), .data = "" literal, .size = sizeof(literal) - 1}

/* Defined by the harness. */

/* The alphabet, ended by {0}. */
extern const gs_input gs_inputs[];
/* Optional: runs once, before anything else. */
void gs_init(void);
/* Optional: enters the initial state. */
void gs_reset(void);
/* Takes one input, an index into gs_inputs. data is NULL for an abstract input, and is valid until the step
 * ends. */
void gs_step(unsigned input, const uint8_t *data, size_t size);

/* Called by the harness. */

/* The step's output. Several in one step are joined by '+'. */
void gs_output(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Ends the run with a finding. */
void gs_error(const char *format, ...) __attribute__((__noreturn__, format(printf, 1, 2)));
/* Names a value that is worth driving to its extremes. Slots are taken modulo GS_HINT_SLOTS. */
void gs_hint(unsigned slot, int64_t value);

enum { GS_HINT_SLOTS = 32 };

#ifdef __cplusplus
}
#endif

#endif
