/* model.dot: writing it, and what a resumed run may believe of it. The journal has the digest of each model
 * that was written, so an edited file is never taken for the run's own. */
#include "engine/state.h"

#include "base/file.h"
#include "base/system_error.h"
#include "corpus_tools/dictionary.h"
#include "engine/storage/run_directory.h"
#include "model/digest.h"
#include "model/formats/model_file.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static char *build_model_path(const gs_engine *engine) {
    return g_build_filename(engine->config->run_directory, "model.dot", nullptr);
}

static void move_edited_model(gs_engine *engine, const char *path) {
    g_autofree char *name = nullptr, *new_path = nullptr;
    for (unsigned number = 1; !new_path || g_file_test(new_path, G_FILE_TEST_EXISTS); number++) {
        g_free(name);
        g_free(new_path);
        name = g_strdup_printf("model-edited-%u.dot", number);
        new_path = g_build_filename(engine->config->run_directory, name, nullptr);
    }
    if (rename(path, new_path) != 0) {
        gs_fault fault = {};
        gs_fault_set_system_error(&fault, errno, "cannot move the edited %s aside", path);
        gs_engine_fail(engine, fault.text);
        return;
    }
    gs_engine_add_note(engine,
                       g_strdup_printf("model.dot was not the model that the run had written, so it is now "
                                       "%s, and the model was learned again from the journal.",
                                       name));
}

/* False for a model from before inputs were added. */
static bool has_declared_inputs(const gs_mealy *machine, const gs_alphabet *alphabet) {
    for (gs_symbol input = 0; input < alphabet->declared_count; input++)
        if (gs_names_find(machine->input_names, gs_names_get(alphabet->names, input)) == GS_ABSENT)
            return false;
    return true;
}

/* A run with added inputs may end before its model has as many states as the one at `path`. */
static void copy_earlier_model(gs_engine *engine, const char *path, uint32_t input_count) {
    g_autofree char *copy_path =
        g_strdup_printf("%s/model-%u-inputs.dot", engine->config->run_directory, input_count);
    gs_fault fault = {};
    size_t size = 0;
    g_autofree char *text = gs_file_read(path, &size, &fault);
    if (!text || !gs_file_write_unsynced(copy_path, text, size, &fault))
        gs_engine_fail(engine, fault.text);
}

void gs_engine_load_saved_model(gs_engine *engine) {
    const gs_engine_config *config = engine->config;
    g_autofree char *path = config->run_directory ? build_model_path(engine) : nullptr;
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    gs_fault fault = {};
    if (access(path, R_OK) != 0) {
        gs_fault_set_system_error(&fault, errno, "cannot read %s", path);
        gs_engine_fail(engine, fault.text);
        return;
    }
    g_autoptr(gs_mealy) machine = gs_mealy_load(path, &fault);
    if (!machine || !gs_journal_may_have_written_model(engine->journal, gs_mealy_compute_digest(machine))) {
        move_edited_model(engine, path);
        return;
    }
    if (engine->target && !has_declared_inputs(machine, engine->target->alphabet)) {
        engine->saved.lacks_inputs = true;
        copy_earlier_model(engine, path, machine->input_count);
        return;
    }
    gs_evidence evidence = {};
    if (!config->restart_reason) {
        /* The journal keeps this flag through a run that ends with no verdict. The flag proves nothing
         * without a matching digest, but the next run must not replace the model with a smaller one. */
        evidence = gs_journal_get_evidence(engine->journal);
        evidence.is_enumerated |=
            !evidence.subject_digest &&
            gs_run_directory_read_proven_state_count(config->run_directory) == machine->state_count;
    }
    engine->saved = (gs_saved_model){.is_exact = evidence.is_enumerated && !config->spec.use_fresh_process,
                                     .evidence = evidence};
    engine->saved.machine = g_steal_pointer(&machine);
}

bool gs_engine_is_behind_saved_model(const gs_engine *engine) {
    const gs_saved_model *saved = &engine->saved;
    const gs_mealy *model = gs_engine_get_model(engine);
    return saved->machine &&
           (!model || (engine->search.is_replaying && model->state_count <= saved->machine->state_count) ||
            (saved->is_exact && model->state_count < saved->machine->state_count));
}

void gs_engine_write_model(gs_engine *engine, const gs_mealy *minimal_model, const json_t *report,
                           uint32_t verified_state_count) {
    g_autofree char *path = engine->config->run_directory ? build_model_path(engine) : nullptr;
    gs_fault fault = {};
    if (path &&
        (!gs_journal_announce_model(engine->journal, gs_mealy_compute_digest(minimal_model), &fault) ||
         !gs_model_file_save(minimal_model, report, verified_state_count, path, &fault)))
        gs_engine_fail(engine, fault.text);
}

void gs_engine_write_dictionary(gs_engine *engine) {
    if (!engine->config->run_directory || !engine->target)
        return;
    g_autofree char *path = g_build_filename(engine->config->run_directory, "discovered.dict", nullptr);
    g_autofree char *text = gs_dictionary_format_extensions(engine->target->alphabet);
    gs_fault fault = {};
    if (text && !gs_file_write_unsynced(path, text, strlen(text), &fault))
        gs_engine_fail(engine, fault.text);
}
