/* States are identified by a 128-bit hash of their snapshots. Only unvisited states retain a snapshot. */
#include "oracle/explorer/state_enumeration.h"

#include "model/minimize.h"

enum { STATE_OVERHEAD_BYTES = 128 }; /* hash, table slot and prefix node */

struct gs_state_enumeration {
    gs_target *target;
    gs_mealy *concrete_machine, *minimal_machine;
    gs_map states_by_hash;                  /* keyed by the low 64 bits of the hash */
    GS_VECTOR(uint64_t) high_hashes;        /* by state: the high 64 bits */
    GS_VECTOR(gs_checkpoint *) checkpoints; /* by state, until it is visited */
    gs_state next_state, sink_state;
    gs_checkpoint *scratch_checkpoint;
    size_t size_bytes;
};

gs_state_enumeration *gs_state_enumeration_create(gs_target *target) {
    gs_state_enumeration *self = g_new0(gs_state_enumeration, 1);
    self->target = target;
    self->concrete_machine = gs_mealy_for(target);
    self->sink_state = GS_ABSENT;
    return self;
}

static void free_states(gs_state_enumeration *self) {
    for (size_t i = self->next_state; i < self->checkpoints.count; i++)
        gs_checkpoint_destroy(self->checkpoints.at[i]);
    gs_release(self->checkpoints);
    gs_release(self->high_hashes);
    gs_map_free(&self->states_by_hash);
    g_clear_pointer(&self->scratch_checkpoint, gs_checkpoint_destroy);
    g_clear_pointer(&self->concrete_machine, gs_mealy_destroy);
}

void gs_state_enumeration_destroy(gs_state_enumeration *self) {
    if (!self)
        return;
    free_states(self);
    gs_mealy_destroy(self->minimal_machine);
    g_free(self);
}

static gs_state add_state(gs_state_enumeration *self, gs_checkpoint *checkpoint, uint64_t high_hash) {
    gs_push(self->checkpoints, checkpoint);
    gs_push(self->high_hashes, high_hash);
    self->size_bytes += STATE_OVERHEAD_BYTES + self->concrete_machine->input_count * sizeof(gs_edge);
    return gs_mealy_add_state(self->concrete_machine);
}

/* Returns the state for the target's current snapshot, adding it if it is new. */
static gs_state intern_current_state(gs_state_enumeration *self) {
    if (gs_target_is_halted(self->target)) {
        if (self->sink_state == GS_ABSENT)
            self->sink_state = add_state(self, nullptr, 0);
        return self->sink_state;
    }
    self->scratch_checkpoint = gs_target_save_checkpoint(self->target, self->scratch_checkpoint);
    gs_state_hash hash = gs_checkpoint_hash_state(self->scratch_checkpoint);
    gs_state state = GS_ABSENT;
    while ((state = gs_map_get(&self->states_by_hash, hash.low)) != GS_ABSENT &&
           self->high_hashes.at[state] != hash.high)
        hash.low++;
    if (state == GS_ABSENT) {
        self->size_bytes += gs_checkpoint_get_snapshot_size(self->scratch_checkpoint);
        state = add_state(self, g_steal_pointer(&self->scratch_checkpoint), hash.high);
        gs_map_put(&self->states_by_hash, hash.low, state);
    }
    return state;
}

static void visit_next_state(gs_state_enumeration *self) {
    gs_state state = self->next_state++;
    gs_checkpoint *checkpoint = self->checkpoints.at[state];
    for (gs_symbol input = 0; input < self->concrete_machine->input_count; input++) {
        gs_edge edge = {state, GS_HALTED};
        if (checkpoint) {
            gs_target_restore_checkpoint(self->target, checkpoint);
            edge.output = gs_target_step(self->target, input);
            edge.to = intern_current_state(self);
        }
        gs_mealy_set(self->concrete_machine, state, input, edge.to, edge.output);
    }
    if (checkpoint)
        self->size_bytes -= gs_checkpoint_get_snapshot_size(checkpoint);
    gs_checkpoint_destroy(checkpoint);
}

bool gs_state_enumeration_visit_states(gs_state_enumeration *self, uint64_t step_budget,
                                       size_t memory_limit_bytes) {
    gs_target *target = self->target;
    if (self->minimal_machine)
        return true;
    if (self->checkpoints.count == 0) {
        gs_target_reset(target);
        intern_current_state(self);
    }
    for (uint64_t work_limit = target->work_units + step_budget;
         self->next_state < self->checkpoints.count && target->work_units < work_limit;)
        visit_next_state(self);
    if (gs_target_is_stopped(target) || gs_target_has_timed_out(target) ||
        self->size_bytes > memory_limit_bytes)
        return false;
    if (self->next_state == self->checkpoints.count) {
        self->minimal_machine = gs_mealy_minimize(self->concrete_machine);
        free_states(self);
    }
    return true;
}

const gs_mealy *gs_state_enumeration_get_machine(const gs_state_enumeration *self) {
    return self->minimal_machine;
}

uint32_t gs_state_enumeration_get_input_count(const gs_state_enumeration *self) {
    return (self->minimal_machine ? self->minimal_machine : self->concrete_machine)->input_count;
}
