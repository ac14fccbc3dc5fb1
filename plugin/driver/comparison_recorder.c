#include "plugin/driver/comparison_recorder.h"

#include "base/libc/random.h"
#include "plugin/driver/import_hooks.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

#define CALL_SITE ((uint32_t)gs_mix_bits((uintptr_t)__builtin_return_address(0)))

enum {
    SITE_COUNTER_COUNT = 2048,
    MAX_ENTRIES_PER_SITE = 512, /* keeps one loop from filling the log */
    MIN_PAGE_BYTES = 4096,
};

static struct {
    gs_comparison_log *log;
    gs_import_slots slots;
    bool is_started;
    gs_random random;
    uint16_t site_entry_counts[SITE_COUNTER_COUNT];
} recorder;

static uint16_t *get_site_entry_count(uint32_t site) {
    return &recorder.site_entry_counts[site % SITE_COUNTER_COUNT];
}

/* Returns nullptr if the comparison is dropped. Threads of the target may race here, which can only lose or
 * mix entries. */
static gs_comparison_entry *append_entry(uint32_t site, gs_comparison_kind kind) {
    uint32_t index = *(volatile uint32_t *)&recorder.log->entry_count;
    uint16_t *site_entry_count = get_site_entry_count(site);
    if (!recorder.is_started || index >= GS_COMPARISON_LOG_CAPACITY ||
        *site_entry_count >= MAX_ENTRIES_PER_SITE)
        return nullptr;
    recorder.log->entry_count = index + 1;
    gs_comparison_entry *entry = &recorder.log->entries[index];
    entry->site = site;
    entry->occurrence = (*site_entry_count)++;
    entry->kind = kind;
    return entry;
}

/* Integers */

static void record_integers(uint32_t site, gs_comparison_kind kind, uint8_t size, uint64_t first,
                            uint64_t second) {
    gs_comparison_entry *entry = append_entry(site, kind);
    if (!entry)
        return;
    entry->sizes[0] = entry->sizes[1] = size;
    entry->integers[0] = first;
    entry->integers[1] = second;
}

#define DEFINE_INTEGER_HOOKS(size, type)                                                                     \
    static void hook_cmp##size(type first, type second) {                                                    \
        record_integers(CALL_SITE, GS_COMPARE_INTEGERS, size, first, second);                                \
    }                                                                                                        \
    static void hook_const_cmp##size(type constant, type value) {                                            \
        record_integers(CALL_SITE, GS_COMPARE_CONSTANT, size, value, constant);                              \
    }

DEFINE_INTEGER_HOOKS(1, uint8_t)
DEFINE_INTEGER_HOOKS(2, uint16_t)
DEFINE_INTEGER_HOOKS(4, uint32_t)
DEFINE_INTEGER_HOOKS(8, uint64_t)

/* table holds the number of cases, the width of value in bits, and the cases. The cases of a switch in a loop
 * would use up the site's entries in the first iterations, so later iterations record one random case. */
static void hook_switch(uint64_t value, const uint64_t *table) {
    uint32_t site = CALL_SITE;
    uint64_t case_count = table[0];
    uint8_t size = (uint8_t)((table[1] + 7) / 8);
    const uint64_t *cases = table + 2;
    uint64_t first_index = gs_random_draw_below(&recorder.random, case_count);
    for (uint64_t i = 0; i < case_count; i++) {
        if (i > 0 && *get_site_entry_count(site) >= MAX_ENTRIES_PER_SITE / 2)
            break;
        record_integers(site, GS_COMPARE_CASE, size, value, cases[(first_index + i) % case_count]);
    }
}

/* Memory and strings */

typedef struct operand {
    const uint8_t *data;
    size_t max_size;
} operand;

/* A comparison may stop at the first difference, so an operand need not be terminated, nor be as long as its
 * size says. Only the pages that the comparison has certainly read are read here: those up to
 * last_read_index. A loop does this, because the sanitizers check memcpy. */
static uint8_t copy_operand(uint8_t *destination, operand source, size_t last_read_index, bool is_string) {
    size_t size = 0;
    for (const volatile uint8_t *byte = source.data; size < source.max_size && size < GS_MAX_OPERAND_BYTES;
         byte++) {
        if ((size > last_read_index && (uintptr_t)byte % MIN_PAGE_BYTES == 0) || (is_string && !*byte))
            break;
        destination[size++] = *byte;
    }
    return (uint8_t)size;
}

static void record_operands(uint32_t site, gs_comparison_kind kind, bool is_string, operand first,
                            operand second, size_t last_read_index) {
    gs_comparison_entry *entry = append_entry(site, kind);
    if (!entry)
        return;
    entry->sizes[0] = copy_operand(entry->bytes[0], first, last_read_index, is_string);
    /* A search reads the whole needle. */
    entry->sizes[1] = copy_operand(entry->bytes[1], second,
                                   kind == GS_COMPARE_SUBSTRING ? SIZE_MAX : last_read_index, is_string);
}

