/* A first harness: a turnstile that takes two coins a passage.
 *
 *     greystate run turnstile.c coin coin push
 *     greystate learn turnstile.c -o turnstile-run
 *
 * A harness names its inputs and takes one step at a time. That is all that greystate needs. */
#include <greystate/harness.h>

/* The alphabet. These inputs are abstract: they are names, and carry no bytes. */
enum { COIN, PUSH, REFUND };
const gs_input gs_inputs[] = {{.name = "coin"}, {.name = "push"}, {.name = "refund"}, {0}};

enum { FARE = 2 };

/* The state is in ordinary variables. No code resets them: greystate saves and restores the program's memory
 * itself. */
static int credit;
static int is_unlocked;

/* One step. What it passes to gs_output labels a transition of the model. */
void gs_step(unsigned input, const uint8_t *data, size_t size) {
    (void)data, (void)size;
    if (input == COIN && credit < FARE) {
        is_unlocked |= ++credit == FARE;
        gs_output(credit == FARE ? "green" : "clink");
    } else if (input == COIN) {
        gs_output("returned");
    } else if (input == REFUND) {
        /* The bug: the credit is refunded, but the gate stays unlocked. */
        gs_output(credit ? "returned" : "nothing");
        credit = 0;
    } else if (is_unlocked) {
        /* gs_error reports a violated invariant. greystate finds a short input sequence that reaches it. */
        if (credit < FARE)
            gs_error("free_ride");
        credit = is_unlocked = 0;
        gs_output("turn");
    } else {
        gs_output("blocked");
    }
}
