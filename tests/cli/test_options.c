#include "cli/options.h"
#include "tests/support/check.h"

static struct {
    bool flag;
    const char *text;
    GPtrArray *list;
    uint64_t number, count, size;
    double seconds;
} parsed_values;

static const gs_option first_option_group[] = {
    {.name = "resume", .type = GS_OPTION_FLAG, .value = &parsed_values.flag},
    {.name = "output",
     .metavar = "DIR",
     .type = GS_OPTION_STRING,
     .value = &parsed_values.text,
     .short_name = 'o'},
    {.name = "oracles", .metavar = "X", .type = GS_OPTION_LIST, .value = &parsed_values.list},
    {}};
static const gs_option last_option_group[] = {
    {.name = "seed", .metavar = "N", .type = GS_OPTION_NUMBER, .value = &parsed_values.number},
    {.name = "jobs", .metavar = "N", .type = GS_OPTION_COUNT, .value = &parsed_values.count},
    {.name = "memory", .metavar = "SIZE", .type = GS_OPTION_SIZE, .value = &parsed_values.size},
    {.name = "time", .metavar = "SECONDS", .type = GS_OPTION_SECONDS, .value = &parsed_values.seconds},
    {}};
static const gs_command command = {
    .name = "try", .option_groups = {first_option_group, nullptr, nullptr, last_option_group}};

static gs_arguments arguments;
static gs_fault fault;
static bool is_help_requested;

static bool parse_command_line(const char *line) {
    static char buffer[256], *argv[32];
    g_strlcpy(buffer, line, sizeof buffer);
    char *remaining_text = buffer;
    for (size_t i = 0; (argv[i] = strsep(&remaining_text, " "));)
        i++;
    fault = (gs_fault){};
    is_help_requested = false;
    return gs_options_parse(&command, argv, &arguments, &is_help_requested, &fault);
}

static void options_are_parsed_at_any_position_in_any_syntax(void **state) {
    (void)state;
    require(parse_command_line(
        "a --resume -o run b --oracles=x=y --oracles z --seed 0 --jobs=3 --memory 1.5g --time 2m c"));
    g_autofree char *positional_arguments = g_strjoinv(" ", arguments.at);
    assert_string_equal(positional_arguments, "a b c");
    assert_int_equal(arguments.count_before_separator, 3);
    assert_true(parsed_values.flag && parsed_values.count == 3 && parsed_values.size == 3U << 29 &&
                parsed_values.seconds == 120);
    assert_string_equal(parsed_values.text, "run");
    assert_int_equal(parsed_values.list->len, 2);
    assert_string_equal(parsed_values.list->pdata[0], "x=y");
    require(parse_command_line("-oelse"));
    assert_string_equal(parsed_values.text, "else");
}

static void negative_numbers_and_arguments_after_the_separator_are_positional(void **state) {
    (void)state;
    require(parse_command_line("-5 - -- --help -- -o"));
    g_autofree char *positional_arguments = g_strjoinv(" ", arguments.at);
    assert_string_equal(positional_arguments, "-5 - --help -- -o");
    assert_int_equal(arguments.count_before_separator, 2);
    assert_false(is_help_requested);
}

static void invalid_options_are_rejected_with_a_hint(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"--tiem 5", "Did you mean --time?"},
        {"--mem=4G", "Did you mean --memory?"},
        {"-oracles w", "Did you mean --oracles?"},
        {"--quux", "greystate try --help"},
        {"-o", "--output needs a value"},
        {"-o --time 5", "--output needs a value"},
        {"--resume=no", "takes no value"},
        {"--jobs 0", "from 1"},
        {"--seed -1", "from 0"},
        {"--seed 18446744073709551616", "from 0"},
        {"--seed 12x", "'12x'"},
        {"--time 0", "above 0"},
        {"--time nan", "'nan'"},
        {"--time 1.2.3", "'1.2.3'"},
        {"--time 5ms", "'5ms'"},
        {"--time=", "''"},
        {"--memory 4X", "512M"},
        {"--memory 99999999999T", "512M"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_false(parse_command_line(cases[i][0]));
        assert_contains(fault.text, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_are_parsed_at_any_position_in_any_syntax),
        cmocka_unit_test(negative_numbers_and_arguments_after_the_separator_are_positional),
        cmocka_unit_test(invalid_options_are_rejected_with_a_hint),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
