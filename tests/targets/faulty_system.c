/* A test program that crashes or responds late, in the ways that --exec and --server must detect. It uses its
 * standard streams, or loopback TCP with "listen=PORT". Its other arguments:
 *
 *   forks      a process per connection; ignores SIGCHLD    threads   a thread per connection
 *   reaps      likewise, but waits for the process          polls     reads with a periodic timeout
 *   exclusive  binds without SO_REUSEADDR
 *   crash=POINT  aborts at "accept", "banner", "reset" or "ping" in its third session, or at "disconnect"
 *                after a login */
#include <arpa/inet.h>
#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { FAULTY_SESSION_NUMBER = 3, LATE_DELAY_US = 600'000, SHORT_DELAY_US = 10'000, POLL_TIMEOUT_MS = 2 };

typedef struct session {
    int input, output;
    unsigned number;
    bool is_authenticated;
    long timer_deadline_ms; /* 0 if there is no timer */
    bool is_timer_fatal;
} session;

static char **arguments;
static int *volatile null_pointer;

static const char *find_argument(const char *prefix) {
    char **argument = arguments;
    while (*argument && strncmp(*argument, prefix, strlen(prefix)) != 0)
        argument++;
    return *argument ? *argument + strlen(prefix) : nullptr;
}

static void abort_at(const char *point, bool condition) {
    const char *selected_point = find_argument("crash=");
    if (condition && selected_point && strcmp(selected_point, point) == 0)
        abort();
}

static long get_time_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

static void respond(const session *self, const char *line) {
    dprintf(self->output, "%s\n", line);
}

[[gnu::noinline]] static void write_null_pointer(void) {
    *null_pointer = 1;
}

[[gnu::noinline]] static int read_null_pointer(void) {
    return *null_pointer;
}

[[gnu::noinline]] static void misuse_heap(bool should_overflow) {
    volatile char *volatile block = malloc(4);
    if (should_overflow)
        block[8] = 1; // NOLINT(clang-analyzer-security.ArrayBound)
    free((void *)block);
    block[0] = 1; // NOLINT(clang-analyzer-unix.Malloc)
}

static void handle_signal_with_exit(int signal_number) {
    _exit(signal_number);
}

static void terminate_helper(void) {
    pid_t pid = fork();
    if (pid == 0)
        _exit(pause());
    kill(pid, SIGTERM);
    waitpid(pid, nullptr, 0);
    if ((pid = fork()) == 0)
        _exit(EXIT_FAILURE);
    waitpid(pid, nullptr, 0);
}

static void handle_faulty_command(const session *self, const char *command) {
    if (strcmp(command, "write") == 0) {
        write_null_pointer();
    } else if (strcmp(command, "read") == 0) {
        dprintf(self->output, "%d\n", read_null_pointer());
    } else if (strcmp(command, "handled") == 0) {
        signal(SIGSEGV, handle_signal_with_exit);
        write_null_pointer();
    } else if (strcmp(command, "overflow") == 0 || strcmp(command, "dangle") == 0) {
        misuse_heap(command[0] == 'o');
    } else if (strcmp(command, "shift") == 0) {
        dprintf(self->output, "%d\n", 1 << (int)(strlen(command) * 10));
    } else if (strcmp(command, "spin") == 0) {
        while (!null_pointer)
            continue;
    }
    assert(strcmp(command, "assert") != 0);
}

/* These respond at once, and do more after a login. */
static void handle_deferred_command(session *self, const char *command) {
    if (strcmp(command, "after") == 0) {
        usleep(SHORT_DELAY_US);
        write_null_pointer();
    } else if (strcmp(command, "more") == 0) {
        usleep(LATE_DELAY_US);
        respond(self, "more");
    } else if (strcmp(command, "notify") == 0 || strcmp(command, "expire") == 0) {
        self->timer_deadline_ms = get_time_ms() + SHORT_DELAY_US / 1000;
        self->is_timer_fatal = command[0] == 'e';
    }
}

static void handle_command(session *self, const char *command) {
    abort_at(command, self->number == FAULTY_SESSION_NUMBER);
    handle_faulty_command(self, command);
    if (strcmp(command, "reset") == 0) {
        self->is_authenticated = false;
        self->number += self->input == STDIN_FILENO;
    } else if (strcmp(command, "helper") == 0) {
        terminate_helper();
    } else if (strcmp(command, "late") == 0) {
        usleep(LATE_DELAY_US);
    }
    self->is_authenticated |= strcmp(command, "login") == 0;
    if (strcmp(command, "quiet") != 0)
        respond(self, strcmp(command, "status") == 0 && self->is_authenticated ? "authenticated" : "ok");
    if (self->is_authenticated)
        handle_deferred_command(self, command);
}

static void poll_for_input(session *self) {
    while (poll(&(struct pollfd){self->input, POLLIN, 0}, 1, POLL_TIMEOUT_MS) <= 0) {
        if (!self->timer_deadline_ms || get_time_ms() < self->timer_deadline_ms)
            continue;
        self->timer_deadline_ms = 0;
        if (self->is_timer_fatal)
            write_null_pointer();
        respond(self, "notification");
    }
}

static bool read_command(session *self, char *command, size_t capacity) {
    for (char *end = command; end < command + capacity; end++) {
        if (find_argument("polls"))
            poll_for_input(self);
        if (read(self->input, end, 1) <= 0)
            break;
        if (*end == '\n') {
            *end = '\0';
            return strcmp(command, "quit") != 0;
        }
    }
    return false;
}

static void *run_session(void *context) {
    session *self = context;
    respond(self, "ready");
    abort_at("banner", self->number == FAULTY_SESSION_NUMBER);
    for (char command[64]; read_command(self, command, sizeof command);)
        handle_command(self, command);
    close(self->input);
    abort_at("disconnect", self->is_authenticated);
    free(self);
    return nullptr;
}

static session *create_session(int input, int output, unsigned number) {
    session *self = malloc(sizeof *self);
    assert(self);
    *self = (session){.input = input, .output = output, .number = number};
    return self;
}

static void serve_connection(int connection, unsigned number) {
    pthread_t thread;
    if (find_argument("threads")) {
        pthread_create(&thread, nullptr, run_session, create_session(connection, connection, number));
        pthread_detach(thread);
    } else if (!find_argument("forks") && !find_argument("reaps")) {
        run_session(create_session(connection, connection, number));
    } else if (fork() == 0) {
        signal(SIGCHLD, SIG_DFL);
        run_session(create_session(connection, connection, number));
        exit(EXIT_SUCCESS);
    } else {
        close(connection);
        if (find_argument("reaps"))
            wait(nullptr);
    }
}

static int serve_port(uint16_t port) {
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert(listener >= 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){!find_argument("exclusive")}, sizeof(int));
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, SOMAXCONN))
        return EXIT_FAILURE;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, find_argument("forks") ? SIG_IGN : SIG_DFL);
    for (unsigned number = 1;; number++) {
        int connection = accept(listener, nullptr, nullptr);
        abort_at("accept", number == FAULTY_SESSION_NUMBER);
        serve_connection(connection, number);
    }
}

int main([[maybe_unused]] int argc, char **argv) {
    arguments = argv + 1;
    const char *port = find_argument("listen=");
    if (port)
        return serve_port((uint16_t)strtol(port, nullptr, 10));
    run_session(create_session(STDIN_FILENO, STDOUT_FILENO, 1));
    return EXIT_SUCCESS;
}
