/* Testing a data structure against a reference model: an editor's undo history on the heap.
 *
 *     greystate learn undo.c -o undo-run
 *
 * It shows gs_init and gs_reset, outputs that keep a model small, and gs_hint. */
#include <greystate/harness.h>

#include <stdbool.h>
#include <stdlib.h>

/* The code under test. It tracks whether the document has unsaved changes, and discards the oldest edit once
 * it holds DEPTH of them. */

enum { DEPTH = 6 };

typedef struct history {
    int position, length; /* edits that can be undone, and those plus the ones that can be redone */
    int saved_position;   /* the position at the last save; -1 if it is unreachable */
} history;

static void history_edit(history *h) {
    if (h->saved_position > h->position)
        h->saved_position = -1;
    if (h->position < DEPTH)
        h->position++;
    else if (h->saved_position > 0) /* The bug: a saved_position of 0 should become -1 here. */
        h->saved_position--;
    h->length = h->position;
}

static bool history_move(history *h, int delta) {
    if (h->position + delta < 0 || h->position + delta > h->length)
        return false;
    h->position += delta;
    return true;
}

static bool is_modified(const history *h) {
    return h->position != h->saved_position;
}

/* The harness. */

enum { EDIT, UNDO, REDO, SAVE };
const gs_input gs_inputs[] = {{.name = "edit"}, {.name = "undo"}, {.name = "redo"}, {.name = "save"}, {0}};

static history *document;

/* The reference model: it flags the one version that is on disk, and is simple enough to trust. */
static bool is_on_disk[DEPTH + 1];

/* Runs once, so slow initialisation belongs here. Snapshots include the heap as well as the variables. */
void gs_init(void) {
    document = malloc(sizeof *document);
    if (!document)
        abort();
}

static void mark_saved(void) {
    document->saved_position = document->position;
    for (int i = 0; i <= DEPTH; i++)
        is_on_disk[i] = i == document->position;
}

/* Enters the initial state. A target with state outside the snapshot, in a shared library for example, is
 * reset by this function alone, so it should reset all state. */
void gs_reset(void) {
    *document = (history){0};
    mark_saved();
}

static void apply_edit(void) {
    if (document->position == DEPTH)
        for (int i = 0; i < DEPTH; i++)
            is_on_disk[i] = is_on_disk[i + 1];
    history_edit(document);
    for (int i = document->position; i <= DEPTH; i++)
        is_on_disk[i] = false;
}

void gs_step(unsigned input, const uint8_t *data, size_t size) {
    (void)data, (void)size;
    if (input == EDIT)
        apply_edit();
    else if (input == SAVE)
        mark_saved();
    else if (!history_move(document, input == UNDO ? -1 : 1))
        gs_output("beep");

    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): history_move keeps position in range */
    if (!is_modified(document) && !is_on_disk[document->position])
        gs_error("unsaved_work_looks_saved");

    /* Output what a user would see, and no serial numbers or addresses: each would be a state of its own.
     * Several outputs of one step are joined, as in "beep+clean". */
    gs_output(is_modified(document) ? "modified" : "clean");

    /* A hint names a value that is worth driving to its extremes. greystate watches memory by itself, so
     * hints matter most for values that are computed and never stored, like this one. */
    gs_hint(0, document->position - document->saved_position);
}
