#include "targets/host/x86_decoder.h"

#include <string.h>

/* The operands of each opcode, from the opcode maps of the Intel SDM, volume 2, appendix A:
 *
 *   .  none         b  imm8         z  imm16 or imm32         v  imm16, imm32 or imm64     w  imm16
 *   m  ModRM        B  ModRM, imm8  Z  ModRM, imm16 or imm32  f  ModRM, and an immediate for TEST
 *   d  rel32        o  an address   e  imm16, imm8            p  the byte is a prefix      x  invalid */
static const char one_byte_operands[] = "mmmmbzxxmmmmbzxx"  // 00
                                        "mmmmbzxxmmmmbzxx"  // 10
                                        "mmmmbzpxmmmmbzpx"  // 20
                                        "mmmmbzpxmmmmbzpx"  // 30
                                        "pppppppppppppppp"  // 40
                                        "................"  // 50
                                        "xxxmppppzZbB...."  // 60
                                        "bbbbbbbbbbbbbbbb"  // 70
                                        "BZxBmmmmmmmmmmmm"  // 80
                                        "..........x....."  // 90
                                        "oooo....bz......"  // a0
                                        "bbbbbbbbvvvvvvvv"  // b0
                                        "BBw.xxBZe.w..bx."  // c0
                                        "mmmmxxx.mmmmmmmm"  // d0
                                        "bbbbbbbbddxb...."  // e0
                                        "p.pp..ff......mm"; // f0
static const char two_byte_operands[] = "mmmmx.....x.xm.B"  // 0f 00
                                        "mmmmmmmmmmmmmmmm"  // 0f 10
                                        "mmmmxxxxmmmmmmmm"  // 0f 20
                                        "......x.xxxxxxxx"  // 0f 30
                                        "mmmmmmmmmmmmmmmm"  // 0f 40
                                        "mmmmmmmmmmmmmmmm"  // 0f 50
                                        "mmmmmmmmmmmmmmmm"  // 0f 60
                                        "BBBBmmm.mmmmmmmm"  // 0f 70
                                        "dddddddddddddddd"  // 0f 80
                                        "mmmmmmmmmmmmmmmm"  // 0f 90
                                        "...mBmxx...mBmmm"  // 0f a0
                                        "mmmmmmmmmmBmmmmm"  // 0f b0
                                        "mmBmBBBm........"  // 0f c0
                                        "mmmmmmmmmmmmmmmm"  // 0f d0
                                        "mmmmmmmmmmmmmmmm"  // 0f e0
                                        "mmmmmmmmmmmmmmmm"; // 0f f0

enum { MAX_PREFIX_COUNT = 14, MAP_ONE_BYTE = 0, MAP_0F = 1, MAP_0F38 = 2, MAP_0F3A = 3 };

typedef struct opcode_fields {
    bool has_short_operand, has_short_address, has_wide_operand; /* prefixes 66 and 67, and REX.W */
    unsigned map;
    uint8_t byte;
    const uint8_t *operands;
} opcode_fields;

/* Returns the length of the escape bytes or the VEX or EVEX prefix at `code`, and sets the map. */
static unsigned decode_escape(const uint8_t *code, unsigned *map) {
    switch (code[0]) {
    case 0x0f:
        *map = code[1] == 0x38 ? MAP_0F38 : code[1] == 0x3a ? MAP_0F3A : MAP_0F;
        return *map == MAP_0F ? 1 : 2;
    case 0xc5:
        *map = MAP_0F;
        return 2;
    case 0xc4:
        *map = code[1] & 0x1fU;
        return 3;
    case 0x62:
        *map = code[1] & 0x07U;
        return 4;
    default:
        *map = MAP_ONE_BYTE;
        return 0;
    }
}

static opcode_fields decode_opcode(const uint8_t *code) {
    opcode_fields opcode = {};
    for (unsigned count = 0; count < MAX_PREFIX_COUNT && one_byte_operands[*code] == 'p'; count++, code++) {
        opcode.has_short_operand |= *code == 0x66;
        opcode.has_short_address |= *code == 0x67;
        opcode.has_wide_operand = (*code & 0xf8) == 0x48;
    }
    code += decode_escape(code, &opcode.map);
    opcode.byte = *code;
    opcode.operands = code + 1;
    return opcode;
}

static int get_operand_kind(const opcode_fields *opcode) {
    if (opcode->map == MAP_ONE_BYTE)
        return one_byte_operands[opcode->byte];
    if (opcode->map == MAP_0F)
        return two_byte_operands[opcode->byte];
    return opcode->map == MAP_0F3A ? 'B' : 'm';
}

static unsigned get_opcode_extension(const opcode_fields *opcode) {
    return opcode->operands[0] >> 3 & 7U;
}

/* Includes the SIB byte and the displacement. */
static unsigned get_modrm_length(const uint8_t *modrm) {
    unsigned mode = modrm[0] >> 6U, base = modrm[0] & 7U;
    if (mode == 3)
        return 1;
    bool has_sib = base == 4;
    if (has_sib)
        base = modrm[1] & 7U;
    return 1U + has_sib + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static unsigned get_immediate_length(const opcode_fields *opcode, int operand_kind) {
    unsigned word_length = opcode->has_short_operand && !opcode->has_wide_operand ? 2 : 4;
    switch (operand_kind) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return word_length;
    case 'v':
        return opcode->has_wide_operand ? 8 : word_length;
    case 'o':
        return opcode->has_short_address ? 4 : 8;
    case 'f':
        return get_opcode_extension(opcode) > 1 ? 0 : opcode->byte & 1 ? word_length : 1;
    default:
        return 0;
    }
}

static gs_control_flow get_control_flow(const opcode_fields *opcode) {
    uint8_t byte = opcode->byte;
    if (opcode->map == MAP_0F)
        return byte >> 4 == 8 ? GS_FLOW_BRANCH : byte == 0x0b ? GS_FLOW_UNKNOWN : GS_FLOW_NEXT;
    if (opcode->map != MAP_ONE_BYTE)
        return GS_FLOW_NEXT;
    if (byte >> 4 == 7 || (byte >= 0xe0 && byte <= 0xe3))
        return GS_FLOW_BRANCH;
    if (byte == 0xe9 || byte == 0xeb)
        return GS_FLOW_JUMP;
    if (byte == 0xe8 || (byte == 0xff && get_opcode_extension(opcode) == 2))
        return GS_FLOW_CALL;
    bool is_indirect_jump = byte == 0xff && get_opcode_extension(opcode) == 4;
    return is_indirect_jump || byte == 0xc2 || byte == 0xc3 ? GS_FLOW_UNKNOWN : GS_FLOW_NEXT;
}

gs_instruction gs_decode_instruction(const uint8_t *code) {
    opcode_fields opcode = decode_opcode(code);
    int operand_kind = get_operand_kind(&opcode);
    if (operand_kind == 'x' || operand_kind == 'p')
        return (gs_instruction){};
    const uint8_t *immediate =
        opcode.operands + (strchr("mBZf", operand_kind) ? get_modrm_length(opcode.operands) : 0);
    gs_instruction instruction = {.length = (uint32_t)(immediate - code) +
                                            get_immediate_length(&opcode, operand_kind),
                                  .flow = get_control_flow(&opcode)};
    if (operand_kind == 'd')
        memcpy(&instruction.displacement, immediate, sizeof instruction.displacement);
    else if (operand_kind == 'b')
        instruction.displacement = *immediate - (*immediate & 0x80) * 2;
    return instruction;
}
