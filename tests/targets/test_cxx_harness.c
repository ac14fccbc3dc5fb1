/* Harnesses in C++: their languages, constructors, snapshots and exceptions. */
#include "tests/support/harnesses.h"

#define HARNESS_HEAD                                                                                         \
    "#include <greystate/harness.h>\n"                                                                       \
    "const gs_input gs_inputs[] = {{.name = \"a\"}, {.name = \"b\"}, GS_MESSAGE(\"c\", \"x\"), {0}};\n"

static const char *build_target(const char *shell_arguments) {
    return gs_expect_status(gs_run_shell(gs_format_string("greystate build -o built %s", shell_arguments)), 0)
        ->out;
}

static void expect_finding(const char *word, const char *label, const char *source, const char *report) {
    gs_process *process = gs_run_shell(gs_format_string("greystate run built %s", word));
    assert_contains(process->out, label);
    assert_contains(process->err, source);
    assert_contains(process->err, report);
}

static void cxx_and_c_sources_link_together_under_their_own_standards(void **) {
    gs_write_text("h.cc", HARNESS_HEAD
                  "extern \"C\" long get_c_version(); long get_first(), get_second(), get_third();\n"
                  "void gs_step(unsigned, const uint8_t *, size_t) {\n"
                  "gs_output(\"%ld %ld\", get_c_version(), get_first() + get_second() - get_third()); }");
    gs_write_text("version.c",
                  "long get_c_version(void) { int class = 0; return __STDC_VERSION__ + class; }");
    gs_write_text("first.cpp", "long get_first() { return __cplusplus; }");
    gs_write_text("second.cxx", "long get_second() { return __cplusplus; }");
    gs_write_text("third.C", "long get_third() { return __cplusplus; }");
    build_target("h.cc version.c first.cpp second.cxx third.C");
    assert_string_equal(gs_run_greystate("run", "built", "a")->out, "202311 202302\n");
    build_target("h.cc version.c first.cpp second.cxx third.C -- -std=c++14 -std=c11");
    assert_string_equal(gs_run_greystate("run", "built", "a")->out, "201112 201402\n");
}

static void a_single_cxx_file_is_a_target_even_if_it_needs_an_older_standard(void **) {
    gs_write_text("h.cpp", HARNESS_HEAD "void gs_step(unsigned, const uint8_t *, size_t) {\n"
                                        "long requires = __cplusplus; gs_output(\"%ld\", requires); }");
    assert_string_equal(gs_expect_status(gs_run_greystate("run", "h.cpp", "a"), 0)->out, "201703\n");
}

static void constructors_containers_and_caught_exceptions_have_snapshots(void **) {
    gs_write_text("h.cc", "#include <greystate/harness.h>\n#include <iostream>\n#include <map>\n"
                          "int main() { std::cout << 1; }\n"
                          "static std::string name(20, 'a');\n"
                          "const gs_input gs_inputs[] = {{.name = name.c_str()}, {0}};\n"
                          "static std::map<int, std::string> table{{0, name}};\n"
                          "void gs_step(unsigned, const uint8_t *, size_t) {\n"
                          "  static std::string &text = table[0];\n"
                          "  try { text.at(22) = 'b'; text.resize(20); gs_output(\"third\"); }\n"
                          "  catch (const std::out_of_range &) { text.append(2, 'c'); }\n}");
    assert_contains(build_target("h.cc -- -std=c++17"), "reset by snapshot"); /* std::string is not inline */
    json_t *report = gs_learn_without_fuzzer("built", "run");
    assert_string_equal(gs_json_get_string(report, "verdict"), "exhaustive");
    assert_int_equal(gs_json_get_integer(report, "states"), 3);
}

static void state_in_the_cxx_library_is_a_reason_against_snapshots(void **) {
    gs_write_text(
        "h.cc", HARNESS_HEAD
        "namespace std { struct locale { locale(); ~locale(); void *facets; }; }\n"
        "void gs_step(unsigned, const uint8_t *, size_t) { std::locale current; gs_output(\"ok\"); }");
    assert_contains(build_target("h.cc"),
                    "No snapshots, because it uses std::locale::locale(), std::locale::~locale(),");
    assert_string_equal(gs_run_greystate("run", "built", "a")->out, "ok\n");
}

static void write_throwing_harness(void) {
    gs_write_text("h.cc", HARNESS_HEAD /* two lines */
                  "#include <stdexcept>\n"
                  "namespace protocol { struct session { std::string text; void receive(unsigned input) {\n"
                  "  if (input == 0) text += 'a';\n"
                  "  if (input == 1 && text.size() == 0) throw std::runtime_error(\"too early\");\n"
                  "  if (input == 1 && text.size() == 1) throw std::runtime_error(\"too late\");\n"
                  "  if (input == 2 && text.size() == 0) throw 7;\n"
                  "}}; }\n"
                  "static protocol::session session;\n"
                  "static void forward(unsigned input) noexcept { try { session.receive(input); } catch "
                  "(...) { throw; } }\n"
                  "void gs_step(unsigned input, const uint8_t *, size_t) { forward(input);\n"
                  "  if (input == 2) session.text.at(5);\n}");
}

static void expect_exception_findings(void) {
    expect_finding("b", "exception:std::runtime_error", "protocol::session::receive(unsigned int) at h.cc:6",
                   "too early");
    expect_finding("a b", "exception:std::runtime_error", "h.cc:7", "too late");
    expect_finding("c", "exception:int", "h.cc:8", "uncaught exception of type int");
    expect_finding("a c", "exception:std::out_of_range", "gs_step at h.cc:13", "(which is 5)");
}

static void an_uncaught_exception_is_a_finding_at_its_throw_site(void **) {
    write_throwing_harness();
    assert_contains(build_target("h.cc"), "reset by snapshot");
    expect_exception_findings();
}

static void every_executable_reports_an_exception_without_snapshots(void **) {
    write_throwing_harness();
    build_target("h.cc --fork --sanitize");
    expect_exception_findings();
    assert_contains(gs_run_program("built/afl", "built/seeds/input-1")->err,
                    "finding: exception:std::runtime_error");
    assert_contains(gs_run_program("built/libfuzzer", "built/seeds/input-1")->err, "too early");
    assert_contains(gs_run_greystate("replay", "built", "built/seeds")->out, "exception:int");
}

static void an_exception_in_a_constructor_fails_the_build_with_its_message(void **) {
    gs_write_text("h.cc", HARNESS_HEAD "#include <new>\nstatic int value = (throw std::bad_alloc(), 0);\n"
                                       "void gs_step(unsigned, const uint8_t *, size_t) {}");
    gs_expect_error(gs_run_greystate("build", "h.cc", "-o", "built"), "std::bad_alloc");
}

static void a_file_of_no_known_kind_is_refused(void **) {
    gs_write_text("harness.rs", "fn main() {}\n");
    gs_expect_error(gs_run_greystate("run", "harness.rs", "a"), "harness.rs is neither a C or C++ source");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(cxx_and_c_sources_link_together_under_their_own_standards),
        gs_scratch_test(a_single_cxx_file_is_a_target_even_if_it_needs_an_older_standard),
        gs_scratch_test(constructors_containers_and_caught_exceptions_have_snapshots),
        gs_scratch_test(state_in_the_cxx_library_is_a_reason_against_snapshots),
        gs_scratch_test(an_uncaught_exception_is_a_finding_at_its_throw_site),
        gs_scratch_test(every_executable_reports_an_exception_without_snapshots),
        gs_scratch_test(an_exception_in_a_constructor_fails_the_build_with_its_message),
        gs_scratch_test(a_file_of_no_known_kind_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
