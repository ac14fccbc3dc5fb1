/* The segments of a loaded object, and its frames on the stack. All but gs_image_find is async-signal-safe.
 */
#ifndef GS_TARGETS_HOST_IMAGE_H
#define GS_TARGETS_HOST_IMAGE_H

#include "targets/runtime/runtime.h"

#include <link.h>

enum { GS_PAGE_BYTES = 4096, GS_MAX_STACK_FRAMES = 256 };

typedef struct gs_image {
    gs_span extent;
    gs_span code;         /* the executable segment */
    gs_span runtime_code; /* and the C++ library's. A crash in it belongs to the call from the target */
    uintptr_t load_bias;
    const ElfW(Phdr) * headers;
    size_t header_count;
    const uint8_t *unwind_index; /* .eh_frame_hdr; may be NULL */
} gs_image;

/* The frames of an image, innermost first: the address at which each resumes. */
typedef struct gs_stack_trace {
    uint8_t *frames[GS_MAX_STACK_FRAMES];
    size_t frame_count;
} gs_stack_trace;

static inline bool gs_span_contains(gs_span span, const void *address) {
    return (const uint8_t *)address >= span.start && (const uint8_t *)address < span.end;
}

static inline size_t gs_span_get_size(gs_span span) {
    return (size_t)(span.end - span.start);
}

static inline uint8_t *gs_get_page_start(const void *address) {
    return (uint8_t *)((uintptr_t)address / GS_PAGE_BYTES * GS_PAGE_BYTES);
}

/* Returns the loaded object that contains `address`. */
gs_image gs_image_find(const void *address);
gs_span gs_image_get_segment(const gs_image *image, size_t header_index);
/* Returns the function that contains `address`, or an empty span. */
gs_span gs_image_find_function(const gs_image *image, const uint8_t *address);

/* A location is the offset of a return address, so the byte before it is in the instruction. Returns 0 for an
 * address outside the image. */
uint64_t gs_image_get_location(const gs_image *image, const void *return_address);
void gs_image_trace_stack(const gs_image *image, gs_stack_trace *trace);
/* Returns the location of the innermost call that leaves the image, or 0. */
uint64_t gs_image_locate_caller(const gs_image *image);
/* Returns the location of return_address if it is in the target's own code, and otherwise that of its caller.
 */
uint64_t gs_image_locate_site(const gs_image *image, const uint8_t *return_address);
/* After a stack overflow, returns the location of a recursive call, or 0 if there is none. */
uint64_t gs_image_locate_recursion(const gs_image *image);

#endif
