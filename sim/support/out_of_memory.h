// A lack of memory is the machine's, and must never pass for a crash of the code under test.
#pragma once

#include <cxxabi.h>

#include <exception>
#include <new>
#include <typeinfo>

namespace waitlab::sim {

// From here on, a std::bad_alloc that nothing can catch, as on a fiber or in a destructor, calls
// `end`, which must end the process.
inline void on_uncaught_lack_of_memory(void (*end)()) {
  static void (*chosen)();
  chosen = end;
  static const std::terminate_handler kEarlier = std::set_terminate([] {
    const std::type_info* type = abi::__cxa_current_exception_type();
    if (type != nullptr && *type == typeid(std::bad_alloc)) chosen();
    kEarlier();
  });
}

}  // namespace waitlab::sim
