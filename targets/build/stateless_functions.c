#include "targets/build/stateless_functions.h"

#include <glib.h>
#include <string.h>

const char gs_exit_functions[] = "exit _exit _Exit quick_exit abort __assert_fail __stack_chk_fail";
const char gs_stdio_functions[] =
    "printf fprintf vprintf vfprintf puts fputs putc fputc putchar fwrite fflush perror"
    " __printf_chk __fprintf_chk __vprintf_chk __vfprintf_chk _IO_putc"
    " fputs_unlocked putc_unlocked fputc_unlocked putchar_unlocked fwrite_unlocked fflush_unlocked";
const char gs_fortified_functions[] =
    "__memcpy_chk __memmove_chk __mempcpy_chk __memset_chk __explicit_bzero_chk __strcpy_chk __stpcpy_chk"
    " __strncpy_chk __stpncpy_chk __strcat_chk __strncat_chk __sprintf_chk __vsprintf_chk __snprintf_chk"
    " __vsnprintf_chk";
const char gs_heap_functions[] = "malloc calloc realloc free strdup strndup";
const char gs_cxx_abi_functions[] =
    "__cxa_atexit __cxa_guard_acquire __cxa_guard_release __cxa_guard_abort __cxa_get_globals"
    " __cxa_get_globals_fast __cxa_allocate_exception __cxa_free_exception"
    " __cxa_allocate_dependent_exception __cxa_free_dependent_exception __cxa_pure_virtual "
    "__cxa_deleted_virtual"
    " _ZSt21__glibcxx_assert_failPKciS0_S0_ _ZSt21ios_base_library_initv";

/* The locale is constant, since setlocale is not listed. errno is part of a snapshot. No listed
 * function uses the standard streams, so stdout and stderr are only identifiers. libstdc++ only
 * tests whether __pthread_key_create exists. The unwinder keeps nothing but a cache. */
static const char stateless_symbols[] =
    " memchr memrchr memcmp bcmp memcpy mempcpy memccpy memmove memset memmem bzero explicit_bzero"
    " strlen strnlen strcmp strncmp strcasecmp strncasecmp strcpy strncpy stpcpy stpncpy strcat strncat"
    " strchr strrchr strchrnul strstr strcasestr strspn strcspn strpbrk strsep strtok_r"
    " atoi atol atoll atof strtol strtoll strtoul strtoull strtod strtof strtold strtoimax strtoumax"
    " sprintf snprintf vsprintf vsnprintf sscanf vsscanf"
    " isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit"
    " tolower toupper __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc"
    " abs labs llabs div ldiv lldiv ffs qsort bsearch rand_r htons htonl ntohs ntohl inet_pton inet_ntop"
    " __errno_location stdout stderr __libc_single_threaded __pthread_key_create"
    " _Unwind_RaiseException _Unwind_Resume _Unwind_Resume_or_Rethrow _Unwind_DeleteException "
    "_Unwind_GetIPInfo"
    " _Unwind_SetIP _Unwind_SetGR _Unwind_GetLanguageSpecificData _Unwind_GetRegionStart"
    " _Unwind_GetDataRelBase _Unwind_GetTextRelBase"
    " __cxa_finalize __gmon_start__ _ITM_deregisterTMCloneTable _ITM_registerTMCloneTable ";

/* Each also with the suffixes f and l. */
static const char math_functions[] =
    " fabs floor ceil round lround llround trunc rint lrint fmod fmin fmax sqrt cbrt hypot pow exp exp2 expm1"
    " log log2 log10 log1p sin cos tan sincos asin acos atan atan2 sinh cosh tanh ldexp frexp modf copysign ";

static bool is_listed(const char *list, const char *symbol, size_t length) {
    g_autofree char *token = g_strdup_printf(" %.*s ", (int)length, symbol);
    return strstr(list, token) != nullptr;
}

bool gs_is_stateless_function(const char *symbol) {
    /* glibc's headers rename a function for a C standard, or for _FORTIFY_SOURCE. */
    if (g_str_has_prefix(symbol, "__isoc99_") || g_str_has_prefix(symbol, "__isoc23_"))
        symbol += strlen("__isoc23_");
    size_t length = strlen(symbol);
    if (length > strlen("___chk") && g_str_has_prefix(symbol, "__") && g_str_has_suffix(symbol, "_chk"))
        return is_listed(stateless_symbols, symbol + strlen("__"), length - strlen("___chk"));
    return is_listed(stateless_symbols, symbol, length) || is_listed(math_functions, symbol, length) ||
           (length && strchr("fl", symbol[length - 1]) && is_listed(math_functions, symbol, length - 1));
}

/* What these import in turn is checked once they are linked. */
bool gs_is_self_contained_cxx_symbol(const char *symbol) {
    static const char pattern[] = "^(__cxa_(?!thread)|__gxx_personality|__dynamic_cast|_Z(n[wa]m(RK|$)|d[la])"
                                  "|_ZT[ISV](P?K?[a-z]$|D[a-z]$|N10__cxxabiv1)|"
                                  "_Z(T[ISV])?N?K?(S[sa]|St(7__cxx11)?\\d+(basic_string[IL]|__throw_(?!"
                                  "system|ios)|_Rb_tree|_Hash_bytes|"
                                  "__detail\\d+(_List_node|_Prime_rehash)|_Sp_|type_info|nothrow|bad_|"
                                  "exception|__exception_ptr|nested_exception|"
                                  "(current|rethrow|uncaught)_exception|([gs]et_)?terminate|[gs]et_new_"
                                  "handler|invalid_argument|out_of_range|"
                                  "(logic|domain|length|runtime|range|overflow|underflow)_error|to_chars)))";
    return g_regex_match_simple(pattern, symbol, G_REGEX_RAW, 0);
}
