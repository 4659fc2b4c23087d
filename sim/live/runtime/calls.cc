#include "sim/live/runtime/calls.h"

#include <algorithm>

#include "sim/live/runtime/accesses.h"
#include "sim/live/runtime/allocators.h"
#include "sim/live/runtime/extension.h"
#include "sim/live/runtime/faults.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/hook_chains.h"
#include "sim/live/runtime/locks.h"
#include "sim/live/runtime/postgres.h"
#include "sim/live/runtime/races.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/turns.h"
#include "sim/live/runtime/wait_hooks.h"
#include "sim/live/runtime/weak_memory.h"

// Stub N saves the registers that carry arguments, calls waitlab_before_call, and jumps to what
// that returns. So one piece of code serves any signature, and leaves no frame behind.
__asm__(R"(
  .pushsection .text
  .balign 16
waitlab_stubs:
  .set waitlab_stub, 0
  .rept 2048
  .balign 16
  mov $waitlab_stub, %r11d
  jmp waitlab_stub_body
  .set waitlab_stub, waitlab_stub + 1
  .endr
waitlab_stub_body:
  .cfi_startproc
  sub $184, %rsp
  .cfi_adjust_cfa_offset 184
  .set waitlab_saved, 0
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
  mov %\register, waitlab_saved(%rsp)
  .set waitlab_saved, waitlab_saved + 8
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\n, 56 + 16 * \n(%rsp)
  .endr
  mov %r11d, %edi
  mov %rsp, %rsi
  mov 184(%rsp), %rdx
  call waitlab_before_call
  mov %rax, %r11
  .set waitlab_saved, 0
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
  mov waitlab_saved(%rsp), %\register
  .set waitlab_saved, waitlab_saved + 8
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups 56 + 16 * \n(%rsp), %xmm\n
  .endr
  add $184, %rsp
  .cfi_adjust_cfa_offset -184
  jmp *%r11
  .cfi_endproc
  .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] extern char waitlab_stubs[];
void* __tsan_memmove(void* to, const void* from,
                     size_t size);                      // NOLINT(bugprone-reserved-identifier)
void* __tsan_memset(void* to, int value, size_t size);  // NOLINT(bugprone-reserved-identifier)
}

