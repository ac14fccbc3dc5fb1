/* How a step ended. Depends only on libc. */
#ifndef GS_TARGETS_HOST_STEP_STATUS_H
#define GS_TARGETS_HOST_STEP_STATUS_H

/* The output of a step with either kind of timeout. */
#define GS_HANG_LABEL "hang"

/* Every status but GS_STEP_OK ends the execution. The values are stored in the journal. */
typedef enum gs_step_status {
    GS_STEP_OK,
    GS_STEP_FINDING, /* gs_error, a crash or an exit */
    GS_STEP_TIMEOUT, /* it did not return within the full timeout */
    /* It resembled an earlier GS_STEP_TIMEOUT, and was ended early. It may only have been slow, so this is no
     * finding, and no verdict may rest on it until the step has had the full timeout. */
    GS_STEP_ASSUMED_TIMEOUT,
} gs_step_status;

static inline bool gs_is_timeout(gs_step_status status) {
    return status == GS_STEP_TIMEOUT || status == GS_STEP_ASSUMED_TIMEOUT;
}

#endif
