#include "tests/support/harnesses.h"

const char *gs_write_harness(const char *name, const char *declarations, const char *step_body) {
    const char *path = gs_format_string("%s.c", name);
    gs_write_text(
        path, gs_format_string(
                  "#include <greystate/harness.h>\n#include <assert.h>\n#include <errno.h>\n"
                  "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n"
                  "const gs_input gs_inputs[] = {{.name = \"a\"}, {.name = \"b\"}, {.name = \"c\"}, {0}};\n"
                  "%s\nvoid gs_step(unsigned input, const uint8_t *data, size_t size) {\n%s\n}\n",
                  declarations, step_body));
    return path;
}

const char *gs_json_get_string(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "(missing)";
}

json_int_t gs_json_get_integer(const json_t *object, const char *key) {
    require(json_is_integer(json_object_get(object, key)));
    return json_integer_value(json_object_get(object, key));
}

json_t *gs_find_reported_finding(const json_t *report, const char *label) {
    const json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (strcmp(gs_json_get_string(json_array_get(findings, i), "label"), label) == 0)
            return json_array_get(findings, i);
    return nullptr;
}

const char *gs_join_finding_inputs(const json_t *finding) {
    const json_t *inputs = json_object_get(finding, "inputs");
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t i = 0; i < json_array_size(inputs); i++)
        g_string_append_printf(text, i ? " %s" : "%s", json_string_value(json_array_get(inputs, i)));
    return gs_format_string("%s", text->str);
}
