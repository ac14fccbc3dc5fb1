/* Model files. Every parsed model must round-trip, and gs_dot_graph_scan must agree with cgraph. */
#include "model/compare.h"
#include "model/digest.h"
#include "model/formats/formats.h"

#include <stdlib.h>

static void assert_equivalent(const gs_mealy *machine, const GString *text) {
    gs_fault fault = {};
    g_autoptr(gs_mealy) parsed = gs_mealy_parse_partial(text->str, text->len, "copy", &fault);
    g_autoptr(gs_mealy) copy =
        parsed ? gs_mealy_translate(parsed, machine->input_names, machine->output_names, &fault) : nullptr;
    if (!copy || copy->kind != machine->kind ||
        gs_mealy_compute_digest(copy) != gs_mealy_compute_digest(machine))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gs_fault fault = {};
    g_autoptr(gs_mealy) machine = gs_mealy_parse_partial((const char *)data, size, "model", &fault);
    if (!machine)
        return 0;
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    if (g_str_has_prefix(text->str, "digraph g {\n"))
        assert_equivalent(machine, g_string_prepend_c(text, ' ')); /* forces the cgraph parser */
    gs_mealy_write_json(machine, g_string_truncate(text, 0));
    assert_equivalent(machine, text);
    gs_mealy_write_dot(machine, g_string_truncate(text, 0));
    assert_equivalent(machine, text);
    return 0;
}
