/* The frequency of each output at one step. */
#ifndef GS_TARGETS_WRAPPERS_OUTPUT_HISTOGRAM_H
#define GS_TARGETS_WRAPPERS_OUTPUT_HISTOGRAM_H

#include "model/word.h"

typedef struct gs_output_frequency {
    gs_symbol output;
    uint32_t count;
} gs_output_frequency;

/* Initialize with {0}, and free with gs_release(histogram.frequencies). */
typedef struct gs_output_histogram {
    GS_VECTOR(gs_output_frequency) frequencies; /* in descending order of count */
    uint32_t total_count;
} gs_output_histogram;

static inline void gs_output_histogram_clear(gs_output_histogram *histogram) {
    histogram->frequencies.count = histogram->total_count = 0;
}

static inline void gs_output_histogram_add(gs_output_histogram *histogram, gs_symbol output) {
    size_t index = 0;
    while (index < histogram->frequencies.count && histogram->frequencies.at[index].output != output)
        index++;
    if (index == histogram->frequencies.count)
        gs_push(histogram->frequencies, (gs_output_frequency){output, 0});
    gs_output_frequency incremented = {output, histogram->frequencies.at[index].count + 1};
    for (; index > 0 && histogram->frequencies.at[index - 1].count < incremented.count; index--)
        histogram->frequencies.at[index] = histogram->frequencies.at[index - 1];
    histogram->frequencies.at[index] = incremented;
    histogram->total_count++;
}

/* Returns the number of samples that differ from the most frequent output. */
static inline uint32_t gs_output_histogram_get_minority_count(const gs_output_histogram *histogram) {
    return histogram->total_count ? histogram->total_count - histogram->frequencies.at[0].count : 0;
}

static inline uint32_t gs_output_histogram_get_count(const gs_output_histogram *histogram, gs_symbol output) {
    for (size_t i = 0; i < histogram->frequencies.count; i++)
        if (histogram->frequencies.at[i].output == output)
            return histogram->frequencies.at[i].count;
    return 0;
}

/* Returns true if the minority is a quarter of the samples or more, which is too much for voting. */
static inline bool gs_output_histogram_is_random(const gs_output_histogram *histogram) {
    return histogram->total_count &&
           gs_output_histogram_get_minority_count(histogram) * 4 >= histogram->total_count;
}

#endif
