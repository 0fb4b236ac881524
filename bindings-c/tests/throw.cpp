/* The C++ half of unwinding.c. */
#include <stdexcept>

extern "C" void throw_an_exception() { throw std::runtime_error("thrown by a callback"); }

extern "C" void catch_exceptions_of(void (*body)()) {
    try {
        body();
    } catch (const std::exception &) {
    }
}
