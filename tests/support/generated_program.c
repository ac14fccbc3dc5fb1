#include "tests/support/generated_program.h"

#include "base/libc/random.h"
#include "tests/support/check.h"

#include <glib.h>

enum {
    OUTPUT_COUNT = 3,
    MAX_COUNTER_LIMIT = 12,
    SLOW_STEP_MS = 16, /* longer than the shortened timeout of a known hang */
};

static const char *const input_names[GS_PROGRAM_MAX_INPUTS] = {"a", "b", "c", "d"};
static const char *const output_names[OUTPUT_COUNT + 1] = {"x", "y", "z", "limit"};

static unsigned add_site(gs_program *program, gs_site_kind kind) {
    require(program->site_count < GS_MAX_SITES);
    program->site_kinds[program->site_count] = kind;
    return program->site_count++;
}

/* Several sites often have the same label. */
static unsigned add_random_site(gs_program *program, gs_random *random) {
    static const gs_site_kind kinds[] = {GS_SITE_ERROR,    GS_SITE_ERROR, GS_SITE_ERROR, GS_SITE_SEGFAULT,
                                         GS_SITE_SEGFAULT, GS_SITE_ABORT, GS_SITE_ABORT, GS_SITE_EXIT};
    return add_site(program, kinds[gs_random_draw_below(random, G_N_ELEMENTS(kinds))]);
}

static unsigned draw_reachable_state(const gs_program *program, gs_random *random) {
    return gs_random_draw_below(random, program->state_count - 1);
}

static void generate_transitions(gs_program *program, gs_random *random) {
    require(program->state_count >= 2 && program->state_count <= GS_PROGRAM_MAX_STATES);
    for (unsigned state = 0; state < program->state_count; state++)
        for (unsigned input = 0; input < program->input_count; input++)
            program->transitions[state][input] =
                (gs_program_transition){.next_state = draw_reachable_state(program, random),
                                        .output = gs_random_draw_below(random, OUTPUT_COUNT)};
    for (unsigned state = 0; state + 2 < program->state_count; state++)
        program->transitions[state][gs_random_draw_below(random, program->input_count)].next_state =
            state + 1;
    /* The preflight check rejects a target that has one output only. */
    program->transitions[0][1].output = (program->transitions[0][0].output + 1) % OUTPUT_COUNT;
    program->transitions[program->state_count - 1][0].site = add_site(program, GS_SITE_ERROR);
}

/* Returns a transition that no state needs to be reachable, or one of the unreachable state. */
static gs_program_transition *draw_spare_transition(gs_program *program, gs_random *random, unsigned input) {
    unsigned last_state = program->state_count - 1;
    for (unsigned i = 0, offset = gs_random_draw_below(random, last_state); i + 1 < last_state; i++) {
        unsigned state = 1 + (offset + i) % (last_state - 1);
        gs_program_transition *transition = &program->transitions[state][input];
        if (transition->next_state != state + 1 && !transition->site && !transition->is_slow)
            return transition;
    }
    return &program->transitions[last_state][1];
}

static void generate_hangs(gs_program *program, gs_random *random) {
    unsigned input = gs_random_draw_below(random, program->input_count);
    if (gs_random_draw_one_in(random, 3)) {
        draw_spare_transition(program, random, input)->site = add_site(program, GS_SITE_SHARED_LOOP);
        draw_spare_transition(program, random, input)->is_slow = !gs_random_draw_one_in(random, 4);
    }
    if (gs_random_draw_one_in(random, 5)) {
        bool blocks = program->reset != GS_PROGRAM_SNAPSHOT && gs_random_draw_one_in(random, 2);
        draw_spare_transition(program, random, gs_random_draw_below(random, program->input_count))->site =
            add_site(program, blocks ? GS_SITE_BLOCKING_CALL : GS_SITE_OWN_LOOP);
    }
}

static void generate_counter(gs_program *program, gs_random *random) {
    static const unsigned storage_counts[] = {[GS_PROGRAM_SNAPSHOT] = GS_COUNTER_IN_ERRNO + 1,
                                              [GS_PROGRAM_GS_RESET] = GS_COUNTER_NOT_RESET + 1,
                                              [GS_PROGRAM_FORK] = GS_COUNTER_IN_LIBC + 1};
    program->counter_storage = gs_random_draw_below(random, storage_counts[program->reset]);
    program->counter_limit =
        1 + gs_random_draw_below(random, gs_random_draw_one_in(random, 2) ? 2 : MAX_COUNTER_LIMIT);
    program->counter_state = draw_reachable_state(program, random);
    program->counter_site = gs_random_draw_one_in(random, 2) ? add_random_site(program, random) : GS_NO_SITE;
}

