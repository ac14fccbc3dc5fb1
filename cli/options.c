#include "cli/options.h"

#include "cli/suggestion.h"

#include <inttypes.h>

/* Keeps every conversion of seconds to microseconds far from overflow. */
static const double MAX_SECONDS = 1e9;

static bool store_number(const gs_option *option, const char *text, uint64_t minimum, gs_fault *fault) {
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, minimum, INT64_MAX, &number, nullptr))
        return gs_fault_set(fault, "--%s takes a whole number from %" PRIu64 " to 2^63 - 1, not '%s'",
                            option->name, minimum, text);
    *(uint64_t *)option->value = number;
    return true;
}

/* Parses a positive decimal number with an optional suffix from `units`, and multiplies it by that suffix's
 * entry in `scales`. Returns 0 if `text` is invalid. */
static double parse_quantity(const char *text, const char *units, const double *scales) {
    size_t number_length = strspn(text, G_CSET_DIGITS ".");
    g_autofree char *number = g_strndup(text, number_length);
    char *end = nullptr;
    double value = g_ascii_strtod(number, &end);
    if (*end || !text[number_length])
        return *end ? 0 : value;
    const char *unit = strchr(units, g_ascii_tolower(text[number_length]));
    return unit && !text[number_length + 1] ? value * scales[unit - units] : 0;
}

static bool store_seconds(const gs_option *option, const char *text, gs_fault *fault) {
    double seconds = parse_quantity(text, "smhd", (const double[]){1, 60, 3600, 86400});
    if (seconds <= 0 || seconds > MAX_SECONDS)
        return gs_fault_set(
            fault, "--%s takes from just above 0 to 10^9 seconds, such as 60, 0.5, 10m or 2h, not '%s'",
            option->name, text);
    *(double *)option->value = seconds;
    return true;
}

static bool store_size(const gs_option *option, const char *text, gs_fault *fault) {
    double bytes = parse_quantity(text, "kmgt", (const double[]){0x1p10, 0x1p20, 0x1p30, 0x1p40});
    if (bytes < 1 || bytes > 0x1p62)
        return gs_fault_set(fault, "--%s takes a size such as 512M or 4G, not '%s'", option->name, text);
    *(uint64_t *)option->value = (uint64_t)bytes;
    return true;
}

static bool store_value(const gs_option *option, char *text, gs_fault *fault) {
    if (option->type == GS_OPTION_FLAG && text)
        return gs_fault_set(fault, "--%s takes no value", option->name);
    if (option->type != GS_OPTION_FLAG && !text)
        return gs_fault_set(fault, "--%s needs a value: --%s %s", option->name, option->name,
                            option->metavar);
    switch (option->type) {
    case GS_OPTION_FLAG:
        *(bool *)option->value = true;
        break;
    case GS_OPTION_STRING:
        *(const char **)option->value = text;
        break;
    case GS_OPTION_LIST: {
        GPtrArray **list = option->value;
        if (!*list)
            *list = g_ptr_array_new();
        g_ptr_array_add(*list, text);
        break;
    }
    case GS_OPTION_NUMBER:
    case GS_OPTION_COUNT:
        return store_number(option, text, option->type == GS_OPTION_COUNT, fault);
    case GS_OPTION_SECONDS:
        return store_seconds(option, text, fault);
    case GS_OPTION_SIZE:
        return store_size(option, text, fault);
    }
    return true;
}

const gs_option *gs_command_get_option(const gs_command *command, size_t index) {
    for (size_t group = 0; group < G_N_ELEMENTS(command->option_groups); group++)
        for (const gs_option *option = command->option_groups[group]; option && option->name; option++)
            if (index-- == 0)
                return option;
    return nullptr;
}

static bool has_option_syntax(const char *argument) {
    return argument[0] == '-' && argument[1] && !g_ascii_isdigit(argument[1]);
}

/* Returns the name in -name, --name or --name=value. Free with g_free. */
static char *extract_option_name(const char *argument) {
    argument += argument[1] == '-' ? 2 : 1;
    return g_strndup(argument, strcspn(argument, "="));
}

/* Sets *value to the inline value of `argument`, as in --name=value and -nvalue, or to NULL. */
static const gs_option *find_option(const gs_command *command, char *argument, char **value) {
    g_autofree char *name = extract_option_name(argument);
    const gs_option *option = nullptr, *short_match = nullptr;
    for (size_t i = 0; (option = gs_command_get_option(command, i)) && !g_str_equal(option->name, name); i++)
        if (option->short_name == argument[1])
            short_match = option;
    if (argument[1] == '-') {
        char *equals = strchr(argument, '=');
        *value = equals ? equals + 1 : nullptr;
        return option;
    }
    *value = argument[2] ? argument + 2 + (argument[2] == '=') : nullptr;
    /* -oracles is a typo for --oracles, and must not be parsed as -o racles. */
    return option ? nullptr : short_match;
}

static bool report_unknown_option(const gs_command *command, const char *argument, gs_fault *fault) {
    g_autofree char *name = extract_option_name(argument);
    gs_suggestion suggestion = {.query = name};
    const gs_option *option = nullptr;
    for (size_t i = 0; (option = gs_command_get_option(command, i)); i++)
        gs_suggestion_add_candidate(&suggestion, option->name);
    gs_suggestion_add_candidate(&suggestion, "help");
    if (suggestion.best_match)
        return gs_fault_set(fault, "%s has no option %s\n  Did you mean --%s?", command->name, argument,
                            suggestion.best_match);
    return gs_fault_set(fault,
                        "%s has no option %s\n  See the options:  greystate %s --help\n"
                        "  An argument that starts with a dash goes after --.",
                        command->name, argument, command->name);
}

/* In `-o --time 5` the value of -o is missing. `--name=--time` passes an option name as a value. */
static bool is_option_value(const gs_command *command, char *argument) {
    char *unused = nullptr;
    return argument &&
           !(g_str_has_prefix(argument, "--") && (!argument[2] || find_option(command, argument, &unused)));
}

bool gs_options_parse(const gs_command *command, char **argv, gs_arguments *arguments,
                      bool *is_help_requested, gs_fault *fault) {
    int positional_count = 0, count_before_separator = -1;
    for (char **next = argv, *argument = nullptr; (argument = *next++);) {
        if (count_before_separator >= 0 || !has_option_syntax(argument)) {
            argv[positional_count++] = argument;
        } else if (g_str_equal(argument, "--")) {
            count_before_separator = positional_count;
        } else if (g_str_equal(argument, "--help") || g_str_equal(argument, "-h")) {
            *is_help_requested = true;
            return true;
        } else {
            char *value = nullptr;
            const gs_option *option = find_option(command, argument, &value);
            if (!option)
                return report_unknown_option(command, argument, fault);
            if (!value && option->type != GS_OPTION_FLAG && is_option_value(command, *next))
                value = *next++;
            if (!store_value(option, value, fault))
                return false;
        }
    }
    argv[positional_count] = nullptr;
    *arguments = (gs_arguments){argv, positional_count,
                                count_before_separator < 0 ? positional_count : count_before_separator};
    return true;
}
