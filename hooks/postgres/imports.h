// Redirects the running executable's calls into shared libraries, by rewriting its global offset
// table, or to its own functions. Calls that libraries make are not affected. Knows nothing of
// PostgreSQL.
#pragma once

#include <span>

namespace waitlab::postgres {

struct Import {
  const char* symbol;
  void* replacement;
  void** original;  // Receives the function that the executable called until now.
  bool required;
};

struct Refusal {
  const char* reason = nullptr;  // Null if there was none.
  const char* symbol = "";
};

// Changes nothing if a required symbol is not imported. REQUIRES: there is only one thread.
Refusal redirect_imports(std::span<const Import> imports);

// Redirects the executable's calls to one of its own functions, by rewriting each call instruction.
// The function itself is unchanged, for `replacement` to call. REQUIRES: there is only one thread.
Refusal redirect_calls(const void* function, const void* replacement);

}  // namespace waitlab::postgres