namespace waitlab::sim::live {
namespace {

constexpr size_t kStubCount = 2048;
constexpr size_t kStubBytes = 16;

enum class Role : uint8_t {
  kPure,          // It orders nothing.
  kServer,        // It may, so it is a fence.
  kSynchronises,  // It is a step too.
  kLocks,
  kAllocates,
  kAllocatesOrRaises,  // A fault can make it fail.
  kRaises,
  kAsserts,
  kReadsOneString,
  kReadsTwoStrings,
  kCopiesString,
  kCopiesBoundedString,
  kSearchesHash,
  kScansHash,
  kEndsChain,
  kUnsupported,
};

struct Rule {
  Role role;
  std::string_view names;  // Each is followed by a space; one that ends in * is a prefix.
};

constexpr std::array kRules = {
    Rule{
        Role::kPure,
        "GetCurrentTimestamp GetCurrentStatementStartTimestamp GetCurrentTransactionStartTimestamp "
        "IsTransactionState IsTransactionBlock IsTransactionOrTransactionBlock add_size mul_size "
        "IsAbortedTransactionBlockState pq_is_reading_msg hash_bytes* pgstat_get_wait_event* "},
    Rule{Role::kLocks,
         "LWLockAcquire* LWLockConditionalAcquire LockAcquire* LockRelation* s_lock dshash_find* "
         "dshash_seq_next dshash_delete_key "},
    Rule{Role::kAllocatesOrRaises,
         "dsa_create* dsa_attach* dsm_attach dshash_create dshash_attach GetNamedDS* "},
    Rule{Role::kAllocates,
         "MemoryContextStrdup MemoryContextAllocAligned AllocSetContextCreate* psprintf pnstrdup "
         "lappend* lcons* list_make* makeStringInfo initStringInfo hash_create dsm_create strdup "
         "before_shmem_exit on_shmem_exit on_proc_exit "},
    Rule{Role::kSynchronises,
         "LWLockRelease* LockRelease* Unlock* SetLatch ResetLatch WaitLatch* ConditionVariable* "
         "shm_mq_* dsm_detach dsa_detach dshash_* SendProcSignal BackendPidGetProc "
         "AuxiliaryPidGetProc pgstat_get_beentry* pgstat_fetch_stat_* "},
    Rule{Role::kRaises, "errstart errstart_cold "},
    Rule{Role::kAsserts, "ExceptionalCondition "},
    Rule{Role::kReadsOneString, "strlen strnlen pstrdup cstring_to_text cstring_to_text_with_len "},
    Rule{Role::kReadsTwoStrings, "strcmp strncmp memcmp bcmp "},
    Rule{Role::kCopiesString, "strcpy "},
    Rule{Role::kCopiesBoundedString, "strncpy strlcpy "},
    Rule{Role::kSearchesHash, "hash_search "},
    Rule{Role::kScansHash, "hash_seq_search "},
    Rule{Role::kEndsChain, "standard_* "},
    // These would change a file unseen by the undo log.
    Rule{Role::kUnsupported, "openat* creat creat64 mkstemp* mkostemp* mkdtemp tmpfile* freopen* "},
};

struct Import {
  const char* name;
  void* target;
  Role role;
};

std::array<Import, kStubCount> imports;
size_t import_count;

bool is_listed(std::string_view name, std::string_view names) {
  for (size_t end = 0; (end = names.find(' ')) != std::string_view::npos;
       names.remove_prefix(end + 1)) {
    const bool is_prefix = names[end - 1] == '*';
    if (is_prefix ? name.starts_with(names.substr(0, end - 1)) : name == names.substr(0, end)) {
      return true;
    }
  }
  return false;
}

Role role_of(std::string_view name, const void* target) {
  for (const Rule& rule : kRules) {
    if (is_listed(name, rule.names)) return rule.role;
  }
  return server_program.contains(address_of(target)) ? Role::kServer : Role::kPure;
}

void check_string_call(const Import& import, const uintptr_t* arguments, CodeOffset code) {
  if (std::string_view(import.name).find("str") != 0 && import.role == Role::kReadsOneString) {
    forbid_in_wait_hook("allocates memory", code);
  }
  const bool has_second = import.role != Role::kReadsOneString;
  if (is_in_arena(arguments[0]) || (has_second && is_in_arena(arguments[1]))) publish_all_stores();
  if (import.role != Role::kCopiesString && import.role != Role::kCopiesBoundedString) return;
  const size_t limit = import.role == Role::kCopiesString ? SIZE_MAX : arguments[2];
  const size_t size =
      std::min(strnlen(reinterpret_cast<const char*>(arguments[1]), limit) + 1, limit);
  if (size != 0) check_bounds(arguments[0], size, /*is_write=*/true, code);
}

// Entering a key that is there already changes nothing, and nor does removing one that is not.
void check_hash_search(const Import& import, const uintptr_t* arguments, CodeOffset code) {
  constexpr int kFind = 0;
  constexpr int kRemove = 2;
  void* const table = reinterpret_cast<void*>(arguments[0]);
  const auto* const key = reinterpret_cast<const void*>(arguments[1]);
  const int action = static_cast<int>(arguments[2]);
  leave_extension();
  if (!is_shared_hash_table(table)) return;
  const bool changes_it = action != kFind && (hash_search(table, key, kFind, nullptr) != nullptr) ==
                                                 (action == kRemove);
  step_on_hash_table(import.name, code, table, changes_it);
}

void check_call(const Import& import, const uintptr_t* arguments, CodeOffset code) {
  switch (import.role) {
    case Role::kPure: return;
    case Role::kServer: return leave_extension();
    case Role::kLocks:
      forbid_in_wait_hook("takes a lock", code);
      note_lock_call(code);
      return step_in_server(import.name, code);
    case Role::kSynchronises: return step_in_server(import.name, code);
    case Role::kAllocates: forbid_in_wait_hook("allocates memory", code); return leave_extension();
    case Role::kAllocatesOrRaises:
      is_allocation_refused(import.name, code, /*may_return_null=*/false, /*may_raise=*/true);
      return;
    case Role::kRaises:
      if (static_cast<int>(arguments[0]) >= kErrorLevel) forbid_error_in_wait_hook(code);
      return leave_extension();
    case Role::kAsserts:
      report_fatal(FindingKind::kCrash, "{#%u} fails Assert(%s) at {@%x}", self->thread,
                   reinterpret_cast<const char*>(arguments[0]), code);
    case Role::kReadsOneString:
    case Role::kReadsTwoStrings:
    case Role::kCopiesString:
    case Role::kCopiesBoundedString: return check_string_call(import, arguments, code);
    case Role::kSearchesHash: return check_hash_search(import, arguments, code);
    case Role::kScansHash:
      leave_extension();
      // The table is the first field of the scan.
      return step_on_hash_table(import.name, code, *reinterpret_cast<void**>(arguments[0]), false);
    case Role::kEndsChain: note_standard_call(import.name, code); return leave_extension();
    case Role::kUnsupported:
      report_fatal(FindingKind::kUnsupported, "{#%u} calls %s at {@%x}", self->thread, import.name,
                   code);
  }
}

}  // namespace

extern "C" [[gnu::used]] void* waitlab_before_call(uint32_t stub, const uintptr_t* arguments,
                                                   const void* return_address) {
  settle_accesses();
  check_call(imports[stub], arguments, code_offset(return_address));
  return imports[stub].target;
}

void* redirect_import(const char* name, void* target, bool is_only_called) {
  if (is_listed(name, "memcpy memmove ")) return reinterpret_cast<void*>(__tsan_memmove);
  if (is_listed(name, "memset ")) return reinterpret_cast<void*>(__tsan_memset);
  if (void* allocator = checked_allocator(name)) return allocator;
  if (is_listed(name, "__tsan_* __sanitizer_* waitlab_live_* ")) return target;
  // A pointer to a stub would not equal the server's pointer to the function. But the end of a
  // chain is often kept in a variable and called from there, and never compared.
  const Role role = role_of(name, target);
  if (!is_only_called && role != Role::kEndsChain) return target;
  if (import_count == kStubCount) give_up("finds too many imports in the extension");
  imports[import_count] = {name, target, role};
  return waitlab_stubs + kStubBytes * import_count++;
}

bool is_imported(std::string_view function) {
  return std::ranges::any_of(std::span(imports).first(import_count),
                             [&](const Import& it) { return it.name == function; });
}

}  // namespace waitlab::sim::live