gs_program gs_program_generate(uint64_t seed) {
    gs_random random = {gs_mix_bits(seed)};
    gs_program program = {.reset = seed % (GS_PROGRAM_FORK + 1), .site_count = GS_NO_SITE + 1};
    program.state_count = 4 + gs_random_draw_below(&random, GS_PROGRAM_MAX_STATES - 3);
    program.input_count = 2 + gs_random_draw_below(&random, GS_PROGRAM_MAX_INPUTS - 1);
    generate_transitions(&program, &random);
    generate_hangs(&program, &random);
    for (unsigned count = gs_random_draw_below(&random, 4); count > 0; count--) {
        unsigned input = gs_random_draw_below(&random, program.input_count);
        unsigned site = add_random_site(&program, &random);
        draw_spare_transition(&program, &random, input)->site = site;
    }
    if (!gs_random_draw_one_in(&random, 3))
        generate_counter(&program, &random);
    if (gs_random_draw_one_in(&random, 3)) {
        program.trigger_state = draw_reachable_state(&program, &random);
        program.trigger_site = add_random_site(&program, &random);
    }
    return program;
}

const char *gs_program_get_site_label(const gs_program *program, unsigned site) {
    static const char *const labels[] = {
        [GS_SITE_SEGFAULT] = "crash:SIGSEGV", [GS_SITE_ABORT] = "crash:SIGABRT", [GS_SITE_EXIT] = "exit:3"};
    gs_site_kind kind = program->site_kinds[site];
    g_autofree char *error_label = g_strdup_printf("error_%u", site);
    return g_intern_string(kind == GS_SITE_ERROR ? error_label : kind > GS_SITE_EXIT ? "hang" : labels[kind]);
}

static void append_declarations(GString *source, const gs_program *program) {
    g_string_append(source, "#include <greystate/harness.h>\n#include <errno.h>\n#include <stdlib.h>\n"
                            "#include <unistd.h>\n#include \"tests/support/site_recorder.h\"\n"
                            "const gs_input gs_inputs[] = {");
    for (unsigned input = 0; input < program->input_count; input++)
        g_string_append_printf(
            source, input == 1 && program->trigger_site ? "GS_MESSAGE(\"%s\", \"PING\"), " : "{\"%s\"}, ",
            input_names[input]);
    g_string_append(source, "{0}};\nstatic const struct transition {\n"
                            "    unsigned next_state;\n    const char *output;\n    unsigned site, is_slow;\n"
                            "} transitions[][4] = {\n");
    for (unsigned state = 0; state < program->state_count; state++) {
        g_string_append(source, "    {");
        for (unsigned input = 0; input < program->input_count; input++) {
            gs_program_transition transition = program->transitions[state][input];
            g_string_append_printf(source, "{%u, \"%s\", %u, %d}, ", transition.next_state,
                                   output_names[transition.output], transition.site, transition.is_slow);
        }
        g_string_append(source, "},\n");
    }
    g_string_append(source, "};\nstatic unsigned state, counter;\n");
}

static void append_counter_and_reset(GString *source, const gs_program *program) {
    static const char *const accessors[][2] = {
        [GS_COUNTER_IN_GLOBAL] = {"counter", "counter = value"},
        [GS_COUNTER_IN_ERRNO] = {"errno > 1000 ? errno - 1000 : 0", "errno = 1000 + value"},
        [GS_COUNTER_IN_LIBC] = {"getenv(\"COUNTER\") ? *getenv(\"COUNTER\") - 'A' : 0",
                                "setenv(\"COUNTER\", (char[]){'A' + value, 0}, 1)"},
        [GS_COUNTER_NOT_RESET] = {"counter", "counter = value"},
    };
    g_string_append_printf(source,
                           "static unsigned get_counter(void) { return %s; }\n"
                           "static void set_counter(unsigned value) { %s; }\n",
                           accessors[program->counter_storage][0], accessors[program->counter_storage][1]);
    /* getpid is not a stateless function, and so disables snapshots. */
    if (program->reset == GS_PROGRAM_GS_RESET)
        g_string_append_printf(source, "void gs_reset(void) { state = getpid() < 0; %s }\n",
                               program->counter_storage == GS_COUNTER_NOT_RESET ? "" : "set_counter(0);");
}

/* Each hang ends after about a minute, in case greystate leaves its process behind. */
static void append_sites(GString *source, const gs_program *program) {
    static const char *const statements[] = {
        [GS_SITE_SEGFAULT] = "*(volatile int *)8 = 0;",
        [GS_SITE_ABORT] = "abort();",
        [GS_SITE_EXIT] = "exit(3);",
        [GS_SITE_SHARED_LOOP] = "spin(60000); _exit(9);",
        [GS_SITE_OWN_LOOP] = "for (volatile uint64_t i = 0; i < 50000000000; i++) {} _exit(9);",
        [GS_SITE_BLOCKING_CALL] = "for (int i = 0; i < 60; i++) sleep(1); _exit(9);",
    };
    g_string_append(source, "__attribute__((noinline)) static void spin(unsigned duration_ms) {\n"
                            "    while (duration_ms--) gs_spin_one_millisecond();\n}\n");
    g_string_append_printf(source, "#line %d\n", GS_SITE_LINE_BASE + 1);
    for (unsigned site = 1; site < program->site_count; site++) {
        gs_site_kind kind = program->site_kinds[site];
        g_string_append_printf(source, "__attribute__((noinline)) static void reach_site_%u(void) { ", site);
        if (kind <= GS_SITE_EXIT)
            g_string_append_printf(source, "gs_record_site(%u); ", site);
        if (kind == GS_SITE_ERROR)
            g_string_append_printf(source, "gs_error(\"%s\"); }\n", gs_program_get_site_label(program, site));
        else
            g_string_append_printf(source, "%s }\n", statements[kind]);
    }
    g_string_append(source, "#line 100\nstatic void reach_site(unsigned site) {\n");
    for (unsigned site = 1; site < program->site_count; site++)
        g_string_append_printf(source, "    if (site == %u) reach_site_%u();\n", site, site);
    g_string_append(source, "}\n");
}

