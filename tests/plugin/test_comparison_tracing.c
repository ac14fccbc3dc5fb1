/* Real fuzzers on errors that only the operands of comparisons reveal. */
#include "tests/support/fuzzers.h"
#include "tests/support/harnesses.h"

/* Each error is error_depth steps deep, at most 20. No keyword is in the binary. */
#define MAKE_HARNESS(error_depth, checks)                                                                    \
    "#include <greystate/harness.h>\n"                                                                       \
    "#include <stdlib.h>\n"                                                                                  \
    "#include <string.h>\n"                                                                                  \
    "const gs_input gs_inputs[] = {GS_MESSAGE(\"a\", \"A\"), GS_MESSAGE(\"b\", \"B\"),\n"                    \
    "    GS_MESSAGE(\"key\", \"K\\0\\0\\0\\0\\0\\0\\0\\0\\0\\0\"), GS_MESSAGE(\"say\", \"SAY 12\"), {0}};\n" \
    "static unsigned depth;\n"                                                                               \
    "static char *make_keyword(unsigned seed) {\n"                                                           \
    "    static char keyword[13];\n"                                                                         \
    "    for (int i = 0; i < 12; i++) keyword[i] = 'a' + (seed = seed * 69069 + depth) / 65536 % 26;\n"      \
    "    return keyword;\n"                                                                                  \
    "}\n"                                                                                                    \
    "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"                                     \
    "    if (depth < " #error_depth ") {\n"                                                                  \
    "        depth = size == 1 && data[0] == \"ABBABAAABBBABABBAABA\"[depth] ? depth + 1 : 0;\n"             \
    "        gs_output(\"%u\", depth);\n"                                                                    \
    "        return;\n"                                                                                      \
    "    }\n"                                                                                                \
    "    char line[64] = {0};\n"                                                                             \
    "    memcpy(line, data, size < 63 ? size : 63);\n"                                                       \
    "    uint64_t value;\n"                                                                                  \
    "    memcpy(&value, line + 2, 8);\n"                                                                     \
    "    if (line[0] == 'K' && value == 0x9e3779b97f4a7c15) gs_error(\"constant\");\n"                       \
    "    if (strncmp(line, \"SAY \", 4) == 0 && strcmp(line + 4, make_keyword(1)) == 0)\n"                   \
    "        gs_error(\"keyword\");\n" checks "}\n"

/* The call of rand rules out snapshots. */
static const char shallow_source[] = MAKE_HARNESS(2, "    rand();\n") "void gs_reset(void) { depth = 0; }\n";
static const char deep_source[] = MAKE_HARNESS(
    20, "    if (strncasecmp(line, make_keyword(2), 12) == 0) gs_error(\"strncasecmp\");\n"
        "    if (line[0] == 'S' && strstr(line, make_keyword(3))) gs_error(\"strstr\");\n"
        "    if (line[0] == 'S' && memmem(data, size, make_keyword(4), 12)) gs_error(\"memmem\");\n"
        "    if (size == 300 && memcmp(data + 200, make_keyword(5), 12) == 0) gs_error(\"long\");\n"
        "    if (strtoull(line + 4, 0, 10) == 918273645546372819) gs_error(\"decimal\");\n"
        "    const char *keyword = make_keyword(6);\n"
        "    for (int i = 0; line[4 + i] == keyword[i]; i++) if (i == 11) gs_error(\"loop\");\n"
        "    switch (__builtin_bswap32(value)) {\n"
        "    case 0x12f45678: gs_output(\"first\"); break;\n"
        "    case 0x7f3a9c11: gs_error(\"case\");\n"
        "    }\n");

#define SHALLOW_LABELS "constant keyword"
#define DEEP_LABELS SHALLOW_LABELS " strncasecmp strstr memmem long decimal loop case"

static bool has_reported_labels(const char *report_path, const char *labels) {
    g_auto(GStrv) names = g_strsplit(labels, " ", -1);
    json_auto_t *report = json_load_file(report_path, 0, nullptr);
    for (char **name = names; *name; name++)
        if (!gs_find_reported_finding(report, *name))
            return false;
    return true;
}

