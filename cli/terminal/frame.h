/* One frame of the live status screen. */
#ifndef GS_CLI_TERMINAL_FRAME_H
#define GS_CLI_TERMINAL_FRAME_H

#include <glib.h>
#include <jansson.h>

#define GS_FRAME_GROWTH_WARNING                                                                              \
    "The model keeps growing: the run goes on until --memory is reached, or Ctrl-C."

typedef struct gs_frame_style {
    unsigned column_count, row_count; /* limits of the frame, so that it neither wraps nor scrolls */
    bool use_color, use_unicode;
} gs_frame_style;

/* Returns the frame's lines, without newlines. Free with g_ptr_array_unref. */
GPtrArray *gs_frame_render(const json_t *report, double steps_per_second, const gs_frame_style *style);

#endif
