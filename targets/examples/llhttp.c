/* llhttp, the HTTP parser of Node.js, fed with request fragments. Debian's node-llhttp has its source, so
 * the parser is instrumented and a fuzzer can mutate the fragments:
 *
 *   greystate build targets/examples/llhttp.c /usr/share/llhttp/{llhttp,api,http}.c -o llhttp \
 *       -- -I/usr/share/include/llhttp
 *
 * A step's output is the events that it caused. */
#include <greystate/harness.h>

#include <llhttp.h>
#include <stdbool.h>

/* A fragment that ended inside a number would let the number, and so the model, grow without bound. */
const gs_input gs_inputs[] = {
    GS_MESSAGE("get", "GET / HTTP/1.1\r\n"),
    GS_MESSAGE("post_1.0", "POST /form HTTP/1.0\r\n"),
    GS_MESSAGE("length", "Content-Length: 2\r\n"),
    GS_MESSAGE("chunked", "Transfer-Encoding: chunked\r\n"),
    GS_MESSAGE("close", "Connection: close\r\n"),
    GS_MESSAGE("blank", "\r\n"),
    GS_MESSAGE("chunk", "2\r\nhi\r\n"),
    GS_MESSAGE("last_chunk", "0\r\n"),
    {0},
};

static llhttp_t parser;
static llhttp_settings_t settings;
static bool has_failed;

static int on_begin(llhttp_t *unused) {
    (void)unused;
    gs_output("begin");
    return 0;
}

static int on_headers(llhttp_t *state) {
    gs_output(llhttp_should_keep_alive(state) ? "headers" : "headers_last");
    return 0;
}

static int on_body(llhttp_t *unused, const char *bytes, size_t size) {
    (void)unused, (void)bytes, (void)size;
    gs_output("body");
    return 0;
}

static int on_end(llhttp_t *unused) {
    (void)unused;
    gs_output("end");
    return 0;
}

void gs_reset(void) {
    llhttp_settings_init(&settings);
    settings.on_message_begin = on_begin;
    settings.on_headers_complete = on_headers;
    settings.on_body = on_body;
    settings.on_message_complete = on_end;
    llhttp_init(&parser, HTTP_REQUEST, &settings);
    has_failed = false;
}

void gs_step(unsigned input, const uint8_t *data, size_t size) {
    (void)input;
    if (has_failed) {
        gs_output("closed");
        return;
    }
    llhttp_errno_t error = llhttp_execute(&parser, (const char *)data, size);
    has_failed = error != HPE_OK;
    if (has_failed)
        gs_output("%s", llhttp_errno_name(error));
}
