/* A test program with a login, and one command for each failure mode of real programs. It uses its standard
 * streams, or loopback TCP with "listen=PORT". Its other arguments:
 *
 *   buffered   leaves flushing to the C library       polls     blocks in poll, not in read
 *   greets     writes a two-line banner               shared    keeps its login between connections
 *   once       exits after one connection             noisy     corrupts 0.5% of its responses
 *   log=FILE   appends every queried word to FILE     slow      sleeps 2 ms per step */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static char **arguments;
static unsigned login_stage; /* 0, then 1 after user, then 2 after pass */
static char word[4096];

static const char *find_option(const char *name) {
    for (char **argument = arguments; *argument; argument++)
        if (strncmp(*argument, name, strlen(name)) == 0)
            return *argument + strlen(name);
    return nullptr;
}

static unsigned draw_random(unsigned bound) {
    unsigned value = 0;
    return getrandom(&value, sizeof value, 0) > 0 ? value % bound : 0;
}

static void write_text(const char *text) {
    fputs(text, stdout);
    if (!find_option("buffered"))
        fflush(stdout);
}

static bool is_command(const char *line, const char *command) {
    return strcmp(line, command) == 0;
}

static const char *handle_login_command(const char *line) {
    if (is_command(line, "user") && login_stage == 0)
        return login_stage = 1, "331 password please\n";
    if (is_command(line, "pass") && login_stage == 1)
        return login_stage = 2, "230 welcome\r\n";
    if (is_command(line, "logout") && login_stage == 2)
        return login_stage = 0, "220 logged out\n";
    return is_command(line, "get") && login_stage == 2 ? "200 secret\n" : "530 denied\n";
}

static void write_with_delay(const char *first, useconds_t delay_us, const char *second) {
    write_text(first);
    usleep(delay_us);
    write_text(second);
}

static void spawn_descendant(void) {
    pid_t pid = fork();
    if (pid == 0)
        for (;;)
            pause();
    printf("%d %d", getpid(), pid);
    write_text("\n");
}

static void handle_command(const char *line) {
    if (is_command(line, "reset")) {
        login_stage = 0;
        word[0] = '\0';
    } else if (is_command(line, "warn")) {
        fputs("no such thing\n", stderr);
    } else if (is_command(line, "two")) {
        write_with_delay("250-first\n", 2000, "250 second\n");
    } else if (is_command(line, "more")) {
        write_with_delay("250 ok\n", login_stage ? 2000 : 0, login_stage ? "251 and mail\n" : "");
    } else if (is_command(line, "late")) {
        write_with_delay("", login_stage ? 120000 : 0, login_stage ? "at last\n" : "");
    } else if (is_command(line, "binary")) {
        fwrite("\x20\x02\x00\x0a", 1, 4, stdout);
        fflush(stdout);
    } else if (is_command(line, "nonce") || is_command(line, "coin")) {
        printf("200 token %u", draw_random(is_command(line, "coin") ? 2 : 1000000000));
        write_text("\n");
    } else if (is_command(line, "spawn")) {
        spawn_descendant();
    } else if (is_command(line, "segv")) {
        write_text("about to crash\n");
        raise(SIGSEGV);
    } else if (is_command(line, "exit")) {
        exit(3);
    } else if (is_command(line, "stall")) {
        pause();
    } else if (is_command(line, "flood")) {
        for (int i = 0; i < 10000; i++)
            write_text("214 and so on\n");
    } else if (!is_command(line, "quiet")) {
        const char *response = handle_login_command(line);
        write_text(find_option("noisy") && draw_random(200) == 0 ? "421 busy\n" : response);
    }
}

static void log_word(const char *line) {
    snprintf(word + strlen(word), sizeof word - strlen(word), "%s ", line);
    int descriptor = open(find_option("log="), O_WRONLY | O_APPEND | O_CREAT, 0600);
    dprintf(descriptor, "%s\n", word);
    close(descriptor);
}

static bool read_line(char *line, size_t size) {
    for (size_t index = 0; index < size; index++) {
        if (find_option("polls"))
            poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
        if (read(STDIN_FILENO, &line[index], 1) != 1)
            return false;
        if (line[index] == '\n')
            return line[index] = '\0', true;
    }
    return false;
}

static void run_session(void) {
    if (find_option("greets"))
        write_with_delay("220-hello\n", 1000, "220 ready\n");
    for (char line[256]; read_line(line, sizeof line);) {
        if (is_command(line, "quit")) {
            write_text("221 bye\n");
            return;
        }
        if (find_option("log="))
            log_word(line);
        if (find_option("slow"))
            usleep(2000);
        handle_command(line);
    }
}

static int run_server(const char *port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(port, nullptr, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 16)) {
        perror("cannot listen");
        return 1;
    }
    signal(SIGPIPE, SIG_IGN);
    do {
        int connection = accept(listener, nullptr, nullptr);
        if (connection < 0)
            return 1;
        dup2(connection, STDIN_FILENO);
        dup2(connection, STDOUT_FILENO);
        close(connection);
        login_stage = find_option("shared") ? login_stage : 0;
        run_session();
        dup2(STDERR_FILENO, STDIN_FILENO);
        dup2(STDERR_FILENO, STDOUT_FILENO);
    } while (!find_option("once"));
    return 0;
}

int main(int argc, char **argv) {
    (void)argc;
    arguments = argv + 1;
    if (find_option("listen="))
        return run_server(find_option("listen="));
    run_session();
    return 0;
}
