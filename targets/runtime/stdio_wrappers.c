/* Replaces stdio in snapshot mode. Such a target cannot open files, so it writes only to the standard
 * streams. That output is passed to the adapter or discarded. */
#include "targets/runtime/runtime.h"

#include <string.h>

int __wrap_vfprintf(FILE *stream, const char *format, va_list arguments) {
    if (!gs_runtime_instance.print)
        return vsnprintf(nullptr, 0, format, arguments);
    gs_runtime_instance.print(stream, format, arguments);
    return 1;
}

int __wrap_vprintf(const char *format, va_list arguments) {
    return __wrap_vfprintf(stdout, format, arguments);
}

int __wrap_fprintf(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = __wrap_vfprintf(stream, format, arguments);
    va_end(arguments);
    return size;
}

int __wrap_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = __wrap_vfprintf(stdout, format, arguments);
    va_end(arguments);
    return size;
}

int __wrap_fputs(const char *text, FILE *stream) {
    return __wrap_fprintf(stream, "%s", text);
}

int __wrap_puts(const char *text) {
    return __wrap_printf("%s\n", text);
}

int __wrap_fputc(int character, FILE *stream) {
    __wrap_fprintf(stream, "%c", character);
    return (unsigned char)character;
}

int __wrap_putc(int character, FILE *stream) {
    return __wrap_fputc(character, stream);
}

int __wrap_putchar(int character) {
    return __wrap_fputc(character, stdout);
}

size_t __wrap_fwrite(const void *data, size_t size, size_t count, FILE *stream) {
    __wrap_fprintf(stream, "%.*s", (int)(size * count), (const char *)data);
    return count;
}

int __wrap_fflush(FILE *stream) {
    (void)stream;
    return 0;
}

void __wrap_perror(const char *text) {
    (void)text;
}

/* The names that _FORTIFY_SOURCE gives these functions. `flag` only enables checks of the format. */

int __wrap___vfprintf_chk(FILE *stream, [[maybe_unused]] int flag, const char *format, va_list arguments) {
    return __wrap_vfprintf(stream, format, arguments);
}

int __wrap___vprintf_chk([[maybe_unused]] int flag, const char *format, va_list arguments) {
    return __wrap_vfprintf(stdout, format, arguments);
}

int __wrap___fprintf_chk(FILE *stream, [[maybe_unused]] int flag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = __wrap_vfprintf(stream, format, arguments);
    va_end(arguments);
    return size;
}

int __wrap___printf_chk([[maybe_unused]] int flag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = __wrap_vfprintf(stdout, format, arguments);
    va_end(arguments);
    return size;
}

#define WRAP_ALIAS(alias_name, name) [[gnu::alias("__wrap_" #name)]] typeof(__wrap_##name) __wrap_##alias_name

WRAP_ALIAS(_IO_putc, putc);
WRAP_ALIAS(fputs_unlocked, fputs);
WRAP_ALIAS(putc_unlocked, putc);
WRAP_ALIAS(fputc_unlocked, fputc);
WRAP_ALIAS(putchar_unlocked, putchar);
WRAP_ALIAS(fwrite_unlocked, fwrite);
WRAP_ALIAS(fflush_unlocked, fflush);
