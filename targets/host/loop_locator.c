#include "targets/host/loop_locator.h"

#include "targets/host/x86_decoder.h"

#include <assert.h>
#include <sched.h>
#include <sys/mman.h>

enum { BREAKPOINT_OPCODE = 0xcc };

typedef struct gs_code_byte {
    bool is_instruction : 1, is_jump_target : 1, has_breakpoint : 1, was_hit : 1, is_visited : 1;
    uint8_t original_value;
    uint32_t next_pending; /* links the work list of find_loop_header: an offset in the function, or 0 */
} gs_code_byte;

static gs_code_byte *get_code_byte(const gs_loop_locator *locator, const uint8_t *address) {
    assert(address);
    return &locator->code_bytes[address - locator->image->code.start];
}

static size_t get_table_size(const gs_loop_locator *locator) {
    return (gs_span_get_size(locator->image->code) + 1) * sizeof(gs_code_byte);
}

static bool protect_code(const gs_loop_locator *locator, int protection) {
    uint8_t *start = gs_get_page_start(locator->image->code.start);
    // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): the code runs while it has breakpoints
    return mprotect(start, (size_t)(locator->image->code.end - start), protection) == 0;
}

static void acquire_lock(gs_loop_locator *locator) {
    while (atomic_flag_test_and_set(&locator->lock))
        sched_yield();
}

/* Returns the destination of a direct jump within `function`, or NULL. */
static uint8_t *get_jump_target(gs_span function, uint8_t *address, gs_instruction instruction) {
    if (instruction.flow != GS_FLOW_BRANCH && instruction.flow != GS_FLOW_JUMP)
        return nullptr;
    uint8_t *destination = address + instruction.length + instruction.displacement;
    return gs_span_contains(function, destination) ? destination : nullptr;
}

/* Returns false if the function holds anything but instructions, so that a breakpoint could corrupt it. */
static bool mark_instructions(const gs_loop_locator *locator, gs_span function) {
    uint8_t *address = function.start;
    for (gs_instruction instruction = {.length = 1}; address < function.end && instruction.length;
         address += instruction.length) {
        instruction = gs_decode_instruction(address);
        get_code_byte(locator, address)->is_instruction = true;
        const uint8_t *jump_target = get_jump_target(function, address, instruction);
        if (jump_target)
            get_code_byte(locator, jump_target)->is_jump_target = true;
    }
    bool is_valid = address == function.end;
    for (address = function.start; address < function.end && is_valid; address++)
        is_valid = get_code_byte(locator, address)->is_instruction ||
                   !get_code_byte(locator, address)->is_jump_target;
    return is_valid;
}

static void insert_breakpoint(const gs_loop_locator *locator, uint8_t *address) {
    if (*address == BREAKPOINT_OPCODE)
        return;
    get_code_byte(locator, address)->has_breakpoint = true;
    get_code_byte(locator, address)->original_value = *address;
    *address = BREAKPOINT_OPCODE;
}

static void remove_breakpoint(const gs_loop_locator *locator, uint8_t *address) {
    gs_code_byte *code_byte = get_code_byte(locator, address);
    if (code_byte->has_breakpoint) {
        *address = code_byte->original_value;
        code_byte->has_breakpoint = false;
    }
}

static void instrument_frame(gs_loop_locator *locator, size_t frame_index) {
    uint8_t *resume_address = locator->stack.frames[frame_index];
    gs_span function = gs_image_find_function(
        locator->image, resume_address - (resume_address != locator->interrupted_address));
    if (function.start && !get_code_byte(locator, function.start)->is_instruction) {
        if (!mark_instructions(locator, function))
            function = (gs_span){};
        for (uint8_t *address = function.start; address < function.end; address++)
            if (get_code_byte(locator, address)->is_jump_target)
                insert_breakpoint(locator, address);
    }
    locator->functions[frame_index] = function;
    if (gs_span_contains(function, resume_address)) /* a call that never returns may end its function */
        insert_breakpoint(locator, resume_address);
}

void gs_loop_locator_start(gs_loop_locator *locator, const uint8_t *program_counter) {
    gs_code_byte *table = mmap(nullptr, get_table_size(locator), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table == MAP_FAILED)
        return;
    if (!protect_code(locator, PROT_READ | PROT_WRITE | PROT_EXEC)) {
        munmap(table, get_table_size(locator));
        return;
    }
    acquire_lock(locator);
    locator->code_bytes = table;
    locator->is_observing = true;
    locator->interrupted_address = program_counter;
    gs_image_trace_stack(locator->image, &locator->stack);
    for (size_t i = 0; i < locator->stack.frame_count; i++)
        instrument_frame(locator, i);
    atomic_flag_clear(&locator->lock);
}

