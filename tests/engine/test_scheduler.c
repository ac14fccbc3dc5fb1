/* The scheduler with two mock tasks, a and b, and one periodic task, p. */
#include "engine/scheduler.h"
#include "tests/support/check.h"

typedef struct mock_task {
    const char *script; /* y yields, p polls, and any other character is logged and costs turn_work */
    bool is_due, is_urgent;
    double weight;
    uint64_t turn_work, total_work;
} mock_task;

/* The tasks' engine pointer is unused. */
static struct scheduler_fixture {
    gs_scheduler *scheduler;
    mock_task a, b;
    uint64_t work_of_a_for_b, work_shared_with_b; /* in each turn; in total */
    bool is_periodic_task_due;
    GString *log;
} fixture;

static void run_script(mock_task *task) {
    for (const char *action = task->script; *action; action++) {
        if (*action == 'y') {
            gs_scheduler_yield(fixture.scheduler);
        } else if (*action == 'p') {
            gs_scheduler_poll(fixture.scheduler);
        } else {
            g_string_append_c(fixture.log, *action);
            task->total_work += task->turn_work;
        }
    }
}

static bool is_a_due(gs_engine *) {
    return fixture.a.is_due;
}

static bool is_b_due(gs_engine *) {
    return fixture.b.is_due;
}

static void run_a(gs_engine *) {
    run_script(&fixture.a);
    fixture.work_shared_with_b += fixture.work_of_a_for_b;
}

static void run_b(gs_engine *) {
    run_script(&fixture.b);
}

static double get_weight_of_a(const gs_engine *) {
    return fixture.a.weight;
}

static double get_weight_of_b(const gs_engine *) {
    return fixture.b.weight;
}

static bool is_a_urgent(const gs_engine *) {
    return fixture.a.is_urgent;
}

static uint64_t get_work_shared_with_b(const gs_engine *) {
    return fixture.work_shared_with_b;
}

static uint64_t get_total_work(const gs_engine *) {
    return fixture.a.total_work + fixture.b.total_work;
}

static bool is_periodic_task_due(const gs_engine *, gint64) {
    return fixture.is_periodic_task_due;
}

static void run_periodic_task(gs_engine *, gint64) {
    g_string_append_c(fixture.log, 'p');
}

static int create_fixture(void **) {
    static const gs_task a = {is_a_due, run_a, get_weight_of_a, .is_urgent = is_a_urgent};
    static const gs_task b = {is_b_due, run_b, get_weight_of_b, .get_shared_work = get_work_shared_with_b};
    static const gs_periodic_task periodic_task = {is_periodic_task_due, run_periodic_task};
    static const gs_task *const tasks[] = {&a, &b, nullptr};
    static const gs_periodic_task *const periodic_tasks[] = {&periodic_task, nullptr};
    fixture = (struct scheduler_fixture){
        .scheduler = gs_scheduler_create(nullptr, (gs_task_tables){tasks, periodic_tasks, get_total_work}),
        .a = {"a", .is_due = true, .weight = 1, .turn_work = 100},
        .b = {"b", .is_due = true, .weight = 1, .turn_work = 100},
        .log = g_string_new(nullptr),
    };
    return 0;
}

static int destroy_fixture(void **) {
    gs_scheduler_finish_tasks(fixture.scheduler);
    gs_scheduler_destroy(fixture.scheduler);
    g_string_free(fixture.log, TRUE);
    return 0;
}

/* Returns the log of these turns. */
static const char *run_turns(int turn_count) {
    g_string_truncate(fixture.log, 0);
    for (int i = 0; i < turn_count; i++)
        assert_true(gs_scheduler_run_due_tasks(fixture.scheduler));
    return fixture.log->str;
}

static void work_is_shared_by_weight_whatever_the_size_of_a_turn(void **) {
    fixture.a.weight = 3;
    fixture.a.turn_work = 7;
    run_turns(10000);
    assert_float_equal((float)fixture.a.total_work / (float)fixture.b.total_work, 3, 0.05F);
}

static void a_task_that_does_no_work_starves_no_other(void **) {
    fixture.a.turn_work = fixture.b.turn_work = 0;
    assert_string_equal(run_turns(4), "abab");
}

static void a_task_gains_no_credit_while_it_is_not_due(void **) {
    fixture.b.is_due = false;
    assert_string_equal(run_turns(5), "aaaaa");
    fixture.b.is_due = true;
    assert_string_equal(run_turns(5), "babab");
}

static void an_urgent_task_runs_ahead_of_its_share(void **) {
    fixture.a.is_urgent = true;
    assert_string_equal(run_turns(3), "aaa");
    fixture.a.is_urgent = false;
    assert_string_equal(run_turns(3), "bbb");
}

static void shared_work_is_charged_to_the_task_that_it_is_for(void **) {
    fixture.work_of_a_for_b = 25;
    run_turns(9000);
    assert_float_equal((float)(fixture.b.total_work + fixture.work_shared_with_b) /
                           (float)get_total_work(nullptr),
                       0.5, 0.02F);
}

static void a_task_that_yields_resumes_even_if_it_is_no_longer_due(void **) {
    fixture.a.script = "1y2y3";
    assert_string_equal(run_turns(1), "1");
    fixture.a.is_due = false;
    assert_string_equal(run_turns(6), "b2b3bb");
}

static void a_poll_runs_the_periodic_tasks_and_no_other_task(void **) {
    fixture.a.script = "1p2p3";
    assert_string_equal(run_turns(1), "123");
    fixture.b.is_due = false;
    fixture.is_periodic_task_due = true;
    assert_string_equal(run_turns(1), "p1p2p3");
}

static void periodic_tasks_run_when_no_task_is_due(void **) {
    fixture.a.is_due = fixture.b.is_due = false;
    fixture.is_periodic_task_due = true;
    assert_false(gs_scheduler_run_due_tasks(fixture.scheduler));
    assert_string_equal(fixture.log->str, "p");
}

static void finishing_runs_only_the_suspended_tasks(void **) {
    fixture.a.script = "1y2y3";
    run_turns(1);
    gs_scheduler_finish_tasks(fixture.scheduler);
    assert_string_equal(fixture.log->str, "123");
}

static void a_phase_runs_to_its_end_beside_the_periodic_tasks_only(void **) {
    fixture.a.script = "1y2p3";
    fixture.is_periodic_task_due = true;
    gs_scheduler_run_phase(fixture.scheduler, run_a);
    gs_scheduler_run_phase(fixture.scheduler, run_b);
    assert_string_equal(fixture.log->str, "12p3b");
}

#define scheduler_test(test) cmocka_unit_test_setup_teardown(test, create_fixture, destroy_fixture)

int main(void) {
    const struct CMUnitTest tests[] = {
        scheduler_test(work_is_shared_by_weight_whatever_the_size_of_a_turn),
        scheduler_test(a_task_that_does_no_work_starves_no_other),
        scheduler_test(a_task_gains_no_credit_while_it_is_not_due),
        scheduler_test(an_urgent_task_runs_ahead_of_its_share),
        scheduler_test(shared_work_is_charged_to_the_task_that_it_is_for),
        scheduler_test(a_task_that_yields_resumes_even_if_it_is_no_longer_due),
        scheduler_test(a_poll_runs_the_periodic_tasks_and_no_other_task),
        scheduler_test(periodic_tasks_run_when_no_task_is_due),
        scheduler_test(finishing_runs_only_the_suspended_tasks),
        scheduler_test(a_phase_runs_to_its_end_beside_the_periodic_tasks_only),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
