#include "targets/host/image.h"

#include <execinfo.h>
#include <string.h>

typedef struct image_search {
    const void *address;
    gs_image image;
} image_search;

gs_span gs_image_get_segment(const gs_image *image, size_t header_index) {
    uint8_t *start = (uint8_t *)(image->load_bias + image->headers[header_index].p_vaddr);
    return (gs_span){start, start + image->headers[header_index].p_memsz};
}

static int match_object(struct dl_phdr_info *object, size_t, void *context) {
    image_search *search = context;
    gs_image image = {
        .load_bias = object->dlpi_addr, .headers = object->dlpi_phdr, .header_count = object->dlpi_phnum};
    for (size_t i = 0; i < image.header_count; i++) {
        gs_span segment = gs_image_get_segment(&image, i);
        if (image.headers[i].p_type == PT_GNU_EH_FRAME)
            image.unwind_index = segment.start;
        if (image.headers[i].p_type != PT_LOAD)
            continue;
        image.extent = (gs_span){image.extent.start ? image.extent.start : segment.start, segment.end};
        if (image.headers[i].p_flags & PF_X)
            image.code = segment;
    }
    search->image = image;
    return gs_span_contains(image.extent, search->address);
}

gs_image gs_image_find(const void *address) {
    image_search search = {.address = address};
    return dl_iterate_phdr(match_object, &search) ? search.image : (gs_image){};
}

static int32_t read_int32(const uint8_t *bytes) {
    int32_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* The formats are in the Linux Standard Base, under "Exception Frames". Linkers use only this encoding. */
gs_span gs_image_find_function(const gs_image *image, const uint8_t *address) {
    static const uint8_t expected_header[] = {1, 0x1b, 0x03, 0x3b};
    enum { COUNT_OFFSET = 8, TABLE_OFFSET = 12, ENTRY_BYTES = 8, FDE_RANGE_OFFSET = 12 };
    const uint8_t *index = image->unwind_index;
    if (!index || memcmp(index, expected_header, sizeof expected_header) != 0)
        return (gs_span){};
    const uint8_t *entry = index + TABLE_OFFSET;
    for (size_t count = (size_t)read_int32(index + COUNT_OFFSET); count > 1; count -= count / 2)
        if (index + read_int32(entry + count / 2 * ENTRY_BYTES) <= address)
            entry += count / 2 * ENTRY_BYTES;
    uint8_t *start = (uint8_t *)index + read_int32(entry);
    const uint8_t *description = index + read_int32(entry + sizeof(int32_t));
    gs_span function = {start, start + read_int32(description + FDE_RANGE_OFFSET)};
    bool is_code = function.start >= image->code.start && function.end <= image->code.end;
    return is_code && gs_span_contains(function, address) ? function : (gs_span){};
}

uint64_t gs_image_get_location(const gs_image *image, const void *return_address) {
    return gs_span_contains(image->extent, return_address)
               ? (uint64_t)((const uint8_t *)return_address - image->extent.start)
               : 0;
}

void gs_image_trace_stack(const gs_image *image, gs_stack_trace *trace) {
    void *frames[GS_MAX_STACK_FRAMES];
    int frame_count = backtrace(frames, GS_MAX_STACK_FRAMES);
    trace->frame_count = 0;
    for (int i = 0; i < frame_count; i++)
        if (gs_span_contains(image->extent, frames[i]))
            trace->frames[trace->frame_count++] = frames[i];
}

static bool is_own_code(const gs_image *image, const uint8_t *return_address) {
    return gs_span_contains(image->extent, return_address) &&
           !gs_span_contains(image->runtime_code, return_address - 1);
}

uint64_t gs_image_locate_caller(const gs_image *image) {
    gs_stack_trace trace;
    gs_image_trace_stack(image, &trace);
    for (size_t i = 0; i < trace.frame_count; i++)
        if (is_own_code(image, trace.frames[i]))
            return gs_image_get_location(image, trace.frames[i]);
    return 0;
}

uint64_t gs_image_locate_site(const gs_image *image, const uint8_t *return_address) {
    return is_own_code(image, return_address) ? gs_image_get_location(image, return_address)
                                              : gs_image_locate_caller(image);
}

/* Which frame overflows is chance, and the innermost may belong to a finite recursion. So this takes the
 * lowest of the return addresses that repeat in the outer half of the trace. */
uint64_t gs_image_locate_recursion(const gs_image *image) {
    gs_stack_trace trace;
    gs_image_trace_stack(image, &trace);
    const uint8_t *lowest_address = nullptr;
    for (size_t i = trace.frame_count / 2; i < trace.frame_count; i++)
        for (size_t j = 0; j < i; j++)
            if (trace.frames[i] == trace.frames[j] && (!lowest_address || trace.frames[i] < lowest_address))
                lowest_address = trace.frames[i];
    return gs_image_get_location(image, lowest_address);
}
