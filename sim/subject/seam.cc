#include "sim/subject/seam.h"

#include <waitlab/subject.h>

namespace {

using waitlab::sim::Engine;
using waitlab::sim::Host;
using waitlab::sim::Order;
using waitlab::sim::Site;

static_assert(static_cast<int>(Order::kSeqCst) == WAITLAB_SEQ_CST);
static_assert(Engine::kLockCount == WAITLAB_LOCK_COUNT);

Engine& engine() { return Engine::instance(); }
Site site_of(waitlab_site site) { return {site.file, site.line}; }
Order order_of(waitlab_order order) { return static_cast<Order>(order); }

// Null while the collector is being created, and for a workload with no processes.
Host* host() { return static_cast<Host*>(engine().observer()); }

waitlab::sim::Word word_of(const void* word, size_t size, waitlab_site site) {
  if (size != 4 && size != 8) [[unlikely]] {
    waitlab_raise_at("a shared word must have 4 or 8 bytes", site);
  }
  return {const_cast<void*>(word), size};
}

void announce(std::string_view what, waitlab_site site) {
  if (host() != nullptr) host()->leave_fast_path(what, site_of(site));
}

}  // namespace

uint64_t waitlab_load_at(const void* word, size_t size, waitlab_order order, waitlab_site site) {
  return engine().load(word_of(word, size, site), order_of(order), site_of(site));
}

void waitlab_store_at(void* word, size_t size, uint64_t value, waitlab_order order,
                      waitlab_site site) {
  engine().store(word_of(word, size, site), value, order_of(order), site_of(site));
}

uint64_t waitlab_fetch_add_at(void* word, size_t size, uint64_t delta, waitlab_order order,
                              waitlab_site site) {
  return engine().fetch_add(word_of(word, size, site), delta, order_of(order), site_of(site));
}

bool waitlab_compare_exchange_at(void* word, size_t size, uint64_t expected, uint64_t desired,
                                 waitlab_order order, waitlab_site site) {
  return engine().compare_exchange(word_of(word, size, site), expected, desired, order_of(order),
                                   site_of(site));
}

void waitlab_fence_at(waitlab_order order, waitlab_site site) {
  engine().fence(order_of(order), site_of(site));
}

void waitlab_signal_fence_at(waitlab_site site) { engine().pass("signal fence", site_of(site)); }

int64_t waitlab_now_ns_at(waitlab_site site) {
  if (!waitlab::sim::accesses_are_plain) engine().pass("read the clock", site_of(site));
  return host() != nullptr ? host()->read_clock() : engine().now_ns();
}

void waitlab_note_access_at(const void* address, size_t size, bool write, waitlab_site site) {
  engine().plain_access(address, size, write, site_of(site));
}

void* waitlab_allocate_at(size_t size, waitlab_site site) {
  announce("allocates", site);
  engine().pass("allocate", site_of(site));
  if (host() != nullptr && !host()->may_allocate()) return nullptr;
  return engine().allocate(size, site_of(site));
}

void waitlab_deallocate_at(void* memory, waitlab_site site) {
  announce("frees memory", site);
  engine().pass("free", site_of(site));
  engine().deallocate(memory, site_of(site));
}

void waitlab_lock_at(uint32_t id, bool exclusive, waitlab_site site) {
  announce("takes a lock", site);
  while (!engine().try_lock(id, exclusive, site_of(site))) {
    if (host() != nullptr) {
      host()->wait_for_lock(id);
    } else {
      engine().wait_for_lock(id);
    }
  }
}

bool waitlab_try_lock_at(uint32_t id, waitlab_site site) {
  announce("takes a lock", site);
  return engine().try_lock(id, /*exclusive=*/true, site_of(site));
}

void waitlab_unlock_at(uint32_t id, waitlab_site site) { engine().unlock(id, site_of(site)); }

void waitlab_raise_at(const char* message, waitlab_site site) {
  if (host() != nullptr) host()->subject_raised(message, site_of(site));
  engine().stop();
}
