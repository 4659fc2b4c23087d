// The seam between the recorder and the world. Nothing else in this folder touches shared memory,
// the clock, a lock or the allocator except through these names, in namespace waitlab::platform:
//
//   Shared<T>       a 32- or 64-bit word that other processes may access at any time. Zeroed
//                   memory is a valid Shared<T>. peek() is for the word's only writer.
//   fence(order)    orders this process's accesses as other processes see them.
//   signal_fence()  orders them as this process's signal handlers see them.
//   now_ns()        the instrumentation clock.
//   note_read(), note_write()
//                   announce plain accesses to shared memory, which a lock must protect.
//   allocate(), deallocate()
//                   zeroed shared memory, at one address in every process. May return null.
//   lock(), try_lock(), unlock()
//
// The build picks one binding. The native one compiles down to bare instructions; the
// simulator's makes every access a scheduling point. A program links only one of them.
#pragma once

#include <atomic>
#include <cstdint>

namespace waitlab::platform {

using LockId = uint32_t;
inline constexpr LockId kLockCount = 32;

enum class LockMode : uint8_t { kShared, kExclusive };

}  // namespace waitlab::platform

#ifdef WAITLAB_PLATFORM_BINDING
#include WAITLAB_PLATFORM_BINDING
#else
#include "hooks/record/native/binding.h"
#endif
