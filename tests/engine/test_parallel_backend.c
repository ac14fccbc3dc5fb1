/* The parallel back end, with the test in the role of its only worker. */
#include "engine/parallel/worker_pool.h"
#include "engine/serialization.h"
#include "targets/backends/simulated_backend.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

#include <sys/socket.h>

typedef struct fixture {
    gs_worker_pool pool;
    gs_message_channel *worker_channel; /* the worker's end */
    gs_cancellation cancellation;
    unsigned query_count;
} fixture;

static int create_fixture(void **state) {
    fixture *self = *state = g_new0(fixture, 1);
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&(gs_random){1}, 2, 2, 2);
    int sockets[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    self->pool.target = gs_simulated_target_open(machine, &(gs_fault){});
    gs_push(self->pool.workers, (gs_worker){.channel = gs_message_channel_create_for_socket(sockets[0]),
                                            .query_index = GS_ABSENT});
    self->worker_channel = gs_message_channel_create_for_socket(sockets[1]);
    gs_parallel_backend_push(&self->pool);
    self->pool.target->monitor = (gs_target_monitor){.cancellation = &self->cancellation, .context = self};
    return 0;
}

static int destroy_fixture(void **state) {
    fixture *self = *state;
    gs_target_destroy(self->pool.target);
    gs_message_channel_destroy(self->pool.workers.at[0].channel);
    gs_message_channel_destroy(self->worker_channel);
    gs_release(self->pool.workers);
    g_free(self);
    return 0;
}

static void send_response(fixture *self, const char *output, gs_step_status status) {
    gs_message_channel_send(
        self->worker_channel, GS_MESSAGE_RESPONSE,
        g_variant_new("(@asyt)", g_variant_new_strv(&output, 1), (guint8)status, (guint64)0));
}

/* Cancels while the first query is in progress, and responds to any later one. */
static void serve_query(void *context) {
    fixture *self = context;
    gs_message_type type = GS_MESSAGE_QUIT;
    g_autoptr(GVariant) query = gs_message_channel_receive(self->worker_channel, &type);
    if (query && self->query_count++ == 0)
        self->cancellation.deadline_us = 1;
    else if (query)
        send_response(self, "current", GS_STEP_OK);
}

static void prefetch_input(gs_target *target, gs_symbol input) {
    gs_target_prefetch_words(target, &(gs_word){&input, 1, 1}, 1);
}

static void a_cancellation_ends_the_wait_and_the_late_response_is_ignored(void **state) {
    fixture *self = *state;
    gs_target *target = self->pool.target;
    target->monitor.on_poll = serve_query;
    prefetch_input(target, 0);
    assert_int_equal(target->stop_reason, GS_STOP_REQUESTED);

    self->cancellation.deadline_us = 0;
    target->stop_reason = GS_RUNNING;
    send_response(self, "late", GS_STEP_OK);
    prefetch_input(target, 1);
    gs_target_reset(target);
    assert_string_equal(gs_target_output_name(target, gs_target_step(target, 1)), "current");
}

static void a_finding_is_recorded_even_if_its_response_is_never_served(void **state) {
    fixture *self = *state;
    gs_target *target = self->pool.target;
    gs_finding finding = {.status = GS_STEP_FINDING,
                          .label = gs_names_intern(target->outputs, "crash"),
                          .report = "text",
                          .word = {(gs_symbol[]){1}, 1, 1}};
    gs_message_channel_send(self->worker_channel, GS_MESSAGE_FINDING, gs_serialize_finding(target, &finding));
    send_response(self, "crash", GS_STEP_FINDING);
    gs_target_prefetch_words(target, &(gs_word){(gs_symbol[]){1, 0}, 2, 2}, 1);
    require(target->findings.count == 1);
    assert_string_equal(gs_target_output_name(target, target->findings.at[0].label), "crash");
    assert_int_equal(target->findings.at[0].word.count, 1);
    assert_string_equal(target->findings.at[0].report, "text");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_cancellation_ends_the_wait_and_the_late_response_is_ignored,
                                        create_fixture, destroy_fixture),
        cmocka_unit_test_setup_teardown(a_finding_is_recorded_even_if_its_response_is_never_served,
                                        create_fixture, destroy_fixture),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
