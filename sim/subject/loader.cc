#include "sim/subject/loader.h"

#include <dlfcn.h>

#include <cstring>

#include "hooks/trace/input_error.h"

namespace waitlab::sim {
namespace {

constexpr size_t kProcessBytesMax = size_t{16} << 20;

const waitlab_subject* open_library(const std::string& path) {
  // dlopen() would search the library path for a name without a slash.
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  // Lazily, so that a subject of another version is reported as such, not as a missing symbol.
  void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    throw InputError(path, 0, std::string("cannot load the subject: ") + dlerror());
  }
  void* entry = dlsym(library, "waitlab_get_subject");
  if (entry == nullptr) throw InputError(path, 0, "not a subject: no waitlab_get_subject()");
  return reinterpret_cast<decltype(&waitlab_get_subject)>(entry)();
}

// The first function that the subject's features call for and it lacks, or null.
const char* missing_function(const waitlab_subject& subject) {
  struct Need {
    uint32_t features;
    bool present;
    const char* name;
  };
#define NEED(features, function) \
  Need { features, subject.function != nullptr, #function }
  for (const Need& need : {
           NEED(0, create),
           NEED(0, start_process),
           NEED(0, exit_process),
           NEED(0, set_level),
           NEED(0, start_wait),
           NEED(0, end_wait),
           NEED(WAITLAB_HAS_TRACE, read_trace),
           NEED(WAITLAB_HAS_ORPHANS, sweep_orphans),
           NEED(WAITLAB_HAS_MARKERS, observe),
           NEED(WAITLAB_HAS_SCOPES, observe),
           NEED(WAITLAB_HAS_SCOPES, end_session),
           NEED(WAITLAB_HAS_CHAINING, exchange_hooks),
           NEED(WAITLAB_HAS_STATISTICS, read_statistics),
           NEED(WAITLAB_HAS_RESETS, reset_own),
           NEED(WAITLAB_HAS_RESETS, request_reset),
           NEED(WAITLAB_HAS_RESETS, request_reset_of_all),
           NEED(WAITLAB_HAS_TOTALS, read_totals),
           NEED(WAITLAB_HAS_TOTALS, reset_totals),
           NEED(WAITLAB_HAS_IO, count_io),
           NEED(WAITLAB_HAS_IO, flush_io),
           NEED(WAITLAB_HAS_IO, read_io),
           NEED(WAITLAB_HAS_IO, reset_io),
       }) {
    if (!need.present && (subject.features & need.features) == need.features) return need.name;
  }
#undef NEED
  return nullptr;
}

}  // namespace

waitlab_subject load_subject(const std::string& path) {
  const waitlab_subject* subject = path.empty() ? waitlab_get_subject() : open_library(path);
  const std::string where = path.empty() ? "the linked subject" : path;
  if (subject == nullptr) throw InputError(where, 0, "waitlab_get_subject() returned null");
  if (subject->version < 1 || subject->version > WAITLAB_SUBJECT_VERSION) {
    throw InputError(where, 0,
                     "the subject has interface version " + std::to_string(subject->version) +
                         ", and this waitlab knows versions 1 to " +
                         std::to_string(WAITLAB_SUBJECT_VERSION));
  }
  if (const char* name = missing_function(*subject)) {
    throw InputError(where, 0, std::string("the subject must supply ") + name + "()");
  }
  if (subject->process_size > kProcessBytesMax) {
    throw InputError(where, 0, "the subject's process_size is over the limit of 16 MiB");
  }
  // An older one's struct ends early.
  waitlab_subject whole = {};
  std::memcpy(&whole, subject,
              subject->version == 1 ? offsetof(waitlab_subject, write_marker) : sizeof whole);
  return whole;
}

}  // namespace waitlab::sim
