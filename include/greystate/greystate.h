/* greystate for programs that embed its oracles or its learners.
 *
 * A call that can fail takes a gs_fault, returns NULL or false, and leaves a message for the user in the
 * fault. Objects are not thread-safe. Every destroy call accepts NULL.
 *
 * The library does not recover from a failed allocation. As a rule GLib, on which it is built, then prints a
 * message to stderr and ends the process with a signal. A failure inside another library that it uses may
 * instead crash the process, fail the call or leave a result incomplete. Nothing else here prints or exits.
 */
#ifndef GREYSTATE_GREYSTATE_H
#define GREYSTATE_GREYSTATE_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef uint32_t gs_symbol; /* an input or an output, numbered from 0 */
typedef uint32_t gs_state;  /* state 0 is the initial state */

/* Neither a state nor a symbol: the result of gs_mealy_step for an argument that is out of range. */
#define GS_OUT_OF_RANGE UINT32_MAX

/* Start from {0}. The first message is kept. */
typedef struct gs_fault {
    char text[4096];
} gs_fault;

/* Start from {0}, and end with gs_word_free. */
typedef struct gs_word {
    gs_symbol *at;
    size_t count, capacity;
} gs_word;

void gs_word_free(gs_word *word);

/* Targets */

typedef struct gs_target gs_target;

/* A system that the calling program runs itself. */
typedef struct gs_custom_target {
    const char *const *inputs; /* names, ended by NULL; copied */
    void *context;
    void (*reset)(void *context);
    /* Returns the output's name, which is copied. Sets *finding if the step ends the run. */
    const char *(*step)(void *context, gs_symbol input, bool *finding);
} gs_custom_target;

/* Opens a directory from `greystate build`, or a .dot model. */
gs_target *gs_target_open(const char *path, gs_fault *fault);
gs_target *gs_target_custom(const gs_custom_target *custom, gs_fault *fault);
void gs_target_destroy(gs_target *target);

uint32_t gs_target_inputs(const gs_target *target);
/* NULL if input is out of range. */
const char *gs_target_input_name(const gs_target *target, gs_symbol input);
/* Outputs are numbered as they are first seen. NULL if output has not been seen. Names live as long as the
 * target. */
const char *gs_target_output_name(const gs_target *target, gs_symbol output);
/* A membership query: resets, runs the word and fills outputs[0..length). Fails, and runs nothing, if an
 * input is out of range. */
bool gs_target_query(gs_target *target, const gs_symbol *word, size_t length, gs_symbol *outputs,
                     gs_fault *fault);

/* Mealy machines */

typedef struct gs_mealy gs_mealy;

/* An empty machine over the target's inputs and outputs. It may outlive the target. */
gs_mealy *gs_mealy_for(gs_target *target);
/* The new state loops on every input with the output "(none)". */
gs_state gs_mealy_add_state(gs_mealy *machine);
/* If `from` or `input` is out of range, no transition changes and the machine is invalid for good. If `to` or
 * `output` is, the machine is invalid until that state is added, that output is seen, or the transition is
 * set again. Every call that takes a machine and a fault fails on an invalid machine, or one without states.
 */
void gs_mealy_set(gs_mealy *machine, gs_state from, gs_symbol input, gs_state to, gs_symbol output);
uint32_t gs_mealy_states(const gs_mealy *machine);
/* Returns the successor, and sets *output unless output is NULL. Both are GS_OUT_OF_RANGE if `from` or
 * `input` is out of range. */
gs_state gs_mealy_step(const gs_mealy *machine, gs_state from, gs_symbol input, gs_symbol *output);
/* Writes DOT, replacing the file atomically. */
bool gs_mealy_save(const gs_mealy *machine, const char *path, gs_fault *fault);
void gs_mealy_destroy(gs_mealy *machine);

/* The equivalence oracle: a chain of the oracles that `--oracles` names */

typedef struct gs_oracle gs_oracle;

/* Zero or NULL gives the default for the kind of target. */
typedef struct gs_oracle_options {
    const char *chain;    /* as --oracles */
    const char *schedule; /* as --schedule */
    unsigned horizon;     /* as --horizon */
    uint64_t seed;
} gs_oracle_options;

typedef enum gs_answer {
    GS_COUNTEREXAMPLE, /* the target and the hypothesis differ on the word's last output, and not before */
    GS_NOTHING_YET,    /* the budget ran out: ask again */
    GS_FINISHED,       /* the search has done its due; asking again searches deeper, where it can */
    GS_FAILED,         /* see the fault */
} gs_answer;

/* The target must outlive the oracle. options may be NULL. */
gs_oracle *gs_oracle_create(gs_target *target, const gs_oracle_options *options, gs_fault *fault);
/* Adds a corpus, live or finished. encoding is "fuzz", "text", "bytes" or NULL. */
bool gs_oracle_add_corpus(gs_oracle *oracle, const char *path, const char *encoding, gs_fault *fault);
/* Searches for about `budget` steps. The hypothesis comes from gs_mealy_for. It may be changed, or be another
 * machine, from one call to the next. */
