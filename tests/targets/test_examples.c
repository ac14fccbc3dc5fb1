/* The harnesses for real libraries, and a real broker. */
#include "tests/targets/subject.h"

#define EXAMPLES_DIR GS_SOURCE_DIR "/targets/examples/"
#define LLHTTP_DIR "/usr/share/llhttp/"

static void expect_model(json_int_t min_state_count, const char *word, const char *expected_outputs) {
    json_t *report = gs_read_json("run/report.json");
    assert_string_not_equal(json_string_value(json_object_get(report, "verdict")), "incomplete");
    assert_in_range(json_integer_value(json_object_get(report, "states")), min_state_count,
                    2 * min_state_count);
    assert_int_equal(json_array_size(json_object_get(report, "findings")), 0);
    assert_string_equal(
        gs_run_shell(gs_format_string("greystate run run/model.dot %s | paste -s -d ' '", word))->out,
        expected_outputs);
}

static void llhttp_is_learned_exhaustively(void **state) {
    (void)state;
    gs_expect_status(gs_run_greystate("build", EXAMPLES_DIR "llhttp.c", LLHTTP_DIR "llhttp.c",
                                      LLHTTP_DIR "api.c", LLHTTP_DIR "http.c", "-o", "built", "--",
                                      "-I/usr/share/include/llhttp"),
                     0);
    gs_expect_status(gs_run_greystate("learn", "built", "-o", "run", "--fuzzer", "none", "--jobs", "1"), 0);
    assert_contains(gs_read_text("run/report.json"), "\"exhaustive\"");
    expect_model(18, "get chunked blank chunk last_chunk blank", "begin (none) headers body (none) end\n");
}

static void an_nghttp2_session_is_learned(void **state) {
    (void)state;
    gs_expect_status(gs_run_greystate("build", EXAMPLES_DIR "nghttp2.c", "-o", "built", "--", "-lnghttp2"),
                     0);
    gs_expect_status(gs_run_greystate("learn", "built", "-o", "run", "--black-box"), 0);
    expect_model(24, "preface headers data_end respond ping goaway",
                 "SETTINGS request complete HEADERS PING closed\n");
}

static void an_openssl_server_is_learned(void **state) {
    (void)state;
    gs_expect_status(
        gs_run_greystate("build", EXAMPLES_DIR "openssl.c", "-o", "built", "--", "-lssl", "-lcrypto"), 0);
    gs_expect_status(gs_run_greystate("learn", "built", "-o", "run", "--black-box"), 0);
    expect_model(18, "hello key_exchange change_cipher finished data close_notify",
                 "server_hello+hello_done (none) (none) change_cipher+finished received closed\n");
}

static void mosquitto_is_learned_over_tcp(void **state) {
    (void)state;
    unsigned port = find_free_port();
    gs_expect_status(gs_run_greystate("learn", "--connect", format_loopback_address(port), "--server",
                                      gs_format_string("/usr/sbin/mosquitto -p %u", port), "--inputs",
                                      "@" EXAMPLES_DIR "mqtt.dict", "--timeout", "0.005", "-o", "run"),
                     0);
    expect_model(8, "connect publish_1 subscribe publish_1 disconnect ping",
                 "20020000 40020003 9003000100 30040001747840020003 (closed) (closed)\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(llhttp_is_learned_exhaustively),
        gs_scratch_test(an_nghttp2_session_is_learned),
        gs_scratch_test(an_openssl_server_is_learned),
        gs_scratch_test(mosquitto_is_learned_over_tcp),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
