/* Measures round trips per second through --exec and --connect, against baseline loops over a pipe and a
 * socket. Both use this program as an echo server, with words of 10 lines and a reset line or a new
 * connection between words. A second socket row has words of 1000 lines. Baseline and adapter rounds
 * alternate, and the median ratio is reported.
 *
 * The end of a response is observed once for each word of a process that greystate starts. So those targets
 * have a row with one repeated word, and a row with random words, most of whose steps are new.
 *
 * Usage: bench-adapters [SECONDS A ROUND] */
#include "targets/spec.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUND_COUNT = 7, SHORT_WORD_LENGTH = 10, LONG_WORD_LENGTH = 1000, INPUT_COUNT = 8 };

static const char input_list[] = "ping,ack1,ack2,ack3,ack4,ack5,ack6,ack7";

typedef struct echo_client {
    size_t word_length; /* in lines */
    bool use_random_words;
    gs_target *target;
    int write_fd, read_fd;      /* for the pipe baseline */
    struct sockaddr_in address; /* for the socket baseline */
} echo_client;

static void check_condition(bool condition, const char *message) {
    if (!condition) {
        fprintf(stderr, "bench-adapters: %s\n", message);
        exit(2);
    }
}

static void run_echo_loop(int read_fd, int write_fd) {
    char buffer[256];
    for (ssize_t size = 0;
         (size = read(read_fd, buffer, sizeof buffer)) > 0 && write(write_fd, buffer, (size_t)size) == size;)
        continue;
}

static void run_round_trips(int write_fd, int read_fd, size_t round_trip_count) {
    char buffer[256];
    while (round_trip_count--)
        check_condition(write(write_fd, "ping\n", 5) == 5 && read(read_fd, buffer, sizeof buffer) == 5,
                        "the echo failed");
}

static void run_word(const echo_client *client) {
    static gs_symbol word[LONG_WORD_LENGTH];
    static gs_symbol outputs[LONG_WORD_LENGTH];
    if (client->target) {
        static gs_fault fault;
        for (size_t i = 0; i + 1 < client->word_length; i++)
            word[i] = client->use_random_words ? (gs_symbol)g_random_int_range(0, INPUT_COUNT) : 0;
        word[client->word_length - 1] = 0;
        check_condition(gs_target_query(client->target, word, client->word_length, outputs, &fault),
                        fault.text);
        check_condition(
            strcmp(gs_target_output_name(client->target, outputs[client->word_length - 1]), "ping") == 0,
            "wrong response");
    } else if (client->address.sin_port) {
        int connection = socket(AF_INET, SOCK_STREAM, 0);
        setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
        check_condition(
            connect(connection, (const struct sockaddr *)&client->address, sizeof client->address) == 0,
            "cannot connect");
        run_round_trips(connection, connection, client->word_length);
        close(connection);
    } else {
        run_round_trips(client->write_fd, client->read_fd, client->word_length + 1);
    }
}

