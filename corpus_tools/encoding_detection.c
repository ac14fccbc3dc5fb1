#include "corpus_tools/encoding_detection.h"

#include "base/text.h"
#include "corpus_tools/codec.h"
#include "corpus_tools/files.h"

#include <assert.h>

enum {
    SAMPLE_FILE_COUNT = 256,
    SAMPLE_BYTES = 4096, /* per file */
    /* Another encoding needs the vote of one file in this many, which is unlikely by chance. */
    QUORUM_DIVISOR = 8,
};

static constexpr double MIN_RAW_SCORE = 0.75; /* for suggesting that encoding */

typedef struct encoding_detector {
    gs_word_reader *reader;
    const gs_cancellation *cancellation;
    gs_encoding specified_encoding, effective_encoding;
    gs_bytes bytes;
    size_t file_count, magic_file_count;
    size_t decodable_file_count;           /* files in which effective_encoding decodes anything */
    size_t vote_counts[GS_ENCODING_COUNT]; /* files that score high in it, and above effective_encoding */
    size_t matching_file_count;            /* files that score highest in effective_encoding */
} encoding_detector;

/* Without the magic prefix, `fuzz` is not an alternative: with enough inputs, any text is well-formed in it.
 * For the same reason it loses a tie with text, which is never well-formed by chance. */
static void classify_file(encoding_detector *detector, size_t size) {
    double scores[GS_ENCODING_COUNT];
    for (gs_encoding encoding = 0; encoding < GS_ENCODING_COUNT; encoding++)
        scores[encoding] =
            gs_word_reader_score_encoding(detector->reader, encoding, detector->bytes.at, size);
    bool has_magic = gs_has_magic(detector->bytes.at, size);
    if (!has_magic &&
        (detector->specified_encoding != GS_ENCODING_FUZZ || (scores[GS_ENCODING_TEXT] == 1 && size > 1)))
        scores[GS_ENCODING_FUZZ] = 0;
    /* Short messages occur by chance, and an input's message is often its name. */
    if (detector->effective_encoding != GS_ENCODING_RAW &&
        (scores[GS_ENCODING_RAW] < MIN_RAW_SCORE || scores[GS_ENCODING_RAW] <= scores[GS_ENCODING_TEXT]))
        scores[GS_ENCODING_RAW] = 0;
    assert(detector->effective_encoding < GS_ENCODING_COUNT);
    gs_encoding alternative = detector->effective_encoding == 0 ? 1 : 0;
    for (gs_encoding encoding = 0; encoding < GS_ENCODING_COUNT; encoding++)
        if (encoding != detector->effective_encoding && scores[encoding] > scores[alternative])
            alternative = encoding;
    double effective_score = scores[detector->effective_encoding],
           min_score = detector->specified_encoding == GS_ENCODING_FUZZ ? 0.8 : 0.5;
    detector->decodable_file_count += effective_score > 0 || has_magic;
    detector->matching_file_count += effective_score > scores[alternative] && effective_score >= 0.5;
    detector->vote_counts[alternative] +=
        scores[alternative] > effective_score && scores[alternative] >= min_score;
}

static bool is_blank(const gs_bytes *bytes) {
    for (size_t i = 0; i < bytes->count; i++)
        if (!g_ascii_isspace(bytes->at[i]))
            return false;
    return true;
}

/* With GS_ENCODING_UNSPECIFIED, the search for a file with the magic prefix continues past the sample. */
static bool sample_file(void *context, const gs_corpus_file *file) {
    encoding_detector *detector = context;
    if (gs_is_cancelled(detector->cancellation))
        return false;
    if (gs_corpus_read_file(file, &detector->bytes) != GS_FILE_READ ||
        (detector->specified_encoding == GS_ENCODING_TEXT && is_blank(&detector->bytes)))
        return true;
    detector->magic_file_count += gs_has_magic(detector->bytes.at, detector->bytes.count);
    if (detector->file_count < SAMPLE_FILE_COUNT) {
        detector->file_count++;
        classify_file(detector, MIN(detector->bytes.count, SAMPLE_BYTES));
    }
    return detector->file_count < SAMPLE_FILE_COUNT ||
           (detector->specified_encoding == GS_ENCODING_UNSPECIFIED && !detector->magic_file_count);
}

static bool check_votes(const encoding_detector *detector, const char *corpus_name, gs_fault *fault) {
    gs_encoding best = 0;
    for (gs_encoding encoding = 0; encoding < GS_ENCODING_COUNT; encoding++)
        best = detector->vote_counts[encoding] > detector->vote_counts[best] ? encoding : best;
    const char *summary = nullptr,
               *effective_name = gs_encoding_get_name(detector->effective_encoding, &summary);
    const char *best_name = gs_encoding_get_name(best, nullptr);
    bool has_better_encoding = detector->vote_counts[best] > detector->matching_file_count &&
                               detector->vote_counts[best] * QUORUM_DIVISOR >= detector->file_count;
    if (detector->specified_encoding == GS_ENCODING_UNSPECIFIED && !detector->magic_file_count) {
        g_autofree char *suggestion =
            has_better_encoding
                ? g_strdup_printf("\n  It looks like %s: add --encoding %s", best_name, best_name)
                : nullptr;
        return gs_fault_set(fault,
                            "no file in %s starts with the prefix of greystate's fuzzer inputs, so it needs "
                            "--encoding\n"
                            "  --encoding text   input names, separated by white space or commas\n"
                            "  --encoding bytes  one byte an input, for inputs that are named by numbers\n"
                            "  --encoding raw    the bytes of the declared messages, concatenated\n"
                            "  --encoding fuzz   fuzzer inputs that lost the prefix, as after afl-tmin%s",
                            corpus_name, suggestion ? suggestion : "");
    }
    if (has_better_encoding)
        return gs_fault_set(fault,
                            "%s is not in the encoding \"%s\": %zu of the %zu files sampled read as \"%s\"\n"
                            "  Use --encoding %s",
                            corpus_name, effective_name, detector->vote_counts[best], detector->file_count,
                            best_name, best_name);
    return detector->effective_encoding == GS_ENCODING_FUZZ || detector->decodable_file_count ||
           gs_fault_set(fault,
                        "read as \"%s\" (%s), %s names no input of this target\n"
                        "  It may belong to another target.\n  %sIf `greystate build` made its fuzzer, use "
                        "--encoding fuzz",
                        effective_name, summary, corpus_name,
                        detector->effective_encoding == GS_ENCODING_RAW
                            ? ""
                            : "If it holds messages, use --encoding raw\n  ");
}

gs_detection_result gs_corpus_detect_encoding(const char *const *paths, size_t path_count,
                                              gs_word_reader *reader, gs_encoding encoding,
                                              const gs_cancellation *cancellation, gs_fault *fault) {
    encoding_detector detector = {.reader = reader,
                                  .cancellation = cancellation,
                                  .specified_encoding = encoding,
                                  .effective_encoding = gs_encoding_resolve_default(encoding)};
    for (size_t i = 0; i < path_count && gs_corpus_visit_files(paths[i], sample_file, &detector);)
        i++;
    gs_release(detector.bytes);
    if (!detector.file_count || gs_is_cancelled(cancellation))
        return GS_DETECTION_NO_ENTRIES;
    g_autofree char *first_path = gs_text_make_printable(paths[0]);
    g_autofree char *corpus_name =
        path_count > 1 ? g_strdup_printf("the corpus of %s and %zu more", first_path, path_count - 1)
                       : g_strdup(first_path);
    return check_votes(&detector, corpus_name, fault) ? GS_DETECTION_MATCH : GS_DETECTION_MISMATCH;
}
