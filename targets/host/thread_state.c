/* Uses instructions in place of <fenv.h>, which needs libm and takes a hundred cycles for each call. */
#include "targets/host/thread_state.h"

#include <string.h>
#include <xmmintrin.h>

enum { EXCEPTION_BITS = 0x3f, FLAGS_SHIFT = 6, X87_MODE_BITS = 0xf00, X87_MODE_SHIFT = 4 };

static gs_float_environment read_float_environment(void) {
    uint16_t control = 0, status = 0;
    __asm__ volatile("fnstcw %0; fnstsw %1" : "=m"(control), "=m"(status));
    return (gs_float_environment){(uint16_t)_mm_getcsr(),
                                  (uint16_t)((control & EXCEPTION_BITS) |
                                             (status & EXCEPTION_BITS) << FLAGS_SHIFT |
                                             (control & X87_MODE_BITS) << X87_MODE_SHIFT)};
}

static void write_x87_state(uint16_t state) {
    struct {
        uint32_t control, status, other_words[5];
    } saved = {};
    __asm__ volatile("fnstenv %0" : "=m"(saved));
    saved.control = (state & EXCEPTION_BITS) | (state >> X87_MODE_SHIFT & X87_MODE_BITS);
    saved.status = state >> FLAGS_SHIFT & EXCEPTION_BITS;
    __asm__ volatile("fldenv %0" : : "m"(saved));
}

gs_float_environment gs_get_initial_float_environment(void) {
    gs_float_environment environment = read_float_environment();
    environment.sse_state &= (uint16_t)~EXCEPTION_BITS;
    environment.x87_state &= (uint16_t)~(EXCEPTION_BITS << FLAGS_SHIFT);
    return environment;
}

gs_float_environment gs_swap_float_environment(gs_float_environment environment) {
    gs_float_environment previous = read_float_environment();
    if (environment.sse_state != previous.sse_state)
        _mm_setcsr(environment.sse_state);
    if (environment.x87_state != previous.x87_state)
        write_x87_state(environment.x87_state);
    return previous;
}

/* Returns the first occurrence of `pattern` in `span`, or NULL. */
static uint8_t *find_bytes(gs_span span, const char *pattern) {
    return memmem(span.start, gs_span_get_size(span), pattern, strlen(pattern));
}

/* The conversion %m prints the text of errno. */
static bool has_errno_conversion(gs_span span) {
    while ((span.start = find_bytes(span, "%"))) {
        do {
            span.start++;
        } while (span.start < span.end && *span.start && strchr("-+ #0123456789.*$", *span.start));
        if (span.start < span.end && *span.start == 'm')
            return true;
    }
    return false;
}

/* Searches the data that is loaded from the file, which includes the names of imported symbols. */
bool gs_can_read_errno(const gs_image *image) {
    for (size_t i = 0; i < image->header_count; i++) {
        gs_span segment = gs_image_get_segment(image, i);
        segment.end = segment.start + image->headers[i].p_filesz;
        if (image->headers[i].p_type == PT_LOAD && !(image->headers[i].p_flags & PF_X) &&
            (find_bytes(segment, "__errno_location") || has_errno_conversion(segment)))
            return true;
    }
    return false;
}
