#include "base/text.h"
#include "cli/corpus_job.h"
#include "cli/target_options.h"
#include "cli/terminal/format.h"
#include "cli/terminal/progress.h"
#include "corpus_tools/output_directory.h"

#include <stdio.h>

static const char *output_directory, *output_encoding_name;

static const gs_option options[] = {
    {"output", "DIR", GS_OPTION_STRING, &output_directory,
     .help = "the new directory for the converted files", .short_name = 'o'},
    {"to", "NAME", GS_OPTION_STRING, &output_encoding_name, .get_choice = gs_encoding_get_name,
     .help = "the encoding to write (default: fuzz)"},
    {},
};

typedef struct conversion_context {
    const gs_alphabet *alphabet;
    gs_encoding encoding;
} conversion_context;

/* Returns a copy of `path` without a .txt or .fuzz suffix, which would misstate the new encoding. */
static char *strip_encoding_suffix(const char *path) {
    const char *dot = strrchr(path, '.');
    bool has_encoding_suffix = dot && (strcmp(dot, ".txt") == 0 || strcmp(dot, ".fuzz") == 0);
    return has_encoding_suffix ? g_strndup(path, (size_t)(dot - path)) : g_strdup(path);
}

static bool convert_entry(void *context, const gs_corpus_entry *entry, gs_fault *fault) {
    const conversion_context *conversion = context;
    g_autoptr(GString) encoded_word = g_string_new(nullptr);
    g_autofree char *file_name = strip_encoding_suffix(entry->path);
    return gs_word_encode(conversion->alphabet, conversion->encoding, entry->word->at, entry->word->count,
                          encoded_word, fault) &&
           gs_output_directory_add_file(output_directory, file_name, encoded_word->str, encoded_word->len,
                                        fault);
}

static int execute_corpus_convert_command(const gs_arguments *arguments, gs_fault *fault) {
    conversion_context conversion = {};
    if (!gs_corpus_require_output_directory(output_directory, fault) ||
        !gs_encoding_find(output_encoding_name, &conversion.encoding, fault))
        return GS_EXIT_ERROR;
    g_autoptr(gs_corpus_job) job = gs_corpus_job_open(arguments, nullptr, fault);
    if (!job)
        return GS_EXIT_ERROR;
    conversion.alphabet = job->target->alphabet;
    gs_progress_start("converting entries");
    g_auto(gs_output_directory) directory = {.path = output_directory};
    if (!gs_output_directory_open(&directory, &job->stream, fault) ||
        !gs_corpus_stream_visit_entries(&job->stream, convert_entry, &conversion, fault))
        return GS_EXIT_ERROR;
    gs_output_directory_commit(&directory);
    gs_progress_stop();
    g_autofree char *entry_count_text = gs_format_count((double)job->stream.counts.entry_count);
    g_autofree char *printable_directory = gs_text_make_printable(output_directory);
    printf("entries      %s, written as %s in %s\n", entry_count_text,
           gs_encoding_get_name(gs_encoding_resolve_default(conversion.encoding), nullptr),
           printable_directory);
    gs_corpus_job_print_skipped(job);
    return GS_EXIT_SUCCESS;
}

static const gs_command command = {
    .name = "corpus convert",
    .usage = "TARGET CORPUS... -o DIR [--encoding NAME] [--to NAME]",
    .summary = "Write a corpus again in another encoding",
    .examples = "greystate corpus convert server.c out/ -o readable/ --to text\n"
                "greystate corpus convert Problem12.c old-campaign/ --encoding text -o seeds/",
    .option_groups = {options, gs_corpus_options, gs_target_options},
    .run = execute_corpus_convert_command,
};
GS_REGISTER_COMMAND(command);
