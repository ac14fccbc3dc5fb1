/* With added inputs, the records are renumbered by name and the evidence is deleted.
 *
 * A harness gains an input only by a change of its code, which may change the other inputs too. So its words
 * are kept, since they are only run again, but its observations are *stale*: the cached responses are
 * deleted, and each finding is set aside until a replay shows it again. */
#include "engine/storage/migration.h"

#include "base/text.h"
#include "engine/serialization.h"
#include "engine/storage/finding_records.h"
#include "engine/storage/run_directory.h"
#include "targets/input_list.h"

void gs_save_declared_inputs(gs_record_table *table, const gs_alphabet *alphabet) {
    GVariantBuilder inputs;
    g_variant_builder_init(&inputs, G_VARIANT_TYPE("a(smay)"));
    for (gs_symbol input = 0; input < alphabet->declared_count; input++) {
        const gs_message *message = gs_alphabet_get_message(alphabet, input);
        g_variant_builder_add(
            &inputs, "(sm@ay)", gs_names_get(alphabet->names, input),
            message->data ? g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, message->data, message->size, 1)
                          : nullptr);
    }
    gs_record_table_put(table, GS_RECORD_DECLARED_INPUTS, 0, g_variant_builder_end(&inputs));
}

/* It has no inputs if the journal has none: its target was never opened. */
static gs_alphabet *load_declared_inputs(gs_record_table *table) {
    gs_alphabet *alphabet = gs_alphabet_create();
    g_autoptr(GVariant) record = gs_record_table_load_single(table, GS_RECORD_DECLARED_INPUTS);
    for (gsize i = 0; record && i < g_variant_n_children(record); i++) {
        const char *name = nullptr;
        g_autoptr(GVariant) message = nullptr;
        g_variant_get_child(record, i, "(&sm@ay)", &name, &message);
        gsize size = message ? g_variant_get_size(message) : 0;
        const void *data = size ? g_variant_get_data(message) : "";
        if (!gs_alphabet_declare_input(alphabet, name, message ? data : nullptr, size, &(gs_fault){}))
            gs_record_table_reject(table, GS_RECORD_DECLARED_INPUTS);
    }
    return alphabet;
}

void gs_load_extensions(gs_record_table *table, gs_alphabet *alphabet) {
    g_autoptr(GPtrArray) records = gs_record_table_load(table, GS_RECORD_EXTENSION);
    for (guint i = 0; i < records->len; i++) {
        gs_symbol input = gs_alphabet_parse_input(alphabet, g_variant_get_string(records->pdata[i], nullptr));
        if (input != GS_ABSENT && input & GS_TRANSIENT_FLAG)
            input = gs_alphabet_add_extension(alphabet, input);
        if (input != alphabet->declared_count + i)
            gs_record_table_reject(table, GS_RECORD_EXTENSION);
    }
    gs_alphabet_clear_transients(alphabet);
}

static bool refuse_resume(const char *run_directory, const char *cause, const char *remedy, gs_fault *fault) {
    g_autofree char *quoted_directory = gs_text_quote_argument(run_directory);
    return gs_fault_set(fault,
                        "%s since the run in %s began, so that run cannot be resumed\n%s"
                        "  Start a new run. It can use the old one's findings:  --corpus %s/findings",
                        cause, run_directory, remedy, quoted_directory);
}

static bool has_same_bytes(const gs_message *left, const gs_message *right) {
    return left->data && right->data
               ? left->size == right->size && memcmp(left->data, right->data, left->size) == 0
               : left->data == right->data;
}

/* Gives each input of old_alphabet its symbol under new_alphabet, whose declared inputs the remaining
 * extensions follow. Fails if one is gone or has other bytes. */
