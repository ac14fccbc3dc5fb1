/* An HTTP/2 server session of nghttp2, fed with frames on stream 1. The library is linked as Debian ships it,
 * so there is no coverage inside it, and gs_reset makes a new session:
 *
 *   greystate build targets/examples/nghttp2.c -o nghttp2 -- -lnghttp2
 *
 * A step's output is what the application was told, and the frames that the session sent. */
#include <greystate/harness.h>

#include <nghttp2/nghttp2.h>
#include <stdbool.h>

/* A frame is its length (3 bytes), type, flags, stream (4 bytes) and payload. */
#define CONNECTION "\0\0\0\0"
#define STREAM "\0\0\0\1"
/* :method POST, :scheme http, :path / and :authority x, which leave the table of headers as it is. */
#define REQUEST "\x83\x86\x84\x01\x01x"

const gs_input gs_inputs[] = {
    {.name = "respond"}, /* by the application */
    GS_MESSAGE("preface", NGHTTP2_CLIENT_MAGIC "\0\0\0\x04\0" CONNECTION),
    GS_MESSAGE("settings_ack", "\0\0\0\x04\x01" CONNECTION),
    GS_MESSAGE("headers", "\0\0\x06\x01\x04" STREAM REQUEST),
    GS_MESSAGE("headers_end", "\0\0\x06\x01\x05" STREAM REQUEST),
    GS_MESSAGE("headers_part", "\0\0\x06\x01\0" STREAM REQUEST),
    GS_MESSAGE("continuation", "\0\0\0\x09\x04" STREAM),
    GS_MESSAGE("data", "\0\0\0\0\0" STREAM),
    GS_MESSAGE("data_end", "\0\0\0\0\x01" STREAM),
    GS_MESSAGE("ping", "\0\0\x08\x06\0" CONNECTION "pingpong"),
    GS_MESSAGE("goaway", "\0\0\x08\x07\0" CONNECTION "\0\0\0\0\0\0\0\0"),
    {0},
};

static nghttp2_session *session;
static bool is_closed, can_respond;

static int on_received(nghttp2_session *unused, const nghttp2_frame *frame, void *context) {
    (void)unused, (void)context;
    if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
        gs_output("request");
        can_respond = true;
    }
    if (frame->hd.stream_id && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        gs_output("complete");
    return 0;
}

static int on_sent(nghttp2_session *unused, const nghttp2_frame *frame, void *context) {
    (void)unused, (void)context;
    static const char *const types[] = {"DATA",         "HEADERS", "PRIORITY", "RST_STREAM",   "SETTINGS",
                                        "PUSH_PROMISE", "PING",    "GOAWAY",   "WINDOW_UPDATE"};
    const char *type = frame->hd.type <= NGHTTP2_WINDOW_UPDATE ? types[frame->hd.type] : "OTHER";
    if (frame->hd.type == NGHTTP2_GOAWAY)
        gs_output("%s:%s", type, nghttp2_http2_strerror(frame->goaway.error_code));
    else if (frame->hd.type == NGHTTP2_RST_STREAM)
        gs_output("%s:%s", type, nghttp2_http2_strerror(frame->rst_stream.error_code));
    else
        gs_output("%s", type);
    return 0;
}

static void flush_frames(void) {
    const uint8_t *bytes = NULL;
    while (nghttp2_session_mem_send(session, &bytes) > 0)
        continue;
}

void gs_reset(void) {
    nghttp2_session_del(session);
    nghttp2_session_callbacks *callbacks = NULL;
    if (nghttp2_session_callbacks_new(&callbacks))
        gs_error("out of memory");
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_received);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_sent);
    if (nghttp2_session_server_new(&session, callbacks, NULL) ||
        nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, NULL, 0))
        gs_error("out of memory");
    nghttp2_session_callbacks_del(callbacks);
    flush_frames();
    is_closed = can_respond = false;
}

static void submit_response(void) {
    nghttp2_nv status = {(uint8_t *)":status", (uint8_t *)"200", 7, 3, NGHTTP2_NV_FLAG_NONE};
    if (can_respond)
        nghttp2_submit_response(session, 1, &status, 1, NULL);
    can_respond = false;
}

void gs_step(unsigned input, const uint8_t *data, size_t size) {
    if (!is_closed) {
        if (input == 0)
            submit_response();
        else
            is_closed = nghttp2_session_mem_recv(session, data, size) < 0;
        if (!is_closed)
            flush_frames();
        is_closed |= !nghttp2_session_want_read(session) && !nghttp2_session_want_write(session);
    }
    if (is_closed)
        gs_output("closed");
}