gs_answer gs_oracle_find(gs_oracle *oracle, const gs_mealy *hypothesis, uint64_t budget,
                         gs_word *counterexample, gs_fault *fault);
/* How much of the search a state of the last hypothesis deserves, relative to the others. 0 if state is
 * out of range. */
double gs_oracle_energy(gs_oracle *oracle, gs_state state);
void gs_oracle_destroy(gs_oracle *oracle);

/* Learners */

typedef struct gs_learner gs_learner;

/* Builds the first hypothesis. algorithm is as --algorithm, or NULL. The target must outlive the learner. */
gs_learner *gs_learner_create(gs_target *target, const char *algorithm, gs_fault *fault);
/* Owned by the learner, and updated in place. */
const gs_mealy *gs_learner_hypothesis(const gs_learner *learner);
/* Refines the hypothesis until it agrees with the target on the word. Fails if an input is out of range. */
bool gs_learner_refine(gs_learner *learner, const gs_word *counterexample, gs_fault *fault);
void gs_learner_destroy(gs_learner *learner);

/* The engine: a whole run of `greystate learn` or `greystate test`, without fuzzers or a run directory */

typedef struct gs_result gs_result;

/* Start from {0}, which gives the defaults of the commands. */
typedef struct gs_run_options {
    const char *algorithm; /* as --algorithm */
    gs_oracle_options oracle;
    const char *const *corpora;  /* as --corpus: paths, ended by NULL */
    const char *encoding;        /* as --encoding */
    double time_limit_s;         /* as --time */
    uint64_t memory_limit_bytes; /* as --memory, for the whole process */
    /* The run ends soon after *interrupt_flag becomes 1, which a signal handler or a callback may do. */
    const volatile sig_atomic_t *interrupt_flag;
} gs_run_options;

typedef enum gs_verdict {
    GS_VERDICT_INCOMPLETE, /* nothing is proved */
    GS_VERDICT_TESTED, /* exact, unless the target has more than gs_result_get_extra_states further states */
    GS_VERDICT_EXHAUSTIVE, /* exact: every reachable concrete state agrees with the model */
    GS_VERDICT_DIFFERS,    /* of gs_test_model: see gs_result_get_counterexample */
} gs_verdict;

typedef enum gs_stop_cause {
    GS_STOPPED_BY_CONVERGENCE,
    GS_STOPPED_BY_PROOF,
    GS_STOPPED_BY_DIFFERENCE,
    GS_STOPPED_BY_REFERENCE,
    GS_STOPPED_BY_TIME,
    GS_STOPPED_BY_MEMORY,
    GS_STOPPED_BY_INTERRUPT,
    GS_STOPPED_BY_FAILURE,
} gs_stop_cause;

/* Strings live as long as the result. */
typedef struct gs_finding_info {
    const char *label;
    const char *source_location; /* may be NULL */
    const char *report;          /* of a sanitizer or an assertion; may be NULL */
    size_t input_count;
    bool is_confirmed; /* it showed again from a fresh start */
} gs_finding_info;

/* These run the target, and a custom target's callbacks, on the calling thread but on a stack of their own.
 * options may be NULL. A run that fails sets the fault and still gives a result, with GS_STOPPED_BY_FAILURE
 * and the findings so far. The result is NULL only if no run could start. It may outlive the target. */
gs_result *gs_learn_model(gs_target *target, const gs_run_options *options, gs_fault *fault);
gs_result *gs_test_model(gs_target *target, const gs_mealy *model, const gs_run_options *options,
                         gs_fault *fault);

/* A verdict is about the model's inputs, and rests on the assumptions. */
gs_verdict gs_result_get_verdict(const gs_result *result);
gs_stop_cause gs_result_get_stop_cause(const gs_result *result);
/* The extra states that a complete suite has covered, or -1. */
int gs_result_get_extra_states(const gs_result *result);
/* A sentence for each index from 0, and then NULL. */
const char *gs_result_get_assumption(const gs_result *result, size_t index);
/* Minimal, and owned by the result. NULL if the run ended before its first hypothesis. */
const gs_mealy *gs_result_get_model(const gs_result *result);
/* The target and the model differ on its last output. NULL unless the verdict is GS_VERDICT_DIFFERS. */
const gs_word *gs_result_get_counterexample(const gs_result *result);
size_t gs_result_get_finding_count(const gs_result *result);
/* The label is NULL past the last finding. */
gs_finding_info gs_result_get_finding(const gs_result *result, size_t index);
/* The name of an input of the finding's word, or NULL past its end. */
const char *gs_result_get_finding_input(const gs_result *result, size_t index, size_t step_index);
void gs_result_destroy(gs_result *result);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