static bool map_inputs(const gs_alphabet *old_alphabet, const gs_alphabet *new_alphabet,
                       const char *run_directory, gs_word *new_symbols, gs_fault *fault) {
    gs_symbol next_extension = new_alphabet->declared_count;
    for (gs_symbol input = 0; input < old_alphabet->messages.count; input++) {
        const char *name = gs_names_get(old_alphabet->names, input);
        gs_symbol symbol = gs_names_find(new_alphabet->names, name);
        if (symbol == GS_ABSENT && input >= old_alphabet->declared_count) {
            symbol = next_extension++;
        } else if (symbol == GS_ABSENT || !has_same_bytes(gs_alphabet_get_message(old_alphabet, input),
                                                          gs_alphabet_get_message(new_alphabet, symbol))) {
            g_autofree char *cause =
                g_strdup_printf("the target has changed: the input \"%.200s\" has been %s", name,
                                symbol == GS_ABSENT ? "removed" : "redefined");
            return refuse_resume(run_directory, cause,
                                 "  Restore that input: --resume accepts only added ones.\n", fault);
        }
        gs_push(*new_symbols, symbol);
    }
    return true;
}

/* Maps the values at first_index, first_index + stride and so on, in each record of `kind`. */
static void renumber_inputs(gs_record_table *table, gs_record_kind kind, const gs_word *new_symbols,
                            size_t first_index, size_t stride) {
    g_autoptr(GPtrArray) records = gs_record_table_load(table, kind);
    gs_record_table_delete(table, kind);
    gs_word values = {};
    for (guint i = 0; i < records->len; i++) {
        gs_deserialize_word(records->pdata[i], GS_ABSENT, &values);
        for (size_t j = first_index; j < values.count; j += stride)
            if (values.at[j] < new_symbols->count)
                values.at[j] = new_symbols->at[values.at[j]];
            else
                gs_record_table_reject(table, kind);
        gs_record_table_append(table, kind, gs_serialize_word(values.at, values.count));
    }
    gs_word_free(&values);
}

static void replace_alphabet(gs_record_table *table, const gs_alphabet *old_alphabet,
                             const gs_alphabet *new_alphabet, const gs_word *new_symbols) {
    gs_record_table_delete(table, GS_RECORD_EXTENSION);
    for (gs_symbol input = old_alphabet->declared_count; input < new_symbols->count; input++)
        if (new_symbols->at[input] >= new_alphabet->declared_count)
            gs_record_table_append(table, GS_RECORD_EXTENSION,
                                   g_variant_new_string(gs_names_get(old_alphabet->names, input)));
    renumber_inputs(table, GS_RECORD_COUNTEREXAMPLE, new_symbols, 0, 1);
    renumber_inputs(table, GS_RECORD_INTERESTING_INPUT, new_symbols, 0, 1);
    renumber_inputs(table, GS_RECORD_NODES, new_symbols, 1, 3);
    gs_record_table_delete(table, GS_RECORD_EVIDENCE);
}

static void invalidate_observations(gs_record_table *table, const char *run_directory) {
    g_autoptr(GPtrArray) findings = gs_record_table_load(table, GS_RECORD_FINDING);
    for (guint i = 0; i < findings->len; i++)
        gs_record_table_append(table, GS_RECORD_STALE_FINDING, findings->pdata[i]);
    gs_record_table_delete(table, GS_RECORD_FINDING);
    gs_record_table_delete(table, GS_RECORD_NODES);
    gs_record_table_delete(table, GS_RECORD_OUTPUT);
    if (gs_record_table_check(table, &(gs_fault){}))
        gs_run_directory_remove_findings(run_directory);
}

static bool is_identity_mapping(const gs_word *new_symbols) {
    for (size_t i = 0; i < new_symbols->count; i++)
        if (new_symbols->at[i] != i)
            return false;
    return true;
}

/* The sidecar learner would import crashes from an external fuzzer's directory, whose files encode the old
 * inputs. */
