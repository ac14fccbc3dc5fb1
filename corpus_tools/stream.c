#include "corpus_tools/stream.h"

#include "corpus_tools/encoding_detection.h"

typedef struct stream_pass {
    gs_corpus_stream *stream;
    gs_corpus_entry_visitor *visit;
    void *context;
    gs_fault *fault;
    gs_word_reader *reader;
    gs_bytes bytes;
    gs_word word;
} stream_pass;

json_t *gs_corpus_counts_serialize(const gs_corpus_counts *counts) {
    return json_pack("{sI sI sI sI sI}", "entries", (json_int_t)counts->entry_count, "empty",
                     (json_int_t)counts->file_counts[GS_FILE_EMPTY], "unreadable",
                     (json_int_t)counts->file_counts[GS_FILE_UNREADABLE], "oversized",
                     (json_int_t)counts->file_counts[GS_FILE_OVERSIZED], "unknown_tokens",
                     (json_int_t)counts->unknown_token_count);
}

bool gs_corpus_stream_check_paths(const gs_corpus_stream *stream, gs_fault *fault) {
    g_autoptr(gs_word_reader) reader = gs_word_reader_create(stream->alphabet);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (const char *const *path = stream->paths; path < stream->paths + stream->path_count; path++) {
        if (!gs_corpus_check_path(*path, fault))
            return false;
        if (!g_file_test(*path, G_FILE_TEST_IS_DIR))
            g_ptr_array_add(files, (char *)*path);
        else if (gs_corpus_detect_encoding(path, 1, reader, stream->encoding, stream->monitor.cancellation,
                                           fault) == GS_DETECTION_MISMATCH)
            return false;
    }
    return gs_corpus_detect_encoding((const char *const *)files->pdata, files->len, reader, stream->encoding,
                                     stream->monitor.cancellation, fault) != GS_DETECTION_MISMATCH;
}

static bool decode_file(void *context, const gs_corpus_file *file) {
    stream_pass *pass = context;
    gs_corpus_stream *stream = pass->stream;
    if (!gs_corpus_monitor_poll(&stream->monitor, stream->counts.entry_count, 0, pass->fault))
        return false;
    gs_file_status status = gs_corpus_read_file(file, &pass->bytes);
    stream->counts.file_counts[status]++;
    if (status != GS_FILE_READ)
        return true;
    const gs_trace_details *details = gs_word_reader_decode_file(
        pass->reader, stream->encoding, file->path, pass->bytes.at, pass->bytes.count, &pass->word);
    bool should_continue = gs_trace_check_format(details, file->path, pass->fault);
    if (should_continue) {
        stream->counts.entry_count++;
        stream->counts.unknown_token_count += details->unknown_count;
        should_continue = pass->visit(
            pass->context, &(gs_corpus_entry){file->path, &pass->bytes, &pass->word, details}, pass->fault);
    }
    gs_alphabet_clear_transients(stream->alphabet);
    return should_continue;
}

bool gs_corpus_stream_visit_entries(gs_corpus_stream *stream, gs_corpus_entry_visitor *visit, void *context,
                                    gs_fault *fault) {
    g_autoptr(gs_word_reader) reader = gs_word_reader_create(stream->alphabet);
    stream_pass pass = {
        .stream = stream, .visit = visit, .context = context, .fault = fault, .reader = reader};
    bool is_ok = true;
    for (size_t i = 0; i < stream->path_count && is_ok; i++)
        is_ok = gs_corpus_visit_files(stream->paths[i], decode_file, &pass);
    gs_release(pass.bytes);
    gs_word_free(&pass.word);
    return is_ok;
}
