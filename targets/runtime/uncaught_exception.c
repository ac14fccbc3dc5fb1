/* Reports an uncaught C++ exception at the site that threw it.
 *
 * The stack no longer shows that site after a rethrow or a noexcept function, so it is recorded for as long
 * as the exception exists. The records are ordinary variables, and thus part of a snapshot. */
#include "targets/runtime/runtime.h"

#include <stdatomic.h>

enum { MAX_RECORDED_EXCEPTIONS = 16 };

typedef void exception_destructor(void *exception);

typedef struct throw_record {
    const void *_Atomic exception; /* NULL in an unused record */
    const void *site;
    exception_destructor *destructor;
} throw_record;

static throw_record records[MAX_RECORDED_EXCEPTIONS];

[[noreturn]] void __real___cxa_throw(void *exception, void *type, exception_destructor *destructor);

static throw_record *find_record(const void *exception) {
    for (throw_record *record = records; record < records + MAX_RECORDED_EXCEPTIONS; record++)
        if (record->exception == exception)
            return record;
    return nullptr;
}

static void destroy_recorded_exception(void *exception) {
    throw_record *record = find_record(exception);
    exception_destructor *destructor = record->destructor;
    record->site = nullptr;
    record->destructor = nullptr;
    record->exception = nullptr;
    if (destructor)
        destructor(exception);
}

[[noreturn]] void __wrap___cxa_throw(void *exception, void *type, exception_destructor *destructor) {
    for (throw_record *record = records; record < records + MAX_RECORDED_EXCEPTIONS; record++) {
        if (atomic_compare_exchange_strong(&record->exception, &(const void *){nullptr}, exception)) {
            record->site = __builtin_return_address(0);
            record->destructor = destructor;
            __real___cxa_throw(exception, type, destroy_recorded_exception);
        }
    }
    __real___cxa_throw(exception, type, destructor);
}

/* All arguments are NULL if there is no exception, and message if it is no std::exception. Returns only if no
 * host is attached yet. */
void gs_runtime_report_termination(const void *exception, const char *type_name, const char *message) {
    static GS_RUNTIME_STATE char text[4096];
    if (!gs_runtime_instance.abort_step)
        return;
    if (!exception)
        gs_runtime_abort(nullptr, "std::terminate was called without an exception\n");
    snprintf(text, sizeof text, "uncaught exception of type %s%s%s\n", type_name, message ? ": " : "",
             message ? message : "");
    gs_runtime_instance.report = text;
    const throw_record *record = find_record(exception);
    gs_runtime_report_finding(record ? record->site : nullptr, "exception:%s", type_name);
}
