/* cmocka, with the headers that it needs first. */
#ifndef GS_TESTS_SUPPORT_CHECK_H
#define GS_TESTS_SUPPORT_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

/* An assertion that the static analyzer knows not to return from. */
#define require(condition)                                                                                   \
    ((condition) ? (void)0 : (_assert_true(0, #condition, __FILE__, __LINE__), abort()))

#define assert_contains(text, part)                                                                          \
    do {                                                                                                     \
        const char *whole_ = (text);                                                                         \
        if (!whole_ || !strstr(whole_, (part)))                                                              \
            fail_msg("\"%s\" is not in:\n%s", (part), whole_ ? whole_ : "(nothing)");                        \
    } while (0)

#endif