static double measure_step_rate(const echo_client *client, double duration_seconds) {
    g_autoptr(GTimer) timer = g_timer_new();
    size_t step_count = 0;
    for (; g_timer_elapsed(timer, nullptr) < duration_seconds; step_count += client->word_length)
        run_word(client);
    return (double)step_count / g_timer_elapsed(timer, nullptr);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double compute_median(double *values) {
    qsort(values, ROUND_COUNT, sizeof *values, compare_doubles);
    return values[ROUND_COUNT / 2];
}

/* The echo server handles one connection at a time, so each round opens a new target. Its first words, from
 * which it learns the response boundaries, are not timed. */
static void compare_with_baseline(const char *name, const echo_client *baseline, const gs_target_spec *spec,
                                  double duration_seconds) {
    double baseline_rates[ROUND_COUNT];
    double adapter_rates[ROUND_COUNT];
    double ratios[ROUND_COUNT];
    for (int i = 0; i < ROUND_COUNT; i++) {
        baseline_rates[i] = measure_step_rate(baseline, duration_seconds);
        gs_fault fault = {};
        echo_client adapter = {.word_length = baseline->word_length,
                               .use_random_words = baseline->use_random_words,
                               .target = gs_target_open_spec(spec, &fault)};
        check_condition(adapter.target, fault.text);
        for (int word = 0; word < (adapter.use_random_words ? 20 : 3); word++)
            run_word(&adapter);
        adapter_rates[i] = measure_step_rate(&adapter, duration_seconds);
        gs_target_destroy(adapter.target);
        ratios[i] = adapter_rates[i] / baseline_rates[i];
    }
    printf("%-36s %9.0f %9.0f %6.2f\n", name, compute_median(baseline_rates), compute_median(adapter_rates),
           compute_median(ratios));
}

static char *format_own_command(const char *arguments) {
    g_autofree char *executable_path = g_file_read_link("/proc/self/exe", nullptr);
    g_autofree char *quoted_path = g_shell_quote(executable_path);
    return g_strconcat(quoted_path, " ", arguments, nullptr);
}

static void benchmark_pipes(double duration_seconds) {
    g_autofree char *executable_path = g_file_read_link("/proc/self/exe", nullptr);
    echo_client baseline = {.word_length = SHORT_WORD_LENGTH};
    check_condition(g_spawn_async_with_pipes(nullptr, (char *[]){executable_path, "echo", nullptr}, nullptr,
                                             G_SPAWN_DEFAULT, nullptr, nullptr, nullptr, &baseline.write_fd,
                                             &baseline.read_fd, nullptr, nullptr),
                    "cannot start the echo");
    g_autofree char *command = format_own_command("echo");
    gs_target_spec spec = {.exec_command = command, .input_list = input_list, .reset_line = "reset"};
    compare_with_baseline("--exec with a reset line", &baseline, &spec, duration_seconds);
    baseline.use_random_words = true;
    compare_with_baseline("--exec, random words", &baseline, &spec, duration_seconds);
    close(baseline.write_fd);
    close(baseline.read_fd);
}

/* Sets *address. If `port` is 0, the kernel selects one. */
static int open_listener(uint16_t port, struct sockaddr_in *address) {
    *address = (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    check_condition(listener >= 0, "cannot create a socket");
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    check_condition(!bind(listener, (struct sockaddr *)address, sizeof *address) && !listen(listener, 64) &&
                        !getsockname(listener, (struct sockaddr *)address, &(socklen_t){sizeof *address}),
                    "cannot listen");
    return listener;
}

static void run_echo_server(int listener) {
    for (int connection = 0; (connection = accept(listener, nullptr, nullptr)) >= 0; close(connection))
        run_echo_loop(connection, connection);
}

static void benchmark_started_server(echo_client baseline, double duration_seconds) {
    struct sockaddr_in address;
    close(open_listener(0, &address));
    g_autofree char *endpoint = g_strdup_printf("127.0.0.1:%u", ntohs(address.sin_port));
    g_autofree char *arguments = g_strdup_printf("serve %u", ntohs(address.sin_port));
    g_autofree char *command = format_own_command(arguments);
    gs_target_spec spec = {.connect_address = endpoint, .server_command = command, .input_list = input_list};
    baseline.word_length = SHORT_WORD_LENGTH;
    compare_with_baseline("--server, 10 lines a connection", &baseline, &spec, duration_seconds);
    baseline.use_random_words = true;
    compare_with_baseline("--server, random words", &baseline, &spec, duration_seconds);
}

static void benchmark_sockets(double duration_seconds) {
    echo_client baseline = {};
    int listener = open_listener(0, &baseline.address);
    fflush(stdout);
    pid_t server = fork();
    check_condition(server >= 0, "cannot fork");
    if (server == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        run_echo_server(listener);
        _exit(0);
    }
    g_autofree char *endpoint = g_strdup_printf("127.0.0.1:%u", ntohs(baseline.address.sin_port));
    gs_target_spec spec = {.connect_address = endpoint, .input_list = "ping"};
    baseline.word_length = SHORT_WORD_LENGTH;
    compare_with_baseline("--connect, 10 lines a connection", &baseline, &spec, duration_seconds);
    baseline.word_length = LONG_WORD_LENGTH;
    compare_with_baseline("--connect, 1000 lines a connection", &baseline, &spec, duration_seconds);
    benchmark_started_server(baseline, duration_seconds);
    kill(server, SIGKILL);
    waitpid(server, nullptr, 0);
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "echo") == 0) {
        run_echo_loop(STDIN_FILENO, STDOUT_FILENO);
        return 0;
    }
    if (argc == 3 && strcmp(argv[1], "serve") == 0) {
        run_echo_server(open_listener((uint16_t)strtol(argv[2], nullptr, 10), &(struct sockaddr_in){}));
        return 0;
    }
    double duration_seconds = argc == 2 ? g_ascii_strtod(argv[1], nullptr) : 1;
    check_condition(argc <= 2 && duration_seconds > 0, "usage: bench-adapters [SECONDS A ROUND]");
    printf("%-36s %9s %9s %6s\n", "round trips a second", "bare", "greystate", "ratio");
    benchmark_pipes(duration_seconds);
    benchmark_sockets(duration_seconds);
    return 0;
}
