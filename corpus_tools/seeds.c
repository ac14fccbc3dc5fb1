#include "corpus_tools/seeds.h"

#include "base/file.h"
#include "corpus_tools/dictionary.h"
#include "corpus_tools/output_directory.h"
#include "model/access.h"

/* A word: the access sequence of a state, and one input. */
typedef struct seed_transition {
    gs_state state;
    gs_symbol input;
    bool is_finding;
} seed_transition;

typedef GS_VECTOR(seed_transition) seed_transitions;

/* Selects in breadth-first order, so the first word for a finding is a shortest one. The initial state's seed
 * is its first input that is not a finding, since fuzzers skip an empty file. Returns false if a limit is
 * exceeded. */
static bool select_transitions(const gs_seed_export *export, const gs_access_tree *access,
                               seed_transitions *selected) {
    const gs_mealy *model = export->model;
    bool *is_halted = g_new0(bool, model->state_count),
         *is_label_exported = g_new0(bool, gs_names_get_count(model->output_names));
    for (gs_state state = 0; state < model->state_count; state++)
        is_halted[state] = gs_mealy_is_halted(model, state);
    uint64_t total_length = 0;
    bool has_initial_seed = false, is_within_limits = true;
    for (size_t i = 0; i < access->bfs_order.count && is_within_limits; i++) {
        gs_state state = access->bfs_order.at[i];
        for (gs_symbol input = 0; input < model->input_count && !is_halted[state]; input++) {
            gs_edge edge = gs_mealy_get_edge(model, state, input);
            gs_access_node access_node = access->nodes.at[edge.to];
            bool is_tree_edge = edge.to != 0 && access_node.parent == state && access_node.input == input;
            if (!export->use_transition_cover &&
                (is_halted[edge.to] ? is_label_exported[edge.output] : has_initial_seed && !is_tree_edge))
                continue;
            is_label_exported[edge.output] |= is_halted[edge.to];
            has_initial_seed |= !is_halted[edge.to];
            gs_push(*selected, (seed_transition){state, input, is_halted[edge.to]});
            total_length += access->nodes.at[state].depth + 1;
        }
        is_within_limits =
            selected->count <= GS_MAX_EXPORTED_FILE_COUNT && total_length <= GS_MAX_EXPORTED_INPUT_COUNT;
    }
    g_free(is_halted);
    g_free(is_label_exported);
    return is_within_limits;
}

static bool write_words(gs_seed_export *export, const gs_access_tree *access,
                        const seed_transitions *selected, const char *output_directory, gs_fault *fault) {
    gs_word word = {};
    bool is_ok = true;
    for (size_t i = 0; i < selected->count && is_ok; i++) {
        seed_transition transition = selected->at[i];
        word.count = 0;
        gs_access_tree_append_sequence(access, transition.state, &word);
        gs_push(word, transition.input);
        size_t file_index = transition.is_finding ? export->finding_count++ : export->seed_count++;
        g_autofree char *directory =
            g_build_filename(output_directory, transition.is_finding ? "findings" : "seeds", nullptr);
        g_autofree char *path = g_strdup_printf("%s/%06zu", directory, file_index);
        is_ok = gs_corpus_monitor_poll(&export->monitor, i, selected->count, fault) &&
                (file_index > 0 || gs_directory_create(directory, fault)) &&
                gs_word_save(export->alphabet, export->encoding, word.at, word.count, path, fault);
    }
    gs_word_free(&word);
    return is_ok;
}

bool gs_corpus_export(gs_seed_export *export, const char *output_directory, gs_fault *fault) {
    g_autofree char *dictionary = gs_dictionary_format_inputs(export->alphabet, export->encoding, fault);
    if (!dictionary)
        return false;
    g_autofree char *path = g_build_filename(output_directory, "inputs.dict", nullptr);
    gs_access_tree access = {};
    gs_access_tree_build(&access, export->model);
    seed_transitions selected = {};
    g_auto(gs_output_directory) directory = {.path = output_directory};
    bool is_ok =
        (select_transitions(export, &access, &selected) ||
         gs_fault_set(fault,
                      "the model is too large to export: the limits are %d files, and %d inputs in all",
                      GS_MAX_EXPORTED_FILE_COUNT, GS_MAX_EXPORTED_INPUT_COUNT)) &&
        gs_output_directory_open(&directory, nullptr, fault) &&
        gs_file_write(path, dictionary, strlen(dictionary), fault) &&
        write_words(export, &access, &selected, output_directory, fault);
    if (is_ok)
        gs_output_directory_commit(&directory);
    gs_release(selected);
    gs_access_tree_free(&access);
    return is_ok;
}