bool gs_loop_locator_handle_trap(gs_loop_locator *locator, uint8_t *address) {
    if (!gs_span_contains(locator->image->code, address))
        return false;
    acquire_lock(locator);
    if (locator->is_observing) {
        remove_breakpoint(locator, address);
        get_code_byte(locator, address)->was_hit = true;
    }
    bool was_breakpoint = *address != BREAKPOINT_OPCODE; /* another thread may have removed it */
    atomic_flag_clear(&locator->lock);
    return was_breakpoint;
}

/* Follows the control flow from `address`, and adds the destinations of jumps to the work list. Returns the
 * first jump target that was hit, or NULL. */
static uint8_t *visit_blocks(const gs_loop_locator *locator, gs_span function, uint8_t *address,
                             uint32_t *first_pending) {
    for (bool is_first = true; address < function.end; is_first = false) {
        gs_code_byte *code_byte = get_code_byte(locator, address);
        if (code_byte->is_jump_target && code_byte->was_hit)
            return address;
        if (code_byte->is_visited && !is_first)
            break;
        code_byte->is_visited = true;
        gs_instruction instruction = gs_decode_instruction(address);
        const uint8_t *jump_target = get_jump_target(function, address, instruction);
        gs_code_byte *successor = jump_target ? get_code_byte(locator, jump_target) : nullptr;
        if (successor && !successor->is_visited) {
            successor->is_visited = true;
            successor->next_pending = *first_pending;
            *first_pending = (uint32_t)(jump_target - function.start);
        }
        if (!instruction.length || instruction.flow == GS_FLOW_JUMP || instruction.flow == GS_FLOW_UNKNOWN)
            break;
        address += instruction.length;
    }
    return nullptr;
}

/* A search from the function's entry reaches the header before any other block of the loop. Blocks that only
 * a jump table leads to are further roots. */
static uint8_t *find_loop_header(const gs_loop_locator *locator, gs_span function) {
    uint8_t *header = nullptr;
    for (uint8_t *root = function.start; root < function.end && !header; root++) {
        if (!get_code_byte(locator, root)->is_instruction || get_code_byte(locator, root)->is_visited)
            continue;
        uint32_t first_pending = 0;
        header = visit_blocks(locator, function, root, &first_pending);
        while (!header && first_pending) {
            uint8_t *block = function.start + first_pending;
            first_pending = get_code_byte(locator, block)->next_pending;
            header = visit_blocks(locator, function, block, &first_pending);
        }
    }
    return header;
}

/* Returns the end of the block's first call or jump. Other instructions may have no source line. */
static const uint8_t *skip_to_control_transfer(gs_span function, const uint8_t *address) {
    gs_instruction instruction = {};
    do {
        instruction = gs_decode_instruction(address);
        address += instruction.length;
    } while (instruction.length && instruction.flow == GS_FLOW_NEXT && address < function.end);
    return address;
}

/* If no frame resumed, the step is in a single call that leaves the image. */
static const uint8_t *find_loop_address(const gs_loop_locator *locator) {
    size_t index = locator->stack.frame_count - 1;
    while (index > 0 && !get_code_byte(locator, locator->stack.frames[index])->was_hit)
        index--;
    const uint8_t *header = find_loop_header(locator, locator->functions[index]);
    const uint8_t *resume_address = locator->stack.frames[index];
    return header ? skip_to_control_transfer(locator->functions[index], header)
                  : resume_address + (resume_address == locator->interrupted_address);
}

uint64_t gs_loop_locator_stop(gs_loop_locator *locator) {
    if (!locator->is_observing)
        return 0;
    acquire_lock(locator);
    for (const gs_span *function = locator->functions;
         function < locator->functions + locator->stack.frame_count; function++)
        for (uint8_t *address = function->start; address < function->end; address++)
            remove_breakpoint(locator, address);
    protect_code(locator, PROT_READ | PROT_EXEC);
    const uint8_t *loop_address = locator->stack.frame_count ? find_loop_address(locator) : nullptr;
    munmap(locator->code_bytes, get_table_size(locator));
    locator->is_observing = false;
    atomic_flag_clear(&locator->lock);
    return gs_image_get_location(locator->image, loop_address);
}
