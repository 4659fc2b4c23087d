#include "sim/live/runtime/wait_hooks.h"

#include <sys/mman.h>

#include <cstdio>

#include "sim/live/runtime/accesses.h"
#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/instrumentation.h"
#include "sim/live/runtime/postgres.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"

// Weak, so that no compiler assumes that these are the definitions in use.
[[gnu::weak]] void (*wait_event_begin_hook)(uint32_t);
[[gnu::weak]] void (*wait_event_end_hook)(uint32_t);
[[gnu::weak]] int wait_event_hook_depth;

namespace waitlab::sim::live {
namespace {

// A word for each process's slot. The trap is a second view of this page, so it can be read.
struct alignas(kPageBytes) EventPage {
  std::array<uint32_t, kProcessesMax> events{};
};
WAITLAB_SHARED EventPage event_page;
uint32_t* trap_page;

uint32_t* real_word;
bool server_calls_hooks;
bool has_sentinels;
bool is_sentinel_reached;

struct DecodedStore {
  uint32_t value;
  size_t instruction_size;
};

// Compilers store a 32-bit word with "mov r/m32, r32" or "mov r/m32, imm32".
std::optional<DecodedStore> decode_store(const mcontext_t& registers) {
  constexpr std::array kRegisters = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                     REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15};
  const auto* const begin = reinterpret_cast<const uint8_t*>(registers.gregs[REG_RIP]);
  const uint8_t* next = begin;
  const uint8_t prefix = (*next & 0xF8) == 0x40 ? *next++ : 0;
  const uint8_t opcode = *next++;
  const uint8_t operands = *next++;
  const int mode = operands >> 6;
  const int base = (operands & 7) == 4 ? *next++ & 7 : operands & 7;
  next += mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
  if (opcode == 0x89) {
    const int source = kRegisters[(operands >> 3 & 7) | (prefix & 4) << 1];
    return DecodedStore{static_cast<uint32_t>(registers.gregs[source]), size_t(next - begin)};
  }
  if (opcode != 0xC7) return std::nullopt;
  uint32_t value = 0;
  std::memcpy(&value, next, sizeof value);
  return DecodedStore{value, size_t(next - begin) + sizeof value};
}

void wait_sentinel(uint32_t /*event*/) { is_sentinel_reached = true; }

void call_hook(void (*hook)(uint32_t), const char* name, uint32_t event) {
  // No call sets it to this.
  constexpr int kTelltaleErrno = 0x5EED;
  if (hook == nullptr || hook == wait_sentinel || is_in_wait_hook()) return;
  ++channel->outcome.hook_call_count;
  if (server_calls_hooks) return;
  is_sentinel_reached = false;
  errno = kTelltaleErrno;
  wait_event_hook_depth = 1;
  hook(event);
  leave_extension();
  wait_event_hook_depth = 0;
  if (errno != kTelltaleErrno) {
    report(FindingKind::kErrnoChanged, "{#%u}'s %s changes errno, to %d", self->thread, name,
           errno);
  }
  if (has_sentinels && !is_sentinel_reached) {
    report(FindingKind::kBrokenChain,
           "the extension's %s does not call the one installed before it", name);
  }
}

uint32_t published_event(const Process& process) { return event_page.events[process.slot()]; }

void publish(uint32_t event) {
  event_page.events[self->slot()] = event;
  note_servers_store(real_word);
  *real_word = event;
}

void begin_wait(uint32_t event) {
  if (is_in_wait_hook()) {
    report(FindingKind::kReentry, "{#%u}'s wait hook starts a wait of its own", self->thread);
  }
  publish(event);
  record({.kind = EntryKind::kWaitBegan, .value = event}, name_of_wait(*self).data());
  call_hook(wait_event_begin_hook, "wait_event_begin_hook", event);
  step_in_server("pgstat_report_wait_start");
}

// The server also ends a wait that never began, at every abort.
void end_wait() {
  const uint32_t event = published_event(*self);
  call_hook(wait_event_end_hook, "wait_event_end_hook", event);
  if (event != 0) record({.kind = EntryKind::kWaitEnded, .value = event});
  publish(0);
}

}  // namespace

void map_wait_trap() {
  void* view = mremap(&event_page, 0, kPageBytes, MREMAP_MAYMOVE);
  if (view == MAP_FAILED || mprotect(view, kPageBytes, PROT_READ) != 0) {
    give_up("cannot map the page that traps waits");
  }
  trap_page = static_cast<uint32_t*>(view);
  Dl_info owner{};
  Dl_info server{};
  server_calls_hooks = dladdr(&wait_event_hook_depth, &owner) != 0 &&
                       dladdr(&my_wait_event_info, &server) != 0 &&
                       owner.dli_fbase == server.dli_fbase;
}

void aim_wait_pointer() {
  uint32_t* const own = &trap_page[self->slot()];
  if (my_wait_event_info == own) return;
  // A new process has its parent's.
  if (address_of(my_wait_event_info) - address_of(trap_page) >= kPageBytes) {
    real_word = my_wait_event_info;
  }
  my_wait_event_info = own;
}

bool handle_wait_store(uintptr_t address, mcontext_t& registers) {
  if (address != address_of(&trap_page[self->slot()])) return false;
  const std::optional<DecodedStore> store = decode_store(registers);
  if (!store) {
    report_fatal(FindingKind::kUnsupported,
                 "{#%u} reports a wait with an instruction other than mov", self->thread);
  }
  registers.gregs[REG_RIP] += static_cast<greg_t>(store->instruction_size);
  leave_extension();
  store->value != 0 ? begin_wait(store->value) : end_wait();
  return true;
}

void install_wait_sentinels() {
  has_sentinels = wait_event_begin_hook == nullptr && wait_event_end_hook == nullptr;
  if (!has_sentinels) return;
  wait_event_begin_hook = wait_event_end_hook = wait_sentinel;
}

std::array<char, 96> name_of_wait(const Process& process) {
  constexpr uint32_t kExtensionClass = 0x07;
  constexpr uint32_t kInjectionPointClass = 0x0B;
  const uint32_t event = published_event(process);
  const uint32_t id = event & 0xFFFF;
  std::array<char, 96> name{"no wait event"};
  if ((event >> 24 == kExtensionClass && id != 0) || event >> 24 == kInjectionPointClass) {
    // The server would take a lock to look this up.
    std::snprintf(name.data(), name.size(), "%s:%u", pgstat_get_wait_event_type(event), id);
  } else if (event != 0) {
    std::snprintf(name.data(), name.size(), "%s:%s", pgstat_get_wait_event_type(event),
                  pgstat_get_wait_event(event));
  }
  return name;
}

bool is_in_wait_hook() { return wait_event_hook_depth != 0; }

void forbid_in_wait_hook(const char* deed, CodeOffset code) {
  if (!is_in_wait_hook()) return;
  report(FindingKind::kLoudHook,
         code != 0 ? "{#%u}'s wait hook %s at {@%x}" : "{#%u}'s wait hook %s", self->thread, deed,
         code);
}

void forbid_error_in_wait_hook(CodeOffset code) {
  if (!is_in_wait_hook()) return;
  // No hook would ever be called again.
  report_fatal(FindingKind::kLoudHook, "{#%u}'s wait hook raises an error at {@%x}", self->thread,
               code);
}

}  // namespace waitlab::sim::live
