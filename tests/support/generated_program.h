/* Seeded harnesses whose machine is known.
 *
 * A program is a transition table and a saturating counter. A *site* is a function that ends the word with a
 * finding. A *trigger* is a mutant of the program's message that starts with a lower-case letter: it reaches
 * a site in one state, and acts as the declared message in the others. */
#ifndef GS_TESTS_SUPPORT_GENERATED_PROGRAM_H
#define GS_TESTS_SUPPORT_GENERATED_PROGRAM_H

#include "tests/support/reference_machine.h"
#include "tests/support/site_recorder.h"

#include <stdint.h>

enum {
    GS_PROGRAM_MAX_STATES = 6,
    GS_PROGRAM_MAX_INPUTS = 4,
    GS_NO_SITE = 0,
    GS_SITE_LINE_BASE = 9000, /* site N is on this line plus N */
};

typedef enum gs_site_kind {
    GS_SITE_ERROR,
    GS_SITE_SEGFAULT,
    GS_SITE_ABORT,
    GS_SITE_EXIT,
    /* The rest are hangs, which gs_record_site does not record. */
    GS_SITE_SHARED_LOOP, /* the loop of the slow step, without its bound */
    GS_SITE_OWN_LOOP,
    GS_SITE_BLOCKING_CALL,
} gs_site_kind;

typedef enum gs_program_reset { GS_PROGRAM_SNAPSHOT, GS_PROGRAM_GS_RESET, GS_PROGRAM_FORK } gs_program_reset;

typedef enum gs_counter_storage {
    GS_COUNTER_IN_GLOBAL,
    GS_COUNTER_IN_ERRNO,
    GS_COUNTER_IN_LIBC,
    GS_COUNTER_NOT_RESET, /* in a global that gs_reset omits */
} gs_counter_storage;

typedef struct gs_program_transition {
    unsigned next_state, output, site;
    bool is_slow;
} gs_program_transition;

typedef struct gs_program {
    gs_program_reset reset;
    unsigned state_count, input_count; /* the last state is unreachable */
    gs_program_transition transitions[GS_PROGRAM_MAX_STATES][GS_PROGRAM_MAX_INPUTS];
    unsigned site_count; /* including GS_NO_SITE */
    gs_site_kind site_kinds[GS_MAX_SITES];

    /* Input 0 increments the counter. At counter_limit, unless that is 0, the last input in counter_state
     * reaches counter_site, or else has another output. */
    gs_counter_storage counter_storage;
    unsigned counter_limit, counter_state, counter_site;

    /* Input 1 carries a message, unless trigger_site is GS_NO_SITE. */
    unsigned trigger_state, trigger_site;
} gs_program;

/* The concrete state. It is initially zero. */
typedef struct gs_program_state {
    unsigned state, counter;
    unsigned site; /* that ended the word */
} gs_program_state;

/* Consecutive seeds have different reset modes. */
gs_program gs_program_generate(uint64_t seed);
/* Returns the harness, which runs only with the site recorder. The caller frees it with g_free. */
char *gs_program_format_source(const gs_program *program);

/* Returns the interned label of a site's finding. */
const char *gs_program_get_site_label(const gs_program *program, unsigned site);
/* The specification of gs_step. input_name is as greystate prints it: a declared name, or NAME:BYTES. Returns
 * the interned output. */
const char *gs_program_run_step(const gs_program *program, gs_program_state *state, const char *input_name);
/* Returns the true machine over the inputs of `model`, or over the declared inputs if that is NULL. The
 * caller frees it with g_free. */
gs_reference_machine *gs_program_build_machine(const gs_program *program, const gs_reference_machine *model);
/* Can the input input_name or a mutant of it give the interned `output`? NULL stands for any input. */
bool gs_program_can_output(const gs_program *program, const char *input_name, const char *output);

#endif