/* labels are separated by spaces. */
static void wait_for_findings(gs_process *process, const char *run_directory, const char *labels) {
    const char *report_path = gs_format_string("%s/report.json", run_directory);
    gs_wait_until(gs_assert_running(process) && has_reported_labels(report_path, labels));
    gs_expect_status(gs_interrupt_process(process), 0);
    assert_null(strstr(gs_read_text(report_path), "crash:"));
}

static void learn_with_each_fuzzer(const char *labels) {
    static const char *const fuzzers[] = {"afl", "libfuzzer"};
    for (size_t i = 0; i < G_N_ELEMENTS(fuzzers); i++)
        wait_for_findings(gs_start_process("greystate", "learn", "target", "-o", fuzzers[i], "--fuzzer",
                                           fuzzers[i], "--oracles", "corpus,w,mutation", "--time", "600"),
                          fuzzers[i], labels);
}

static void each_kind_of_comparison_is_solved_in_a_deep_state(void **) {
    gs_build_test_target(deep_source, nullptr);
    learn_with_each_fuzzer(DEEP_LABELS);
}

static void comparisons_are_traced_in_forked_processes(void **) {
    gs_build_test_target(shallow_source, "--fork");
    learn_with_each_fuzzer(SHALLOW_LABELS);
}

static void comparisons_are_traced_under_the_sanitizers(void **) {
    gs_build_test_target(shallow_source, "--sanitize");
    learn_with_each_fuzzer(SHALLOW_LABELS);
}

static void comparisons_are_traced_in_a_users_campaign(void **) {
    gs_build_test_target(shallow_source, nullptr);
    wait_for_findings(gs_start_process(GS_AFL_ENV, GS_AFL_MUTATOR_ENV, "afl-fuzz", "-i", "target/seeds", "-o",
                                       "out", "-t", "5000", "--", "target/afl"),
                      "out/greystate", SHALLOW_LABELS);
}

/* Each replacement breaks the checksum, which is compared before the constants. */
static void checksum_is_repaired_after_a_replacement(void **) {
    gs_build_test_target(
        "#include <greystate/harness.h>\n"
        "const gs_input gs_inputs[] = {GS_MESSAGE(\"ping\", \"PINGPONGPINGPONG\\0\"), {0}};\n"
        "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
        "    uint8_t sum = 0;\n"
        "    for (size_t i = 0; size == 17 && i < 16; i++) sum ^= data[i];\n"
        "    if (size != 17 || sum != data[16]) return gs_output(\"damaged\");\n"
        "    gs_output(\"valid\");\n"
        "    if (*(uint64_t *)data == 0x9e3779b97f4a7c15 &&\n"
        "        *(uint64_t *)(data + 8) == 0xbf58476d1ce4e5b9) gs_error(\"key\");\n"
        "}\n",
        nullptr);
    learn_with_each_fuzzer("key");
}

/* strncmp stops at the first difference, so it never reads the inaccessible page after "xy". */
static void operand_is_not_read_past_an_accessible_page(void **) {
    gs_build_test_target("#include <greystate/harness.h>\n"
                         "#include <string.h>\n"
                         "#include <sys/mman.h>\n"
                         "const gs_input gs_inputs[] = {GS_MESSAGE(\"key\", \"12345678\"), {0}};\n"
                         "static char *end;\n"
                         "void gs_init(void) {\n"
                         "    end = (char *)mmap(0, 8192, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 4096;\n"
                         "    mprotect(end, 4096, PROT_NONE);\n"
                         "    memcpy(end - 2, \"xy\", 2);\n"
                         "}\n"
                         "void gs_reset(void) {}\n"
                         "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                         "    gs_output(\"%d\", strncmp(end - 2, \"xz345678\", 8) == 0);\n"
                         "    if (size == 8 && *(uint64_t *)data == 0x9e3779b97f4a7c15) gs_error(\"key\");\n"
                         "}\n",
                         nullptr);
    learn_with_each_fuzzer("key");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(each_kind_of_comparison_is_solved_in_a_deep_state),
        gs_scratch_test(comparisons_are_traced_in_forked_processes),
        gs_scratch_test(comparisons_are_traced_under_the_sanitizers),
        gs_scratch_test(comparisons_are_traced_in_a_users_campaign),
        gs_scratch_test(checksum_is_repaired_after_a_replacement),
        gs_scratch_test(operand_is_not_read_past_an_accessible_page),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
