/* A reliable-transfer daemon: sessions on the heap, a sliding window in each, and counters for retries.
 * Every gs_error is an invariant that some sequence of inputs breaks. */
#include <greystate/harness.h>

#include <stdbool.h>
#include <stdlib.h>

enum { OPEN, CLOSE, SWITCH, LOGIN, BAD_LOGIN, SEND, ACK, NACK, TIMEOUT, REKEY, SUSPEND, RESUME };

const gs_input gs_inputs[] = {
    {.name = "open"},
    {.name = "close"},
    {.name = "switch"},
    {.name = "login"},
    {.name = "bad_login"},
    {.name = "send"},
    {.name = "ack"},
    {.name = "nack"},
    {.name = "timeout"},
    {.name = "rekey"},
    {.name = "suspend"},
    {.name = "resume"},
    {0},
};

enum { MAX_SESSIONS = 4, MAX_LOGINS = 3, MAX_RETRIES = 5, MAX_WINDOW = 8, SEQUENCE_SPACE = 32 };

typedef enum phase { GREETING, ESTABLISHED, REKEYING, SUSPENDED } phase;

typedef struct packet {
    struct packet *next;
    unsigned sequence, retries, epoch;
} packet;

typedef struct session {
    struct session *next;
    phase phase;
    packet *unacked;
    unsigned failed_logins, in_flight, window, sequence, epoch, resumes;
} session;

/* The head of the list is the session that inputs go to. */
static session *sessions;
static unsigned session_count;

static void *allocate(size_t size) {
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

static void drop_session(const char *reason) {
    session *dead = sessions;
    while (dead->unacked) {
        packet *next = dead->unacked->next;
        free(dead->unacked);
        dead->unacked = next;
    }
    sessions = dead->next;
    session_count--;
    free(dead);
    gs_output("%s", reason);
}

static void open_session(void) {
    if (session_count == MAX_SESSIONS) {
        gs_output("busy");
        return;
    }
    session *fresh = allocate(sizeof *fresh);
    *fresh = (session){.next = sessions, .window = 1};
    sessions = fresh;
    session_count++;
    gs_output("hello");
}

static void rotate_sessions(void) {
    session *first = sessions, *last = sessions;
    while (last->next)
        last = last->next;
    last->next = first;
    sessions = first->next;
    first->next = NULL;
    gs_output("ok");
}

static void send_packet(session *s) {
    if (s->in_flight >= s->window) {
        gs_output("blocked");
        return;
    }
    packet **end = &s->unacked;
    while (*end)
        end = &(*end)->next;
    *end = allocate(sizeof **end);
    **end = (packet){.sequence = s->sequence, .epoch = s->epoch};
    s->sequence = (s->sequence + 1) % SEQUENCE_SPACE;
    s->in_flight++;
    unsigned buffered = 0;
    for (const session *each = sessions; each; each = each->next)
        buffered += each->in_flight;
    if (buffered > 2 * MAX_WINDOW)
        gs_error("buffer_pool_exhausted");
    gs_output("data");
}

static void acknowledge(session *s) {
    packet *oldest = s->unacked;
    if (oldest->next && oldest->next->sequence < oldest->sequence && oldest->retries)
        gs_error("retransmission_across_wraparound");
    if (!oldest->retries && s->window < MAX_WINDOW)
        s->window++;
    s->unacked = oldest->next;
    s->in_flight--;
    free(oldest);
    gs_output("ok");
}

static void retransmit(session *s, bool timed_out) {
    packet *oldest = s->unacked;
    if (++oldest->retries > MAX_RETRIES) {
        if (s->in_flight == MAX_WINDOW)
            gs_error("full_window_leaked");
        drop_session("gave_up");
        return;
    }
    if (s->epoch - oldest->epoch > 2)
        gs_error("retransmitted_under_discarded_key");
    s->window = timed_out ? 1 : (s->window + 1) / 2;
    gs_output("data_again");
}

static void resume(session *s) {
    s->phase = ESTABLISHED;
    if (s->unacked && s->unacked->retries == MAX_RETRIES && s->in_flight > 3)
        gs_error("resumed_without_retries_left");
    if (++s->resumes > 6 && s->epoch > 4 && s->window == MAX_WINDOW)
        gs_error("ticket_reused");
    gs_output("resumed");
}

static void suspend(session *s) {
    s->phase = SUSPENDED;
    unsigned parked = 0;
    for (const session *each = sessions; each; each = each->next)
        parked += each->phase == SUSPENDED && each->unacked;
    if (parked == MAX_SESSIONS)
        gs_error("no_session_left_to_run_timers");
    gs_output("suspended");
}

static void established(session *s, unsigned input) {
    if (input == SEND) {
        send_packet(s);
    } else if (input == ACK && s->unacked) {
        acknowledge(s);
    } else if ((input == NACK || input == TIMEOUT) && s->unacked) {
        retransmit(s, input == TIMEOUT);
    } else if (input == TIMEOUT) {
        drop_session("idle");
    } else if (input == REKEY) {
        s->phase = REKEYING;
        gs_output("challenge");
    } else if (input == SUSPEND) {
        suspend(s);
    } else if (input == ACK || input == NACK) {
        gs_output("ignored");
    } else {
        drop_session("protocol_error");
    }
}

static void authenticating(session *s, unsigned input) {
    if (input == LOGIN) {
        s->epoch++;
        s->phase = ESTABLISHED;
        gs_output("welcome");
    } else if (input != BAD_LOGIN) {
        drop_session("protocol_error");
    } else if (++s->failed_logins < MAX_LOGINS) {
        gs_output("denied");
    } else if (s->unacked) {
        gs_error("locked_out_with_data_in_flight");
    } else {
        drop_session("locked_out");
    }
}

void gs_step(unsigned input, const uint8_t *data, size_t size) {
    (void)data, (void)size;
    if (input == OPEN)
        open_session();
    else if (!sessions)
        gs_output("no_session");
    else if (input == CLOSE)
        drop_session("bye");
    else if (input == SWITCH)
        rotate_sessions();
    else if (sessions->phase == ESTABLISHED)
        established(sessions, input);
    else if (sessions->phase != SUSPENDED)
        authenticating(sessions, input);
    else if (input == RESUME)
        resume(sessions);
    else
        gs_output("asleep");
}
