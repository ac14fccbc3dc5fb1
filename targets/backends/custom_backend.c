/* A system that the calling program runs itself. */
#include "targets/target.h"

#include "base/libc/limits.h"

typedef struct custom_backend {
    gs_backend base;
    gs_custom_target callbacks;
} custom_backend;

static void reset_backend(gs_backend *backend) {
    const gs_custom_target *callbacks = &((custom_backend *)backend)->callbacks;
    callbacks->reset(callbacks->context);
    backend->target->reset_count++;
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    const gs_custom_target *callbacks = &((custom_backend *)backend)->callbacks;
    size_t executed_count = 0;
    for (bool should_stop = false; executed_count < count && !should_stop; executed_count++) {
        bool is_finding = false;
        const char *text = callbacks->step(
            callbacks->context,
            gs_alphabet_get_message(backend->target->alphabet, inputs[executed_count])->declared_input,
            &is_finding);
        backend->target->step_count++;
        if (g_strcmp0(text, "(halted)") == 0) /* GS_HALTED would end the testing of a live state */
            text = "\\(halted)";
        size_t size = text ? strnlen(text, GS_MAX_OUTPUT_BYTES + 1) : 0;
        if (size > GS_MAX_OUTPUT_BYTES) {
            gs_target_set_error(
                backend->target,
                "the target gave an output of more than %d bytes: shorten it in the step function",
                GS_MAX_OUTPUT_BYTES);
            break;
        }
        gs_symbol output = gs_target_intern_output(backend->target, text, size);
        if (is_finding)
            output = gs_target_end_execution(backend->target,
                                             (gs_step_result){.status = GS_STEP_FINDING, .output = output});
        if (outputs)
            outputs[executed_count] = output;
        should_stop =
            gs_should_stop_run(output, expected, executed_count) || !gs_target_poll(backend->target);
    }
    return executed_count;
}

static void destroy_backend(gs_backend *backend) {
    g_free(backend);
}

gs_target *gs_target_custom(const gs_custom_target *custom, gs_fault *fault) {
    static const gs_backend_ops ops = {.reset = reset_backend, .run = run_inputs, .destroy = destroy_backend};
    if (!custom->inputs || !custom->inputs[0] || !custom->reset || !custom->step) {
        gs_fault_set(fault, "a custom target needs at least one input, a reset function and a step function");
        return nullptr;
    }
    g_autoptr(gs_target) target = gs_target_create(gs_alphabet_create());
    for (const char *const *name = custom->inputs; *name; name++)
        if (!gs_alphabet_declare_input(target->alphabet, *name, nullptr, 0, fault))
            return nullptr;
    target->capabilities = (gs_capabilities){.step_cost = GS_COST_EXTERNAL, .reset_cost = GS_COST_EXTERNAL};
    custom_backend *self = g_new0(custom_backend, 1);
    self->callbacks = *custom;
    gs_target_push_backend(target, &self->base, &ops);
    return g_steal_pointer(&target);
}
