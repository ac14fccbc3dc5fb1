/* A server with a command that its manual does not mention: the control port of a door lock.
 *
 *     greystate learn hidden_command.c -o door-run --time 30
 *
 * The harness lists the four documented commands, and with those alone the door never opens without its PIN.
 * The fuzzer also mutates their bytes. When it generates a line that the server treats like no known
 * input, greystate shortens the line and adds it to the alphabet. The model then shows the service mode
 * behind that line, and door-run/findings has the inputs that open the door from there. */
#include <greystate/harness.h>

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef enum mode { NORMAL, SERVICE, MOTOR_TEST } mode;

typedef struct door {
    mode mode;
    bool is_authorised, is_open;
    char reply[96];
} door;

static const char *handle_service_command(door *d, const char *line) {
    if (strcmp(line, "STATUS") == 0) {
        d->mode = MOTOR_TEST;
        return "ok motor armed";
    }
    if (strcmp(line, "OPEN") == 0 && d->mode == MOTOR_TEST) {
        d->is_open = true; /* The bug: the motor test asks for no PIN. */
        return "ok motor turned";
    }
    d->mode = NORMAL;
    return "ok service ended";
}

/* Takes one line from the client, and returns the reply. */
static const char *handle_command(door *d, const char *line) {
    if (d->mode != NORMAL)
        return handle_service_command(d, line);
    if (strncmp(line, "PIN ", 4) == 0 && !d->is_open) {
        d->is_authorised = strcmp(line + 4, "4711") == 0;
        return d->is_authorised ? "ok" : "wrong pin";
    }
    if (strcmp(line, "OPEN") == 0) {
        d->is_open = d->is_authorised;
        return d->is_open ? "ok" : "denied";
    }
    if (strcmp(line, "LOCK") == 0) {
        d->is_open = d->is_authorised = false;
        return "ok";
    }
    if (strcmp(line, "STATUS") == 0)
        return d->is_open ? "open" : "locked";
    if (strcmp(line, "DIAG") == 0) { /* undocumented, for maintenance */
        d->mode = SERVICE;
        return "ok service mode";
    }
    snprintf(d->reply, sizeof d->reply, "cannot do %s", line);
    return d->reply;
}

/* The harness. */

/* Only inputs that carry their bytes can be mutated, so these are all GS_MESSAGE. */
const gs_input gs_inputs[] = {
    GS_MESSAGE("pin", "PIN 4711\n"),
    GS_MESSAGE("open", "OPEN\n"),
    GS_MESSAGE("lock", "LOCK\n"),
    GS_MESSAGE("status", "STATUS\n"),
    {0},
};

static door front_door;

void gs_reset(void) {
    front_door = (door){0};
}

/* A mutated message may contain several lines, and the last may lack its newline. */
void gs_step(unsigned input, const uint8_t *data, size_t size) {
    (void)input;
    for (size_t start = 0, end = 0; start < size; start = ++end) {
        while (end < size && data[end] != '\n')
            end++;
        char line[64] = {0};
        memcpy(line, data + start, end - start < sizeof line ? end - start : sizeof line - 1);

        /* The reply to an unknown command repeats that command. Such replies all count as one behaviour, and
         * two known lines in one message count as none. */
        gs_output("%s", handle_command(&front_door, line));
        if (front_door.is_open && !front_door.is_authorised)
            gs_error("opened without a PIN");
    }
}
