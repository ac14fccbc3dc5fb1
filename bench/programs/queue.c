/* A message queue on a ring that grows and shrinks, with batches, redelivery and flow control. Its faults
 * show only at certain fill levels. Every gs_error is an invariant that some sequence of inputs breaks. */
#include <greystate/harness.h>

#include <stdbool.h>
#include <stdlib.h>

enum { PUT, PUT_LARGE, PUT_URGENT, TAKE, TAKE_BATCH, CONFIRM, REJECT, SHRINK, PURGE };

const gs_input gs_inputs[] = {
    {.name = "put"},        {.name = "put_large"},
    {.name = "put_urgent"}, {.name = "take"},
    {.name = "take_batch"}, {.name = "confirm"},
    {.name = "reject"},     {.name = "shrink"},
    {.name = "purge"},      {0},
};

enum {
    SMALL = 16,
    LARGE = 200,
    BATCH = 8,
    FIRST_CAPACITY = 8,
    MAX_CAPACITY = 1024,
    HIGH_WATER = 96,
    LOW_WATER = 24
};

typedef struct message {
    uint8_t size, deliveries;
    bool urgent;
} message;

static message *ring;
static unsigned capacity, head, count, bytes;
static message delivered[BATCH]; /* taken, and not yet confirmed */
static unsigned delivered_count;
static bool throttled;
static unsigned throttlings;

static void resize(unsigned wanted) {
    message *moved = calloc(wanted, sizeof *moved);
    if (!moved)
        abort();
    for (unsigned i = 0; i < count; i++)
        moved[i] = ring[(head + i) % capacity];
    free(ring);
    ring = moved;
    capacity = wanted;
    head = 0;
}

static bool insert(message entry, bool in_front) {
    if (count == MAX_CAPACITY)
        return false;
    if (count == capacity)
        resize(capacity ? 2 * capacity : FIRST_CAPACITY);
    if (in_front)
        head = (head + capacity - 1) % capacity;
    ring[in_front ? head : (head + count) % capacity] = entry;
    count++;
    bytes += entry.size;
    if (bytes > UINT16_MAX)
        gs_error("byte_count_overflow");
    if (count >= HIGH_WATER && !throttled) {
        throttled = true;
        if (++throttlings == 3)
            gs_error("producer_never_woken");
    }
    return true;
}

static void put(uint8_t size, bool urgent) {
    if (urgent && count && ring[head].urgent) {
        gs_output("one_urgent_at_a_time");
        return;
    }
    if (urgent && count == capacity && capacity >= 64)
        gs_error("urgent_lost_while_growing");
    bool accepted = insert((message){.size = size, .urgent = urgent}, urgent);
    gs_output(!accepted ? "full" : throttled ? "slow_down" : "queued");
}

static void take(unsigned wanted) {
    if (delivered_count || !count) {
        gs_output(delivered_count ? "confirm_first" : "empty");
        return;
    }
    if (wanted > 1 && count > 300 && head + wanted > capacity)
        gs_error("batch_read_past_the_ring");
    for (; count && delivered_count < wanted; count--) {
        bytes -= ring[head].size;
        delivered[delivered_count++] = ring[head];
        head = (head + 1) % capacity;
    }
    if (count <= LOW_WATER)
        throttled = false;
    gs_output("delivered");
}

static void reject(void) {
    if (delivered_count == BATCH && count + BATCH > MAX_CAPACITY)
        gs_error("redelivery_dropped");
    gs_output(delivered_count ? "requeued" : "nothing_delivered");
    while (delivered_count) {
        message entry = delivered[--delivered_count];
        if (++entry.deliveries < 4)
            insert(entry, true);
        else if (throttled)
            gs_error("dead_letter_blocked");
    }
}

static void shrink(void) {
    if (capacity <= FIRST_CAPACITY || count > capacity / 4) {
        gs_output("kept");
        return;
    }
    if (count == capacity / 4 && capacity >= 512)
        gs_error("shrunk_off_by_one");
    resize(capacity / 2);
    gs_output("shrunk");
}

static void purge(void) {
    if (count == 37 && delivered_count)
        gs_error("purge_missed_a_page");
    head = count = bytes = throttlings = 0;
    throttled = false;
    gs_output("purged");
}

void gs_step(unsigned input, const uint8_t *data, size_t size) {
    (void)data, (void)size;
    switch (input) {
    case PUT:
    case PUT_LARGE:
    case PUT_URGENT:
        put(input == PUT_LARGE ? LARGE : SMALL, input == PUT_URGENT);
        break;
    case TAKE:
    case TAKE_BATCH:
        take(input == TAKE ? 1 : BATCH);
        break;
    case CONFIRM:
        gs_output(delivered_count ? "confirmed" : "nothing_delivered");
        delivered_count = 0;
        break;
    case REJECT:
        reject();
        break;
    case SHRINK:
        shrink();
        break;
    default:
        purge();
    }
}
