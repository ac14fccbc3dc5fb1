/* A text protocol server, with a bug that needs a long input sequence: the control connection of a small FTP
 * server.
 *
 *     greystate learn ftp.c -o ftp-run --time 10
 *     greystate run ftp.c user pass pasv retr
 *
 * The server comes first, and does not depend on greystate. The harness follows it. */
#include <greystate/harness.h>

#include <stdbool.h>
#include <string.h>

typedef enum login { ANONYMOUS, AWAITING_PASSWORD, LOGGED_IN } login;

typedef struct download {
    unsigned offset;
} download;

typedef struct server {
    login login;
    bool is_passive;   /* a data connection is waiting */
    bool is_sending;   /* a download is in progress */
    bool is_resumable; /* the last download was aborted, and REST may resume it */
    bool is_resuming;  /* REST has been accepted */
    download *download, storage;
} server;

static bool has_prefix(const char *line, const char *prefix) {
    return strncmp(line, prefix, strlen(prefix)) == 0;
}

static int handle_login(server *s, const char *line) {
    if (has_prefix(line, "USER ")) {
        s->login = AWAITING_PASSWORD;
        return 331;
    }
    if (!has_prefix(line, "PASS ") || s->login != AWAITING_PASSWORD)
        return 530;
    s->login = has_prefix(line, "PASS secret\r") ? LOGGED_IN : ANONYMOUS;
    return s->login == LOGGED_IN ? 230 : 530;
}

static int start_download(server *s) {
    if (!s->is_passive)
        return 425;
    if (!s->is_resuming) {
        s->download = &s->storage;
        s->download->offset = 0;
    }
    int reply = s->download->offset ? 125 : 150;
    s->is_passive = s->is_resumable = s->is_resuming = false;
    s->is_sending = true;
    return reply;
}

static int handle_idle(server *s, const char *line) {
    if (has_prefix(line, "PASV")) {
        s->is_passive = true;
        return 227;
    }
    if (has_prefix(line, "REST ") && s->is_resumable) {
        s->is_resuming = true;
        return 350;
    }
    return has_prefix(line, "RETR ") ? start_download(s) : 503;
}

static int handle_transfer(server *s, const char *line) {
    if (!has_prefix(line, "ABOR"))
        return 503;
    s->download->offset = 512;
    s->is_sending = false;
    s->is_resumable = true;
    return 426;
}

/* Takes one line from the client, and returns the reply code. */
static int handle_command(server *s, const char *line) {
    if (has_prefix(line, "REIN")) {
        /* The bug: logout clears `download`, but leaves `is_resuming` set for the next user. */
        s->login = ANONYMOUS;
        s->is_passive = s->is_sending = s->is_resumable = false;
        s->download = NULL;
        return 220;
    }
    if (s->login != LOGGED_IN)
        return handle_login(s, line);
    return s->is_sending ? handle_transfer(s, line) : handle_idle(s, line);
}

/* The harness. */

/* Each input carries the bytes that a client would send. The learner uses them unchanged. A fuzzer also
 * mutates them, and a mutant that causes new behaviour is added to the alphabet. */
const gs_input gs_inputs[] = {
    GS_MESSAGE("user", "USER alice\r\n"), GS_MESSAGE("pass", "PASS secret\r\n"),
    GS_MESSAGE("pasv", "PASV\r\n"),       GS_MESSAGE("retr", "RETR notes.txt\r\n"),
    GS_MESSAGE("abor", "ABOR\r\n"),       GS_MESSAGE("rest", "REST 512\r\n"),
    GS_MESSAGE("rein", "REIN\r\n"),       {0},
};

static server connection;

void gs_reset(void) {
    connection = (server){0};
}

void gs_step(unsigned input, const uint8_t *data, size_t size) {
    (void)input;
    /* Mutated data can have any size, and is not NUL-terminated. */
    char line[64] = {0};
    memcpy(line, data, size < sizeof line ? size : sizeof line - 1);

    /* The reply code alone is the output. Nothing here checks for the bug: a crash is a finding by itself. */
    gs_output("%d", handle_command(&connection, line));
}