/* Returns result. Operands that are equal leave nothing to replace, and are not recorded. */
static int record_ordering(uint32_t site, gs_comparison_kind kind, bool ignores_case, const void *first,
                           const void *second, size_t max_size, int result) {
    if (result == 0)
        return result;
    const uint8_t *left = first, *right = second;
    size_t index = 0;
    while (index < GS_MAX_OPERAND_BYTES &&
           (ignores_case ? tolower(left[index]) == tolower(right[index]) : left[index] == right[index]))
        index++;
    record_operands(site, kind, kind == GS_COMPARE_STRINGS, (operand){left, max_size},
                    (operand){right, max_size}, index);
    return result;
}

/* Each hook calls the real function first, so that an invalid argument faults where it would without it. */

static int hook_memcmp(const void *first, const void *second, size_t size) {
    return record_ordering(CALL_SITE, GS_COMPARE_MEMORY, false, first, second, size,
                           memcmp(first, second, size));
}

static int hook_strcmp(const char *first, const char *second) {
    return record_ordering(CALL_SITE, GS_COMPARE_STRINGS, false, first, second, SIZE_MAX,
                           strcmp(first, second));
}

static int hook_strncmp(const char *first, const char *second, size_t size) {
    return record_ordering(CALL_SITE, GS_COMPARE_STRINGS, false, first, second, size,
                           strncmp(first, second, size));
}

static int hook_strcasecmp(const char *first, const char *second) {
    return record_ordering(CALL_SITE, GS_COMPARE_STRINGS, true, first, second, SIZE_MAX,
                           strcasecmp(first, second));
}

static int hook_strncasecmp(const char *first, const char *second, size_t size) {
    return record_ordering(CALL_SITE, GS_COMPARE_STRINGS, true, first, second, size,
                           strncasecmp(first, second, size));
}

/* Returns match. A search that fails has read the whole of a string. */
static const char *record_string_search(uint32_t site, const char *haystack, const char *needle,
                                        const char *match) {
    if (!match)
        record_operands(site, GS_COMPARE_SUBSTRING, true, (operand){(const uint8_t *)haystack, SIZE_MAX},
                        (operand){(const uint8_t *)needle, SIZE_MAX}, SIZE_MAX);
    return match;
}

static const char *hook_strstr(const char *haystack, const char *needle) {
    return record_string_search(CALL_SITE, haystack, needle, strstr(haystack, needle));
}

static const char *hook_strcasestr(const char *haystack, const char *needle) {
    return record_string_search(CALL_SITE, haystack, needle, strcasestr(haystack, needle));
}

static const void *hook_memmem(const void *haystack, size_t haystack_size, const void *needle,
                               size_t needle_size) {
    const void *match = memmem(haystack, haystack_size, needle, needle_size);
    if (!match)
        record_operands(CALL_SITE, GS_COMPARE_SUBSTRING, false, (operand){haystack, haystack_size},
                        (operand){needle, needle_size}, 0);
    return match;
}

#define COVERAGE_HOOK(name) {"__sanitizer_cov_trace_" #name, (gs_any_function *)hook_##name}
#define LIBC_HOOK(name) {#name, (gs_any_function *)hook_##name}

bool gs_comparison_recorder_open(gs_comparison_log *log, gs_fault *fault) {
    static const gs_import_hook hooks[] = {
        COVERAGE_HOOK(cmp1),
        COVERAGE_HOOK(cmp2),
        COVERAGE_HOOK(cmp4),
        COVERAGE_HOOK(cmp8),
        COVERAGE_HOOK(const_cmp1),
        COVERAGE_HOOK(const_cmp2),
        COVERAGE_HOOK(const_cmp4),
        COVERAGE_HOOK(const_cmp8),
        COVERAGE_HOOK(switch),
        LIBC_HOOK(memcmp),
        LIBC_HOOK(strcmp),
        LIBC_HOOK(strncmp),
        LIBC_HOOK(strcasecmp),
        LIBC_HOOK(strncasecmp),
        LIBC_HOOK(strstr),
        LIBC_HOOK(strcasestr),
        LIBC_HOOK(memmem),
        {"bcmp", (gs_any_function *)hook_memcmp},
    };
    assert(!recorder.log);
    recorder.log = log;
    return gs_import_slots_find(&recorder.slots, hooks, sizeof hooks / sizeof *hooks, fault);
}

void gs_comparison_recorder_start(void) {
    assert(recorder.log && !recorder.is_started);
    memset(recorder.site_entry_counts, 0, sizeof recorder.site_entry_counts);
    recorder.random.state = recorder.log->seed;
    recorder.is_started = true;
    gs_import_slots_toggle_hooks(&recorder.slots);
}

void gs_comparison_recorder_stop(void) {
    if (recorder.is_started)
        gs_import_slots_toggle_hooks(&recorder.slots);
    recorder.is_started = false;
}
