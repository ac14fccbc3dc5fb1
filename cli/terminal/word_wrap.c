#include "cli/terminal/word_wrap.h"

#include <glib.h>
#include <sys/ioctl.h>

enum { MAX_LINE_WIDTH = 110 };

void gs_print_wrapped_text(FILE *stream, const char *heading, int indent, const char *text) {
    struct winsize size;
    bool is_terminal = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col;
    int width = is_terminal ? MIN(size.ws_col, MAX_LINE_WIDTH) : INT_MAX;
    int column = fprintf(stream, "%s", heading);
    if (*heading && *text && column + 2 > indent) {
        fputc('\n', stream);
        column = 0;
    }
    g_auto(GStrv) tokens = g_strsplit_set(text, " \n", -1);
    for (char **token = tokens; *token; token++) {
        if (column > indent && column + 1 + (int)strlen(*token) >= width) {
            fputc('\n', stream);
            column = 0;
        }
        column += fprintf(stream, "%*s%s", column <= indent ? indent - column : 1, "", *token);
    }
    fputc('\n', stream);
}