/* No store precedes a loop, so a slow step and a hang on the same input have the same signature. */
static void append_step(GString *source, const gs_program *program) {
    g_string_append_printf(
        source,
        "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
        "    const unsigned limit = %u, count = get_counter();\n"
        "    const struct transition *transition = &transitions[state][input];\n"
        "    int is_at_limit = limit && count == limit && state == %u && input == %u;\n"
        "    if (size && data[0] >= 'a' && data[0] <= 'z' && state == %u) reach_site(%u);\n"
        "    if (is_at_limit) reach_site(%u);\n"
        "    reach_site(transition->site);\n"
        "    if (transition->is_slow) spin(%d);\n"
        "    gs_output(\"%%s\", is_at_limit ? \"%s\" : transition->output);\n"
        "    state = transition->next_state;\n"
        "    set_counter(count + (input == 0 && count < limit));\n"
        "}\n",
        program->counter_limit, program->counter_state, program->input_count - 1, program->trigger_state,
        program->trigger_site, program->counter_site, SLOW_STEP_MS, output_names[OUTPUT_COUNT]);
}

char *gs_program_format_source(const gs_program *program) {
    GString *source = g_string_new(nullptr);
    append_declarations(source, program);
    append_counter_and_reset(source, program);
    append_sites(source, program);
    append_step(source, program);
    return g_string_free(source, FALSE);
}

const char *gs_program_run_step(const gs_program *program, gs_program_state *state, const char *input_name) {
    if (state->site)
        return g_intern_string("(halted)");
    unsigned input = (unsigned)(input_name[0] - 'a');
    require(input < program->input_count);
    gs_program_transition transition = program->transitions[state->state][input];
    bool is_trigger = input_name[1] == ':' && g_ascii_islower(input_name[2]);
    bool is_at_limit = program->counter_limit && state->counter == program->counter_limit &&
                       state->state == program->counter_state && input == program->input_count - 1;
    state->site = is_trigger && state->state == program->trigger_state ? program->trigger_site
                  : is_at_limit && program->counter_site               ? program->counter_site
                                                                       : transition.site;
    if (state->site)
        return gs_program_get_site_label(program, state->site);
    state->state = transition.next_state;
    state->counter += input == 0 && state->counter < program->counter_limit;
    return g_intern_string(output_names[is_at_limit ? OUTPUT_COUNT : transition.output]);
}

gs_reference_machine *gs_program_build_machine(const gs_program *program, const gs_reference_machine *model) {
    gs_reference_machine *machine = g_new0(gs_reference_machine, 1);
    machine->input_count = model ? model->input_count : program->input_count;
    for (unsigned input = 0; input < machine->input_count; input++)
        machine->input_names[input] = model ? model->input_names[input] : g_intern_string(input_names[input]);
    gs_program_state states[GS_REFERENCE_MAX_STATES] = {};
    machine->state_count = 1;
    for (unsigned index = 0; index < machine->state_count; index++) {
        for (unsigned input = 0; input < machine->input_count; input++) {
            gs_program_state next = states[index];
            gs_reference_edge *edge = &machine->edges[index][input];
            edge->output = gs_program_run_step(program, &next, machine->input_names[input]);
            next = next.site ? (gs_program_state){.site = 1} : next; /* all sites lead to one sink */
            while (edge->next_state < machine->state_count &&
                   memcmp(&states[edge->next_state], &next, sizeof next) != 0)
                edge->next_state++;
            if (edge->next_state == machine->state_count)
                states[machine->state_count++] = next;
        }
    }
    return machine;
}

bool gs_program_can_output(const gs_program *program, const char *input_name, const char *output) {
    g_autofree gs_reference_machine *alphabet = gs_program_build_machine(program, nullptr);
    if (program->trigger_site)
        alphabet->input_names[alphabet->input_count++] = "b:trigger";
    g_autofree gs_reference_machine *machine = gs_program_build_machine(program, alphabet);
    for (unsigned input = 0; input < machine->input_count; input++)
        if ((!input_name || machine->input_names[input][0] == input_name[0]) &&
            gs_reference_has_output(machine, input, output))
            return true;
    return false;
}
