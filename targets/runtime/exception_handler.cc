/* Turns std::terminate into a finding. It is compiled with each target that has C++, against that target's
 * C++ library. uncaught_exception.c has the rest. */
#include <cxxabi.h>
#include <exception>
#include <typeinfo>

extern "C" void gs_runtime_report_termination(const void *exception, const char *type_name,
                                              const char *message);

namespace {

std::terminate_handler previous_handler;

/* Returns nullptr unless the current exception is a std::exception. */
const char *get_exception_message() {
    try {
        throw;
    } catch (const std::exception &exception) {
        return exception.what();
    } catch (...) {
        return nullptr;
    }
}

void handle_termination() {
    if (std::exception_ptr pointer = std::current_exception()) {
        const char *mangled_name = abi::__cxa_current_exception_type()->name();
        const char *type_name = abi::__cxa_demangle(mangled_name, nullptr, nullptr, nullptr);
        /* In libstdc++ and in libc++, the only member is the address of the thrown object. */
        const void *exception = nullptr;
        __builtin_memcpy(&exception, &pointer, sizeof exception);
        gs_runtime_report_termination(exception, type_name ? type_name : mangled_name,
                                      get_exception_message());
    } else {
        gs_runtime_report_termination(nullptr, nullptr, nullptr);
    }
    previous_handler();
}

/* 101 is the earliest priority that is not reserved. */
[[gnu::constructor(101)]] void install_handler() {
    previous_handler = std::set_terminate(handle_termination);
}

} // namespace
