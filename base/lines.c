#include "base/lines.h"

#include "base/file.h"
#include "base/text.h"

#include <glib.h>
#include <string.h>

char *gs_lines_normalize(const char *bytes, size_t size, const char *name, gs_fault *fault) {
    if (memchr(bytes, '\0', size)) {
        gs_fault_set(fault, "%s is not UTF-8 text\n  If it is UTF-16, save it again as UTF-8.", name);
        return nullptr;
    }
    size_t bom_size = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    char *text = gs_text_escape_bytes(bytes + bom_size, size - bom_size);
    char *destination = strchrnul(text, '\r');
    for (const char *source = destination; *source; source++)
        if (*source != '\r')
            *destination++ = *source;
        else if (source[1] != '\n')
            *destination++ = '\n';
    *destination = '\0';
    return text;
}

char *gs_lines_read(const char *path, gs_fault *fault) {
    size_t size = 0;
    g_autofree char *bytes = gs_file_read(path, &size, fault);
    return bytes ? gs_lines_normalize(bytes, size, path, fault) : nullptr;
}

char *gs_lines_read_next(char **remaining) {
    char *line = strsep(remaining, "\n");
    return line ? g_strstrip(line) : nullptr;
}
