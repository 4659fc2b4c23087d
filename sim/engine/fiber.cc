#include "sim/engine/fiber.h"

#include <sys/mman.h>

#include <boost/context/detail/fcontext.hpp>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "sim/engine/sanitizer.h"

namespace waitlab::sim {
namespace {

namespace fcontext = boost::context::detail;

constexpr size_t kStackBytes = size_t{512} << 10;
constexpr size_t kGuardBytes = size_t{64} << 10;

}  // namespace

struct FiberArrival {
  // The fiber that just left could not save its own context, so the one that arrives does.
  static Fiber& arrive(fcontext::transfer_t transfer, void* fake_stack) {
    Fiber& self = *static_cast<Fiber*>(transfer.data);
    Fiber& previous = *self.came_from_;
    previous.context_ = transfer.fctx;
    if (has_address_sanitizer()) {
      __sanitizer_finish_switch_fiber(fake_stack, &previous.stack_bottom_, &previous.stack_size_);
    }
    return self;
  }

  static void start(fcontext::transfer_t transfer) {
    const Fiber& self = arrive(transfer, nullptr);
    self.entry_(self.argument_);
    std::abort();
  }
};

Fiber::Fiber(Entry entry, void* argument)
    : mapping_(mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)),
      stack_size_(kStackBytes),
      entry_(entry),
      argument_(argument) {
  if (mapping_ == MAP_FAILED || mprotect(mapping_, kGuardBytes, PROT_NONE) != 0) {
    throw std::bad_alloc();
  }
  char* const bottom = static_cast<char*>(mapping_) + kGuardBytes;
  stack_bottom_ = bottom;
  context_ = fcontext::make_fcontext(bottom + kStackBytes, kStackBytes, FiberArrival::start);
}

Fiber::~Fiber() {
  if (mapping_ == nullptr) return;
  unpoison(mapping_, kGuardBytes + kStackBytes);
  munmap(mapping_, kGuardBytes + kStackBytes);
}

void Fiber::switch_to(Fiber& next) {
  const int own_errno = errno;
  void* fake_stack = nullptr;
  next.came_from_ = this;
  if (has_address_sanitizer()) {
    __sanitizer_start_switch_fiber(&fake_stack, next.stack_bottom_, next.stack_size_);
  }
  const fcontext::transfer_t transfer = fcontext::jump_fcontext(next.context_, &next);
  FiberArrival::arrive(transfer, fake_stack);
  errno = own_errno;
}

}  // namespace waitlab::sim
