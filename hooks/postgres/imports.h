// Redirects the running executable's calls into shared libraries, by rewriting its global offset
// table. Calls that libraries make among themselves are not affected. Knows nothing of PostgreSQL.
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

}  // namespace waitlab::postgres