static bool migrate_inputs(gs_record_table *table, const gs_engine_config *config, gs_alphabet *old_alphabet,
                           const gs_alphabet *new_alphabet, bool has_same_code, gs_fault *fault) {
    gs_load_extensions(table, old_alphabet);
    gs_word new_symbols = {};
    bool has_added_inputs = new_alphabet->declared_count > old_alphabet->declared_count;
    bool is_accepted =
        gs_record_table_check(table, fault) &&
        (has_same_code || (config->identity.manifest && has_added_inputs && !config->is_sidecar) ||
         refuse_resume(config->run_directory, "the target has changed", "", fault)) &&
        map_inputs(old_alphabet, new_alphabet, config->run_directory, &new_symbols, fault);
    if (is_accepted && (has_added_inputs || !is_identity_mapping(&new_symbols))) {
        replace_alphabet(table, old_alphabet, new_alphabet, &new_symbols);
        /* One binary message makes --connect send all of them without a line terminator. */
        if (!has_same_code || (config->spec.connect_address && gs_alphabet_is_line_based(old_alphabet) !=
                                                                   gs_alphabet_is_line_based(new_alphabet)))
            invalidate_observations(table, config->run_directory);
    }
    gs_word_free(&new_symbols);
    return is_accepted;
}

static bool migrate_target(gs_record_table *table, const gs_engine_config *config, const char *saved_digest,
                           const gs_alphabet *alphabet, gs_fault *fault) {
    bool has_same_code = strcmp(saved_digest, config->identity.code_digest) == 0;
    gs_alphabet *old_alphabet = load_declared_inputs(table);
    bool is_accepted =
        alphabet && old_alphabet->declared_count
            ? migrate_inputs(table, config, old_alphabet, alphabet, has_same_code, fault)
            : has_same_code || refuse_resume(config->run_directory, "the target has changed", "", fault);
    gs_alphabet_destroy(old_alphabet);
    return is_accepted;
}

/* An earlier format has one digest for the code and the inputs, and no list of the inputs. */
static bool migrate_format(gs_record_table *table, const gs_engine_config *config, const char *saved_digest,
                           gs_fault *fault) {
    const gs_identity *identity = &config->identity;
    if (strcmp(saved_digest,
               gs_record_table_get_format(table) == 1 ? identity->format_1_digest : identity->digest) != 0)
        return refuse_resume(
            config->run_directory, "the target has changed",
            "  To add inputs to a run of an earlier greystate, resume it once without them.\n", fault);
    g_autoptr(GPtrArray) findings = gs_record_table_load(table, GS_RECORD_FORMAT_1_FINDING);
    for (guint i = 0; i < findings->len; i++)
        gs_record_table_put(table, GS_RECORD_FINDING, i, gs_migrate_format_1_finding(findings->pdata[i]));
    gs_record_table_delete(table, GS_RECORD_FORMAT_1_FINDING);
    return true;
}

static bool migrate_records(gs_record_table *table, const gs_engine_config *config, const char *saved_digest,
                            gs_fault *fault) {
    gs_alphabet *listed_alphabet = nullptr;
    if (config->spec.input_list && !(listed_alphabet = gs_input_list_load(config->spec.input_list, fault)))
        return false;
    /* A simulated model has neither, and its code_digest covers its inputs. */
    const gs_alphabet *alphabet =
        config->identity.manifest ? config->identity.manifest->alphabet : listed_alphabet;
    bool is_accepted = gs_record_table_get_format(table) < GS_JOURNAL_FORMAT
                           ? migrate_format(table, config, saved_digest, fault)
                           : migrate_target(table, config, saved_digest, alphabet, fault);
    if (is_accepted && alphabet)
        gs_save_declared_inputs(table, alphabet);
    gs_alphabet_destroy(listed_alphabet);
    return is_accepted;
}

bool gs_migrate_journal(gs_record_table *table, const gs_engine_config *config, gs_fault *fault) {
    g_autoptr(GVariant) identity = gs_record_table_load_single(table, GS_RECORD_IDENTITY);
    if (identity && !migrate_records(table, config, g_variant_get_string(identity, nullptr), fault))
        return false;
    gs_record_table_put(table, GS_RECORD_IDENTITY, 0, g_variant_new_string(config->identity.code_digest));
    gs_record_table_commit(table);
    return gs_record_table_check(table, fault);
}
