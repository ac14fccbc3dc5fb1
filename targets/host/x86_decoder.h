/* Decodes the length and the control flow of x86-64 instructions. Async-signal-safe. */
#ifndef GS_TARGETS_HOST_X86_DECODER_H
#define GS_TARGETS_HOST_X86_DECODER_H

#include <stdint.h>

typedef enum gs_control_flow {
    GS_FLOW_NEXT,
    GS_FLOW_CALL,
    GS_FLOW_BRANCH, /* a conditional jump */
    GS_FLOW_JUMP,
    GS_FLOW_UNKNOWN, /* a return, an indirect jump or a trap */
} gs_control_flow;

typedef struct gs_instruction {
    uint32_t length; /* 0 if the bytes are no instruction */
    gs_control_flow flow;
    int32_t displacement; /* of a branch or jump, from the end of the instruction */
} gs_instruction;

gs_instruction gs_decode_instruction(const uint8_t *code);

#endif
