#include "aicore/crash.h"

#include <ucontext.h>

#include <array>
#include <atomic>

#include "aicore/core.h"
#include "aicore/watchdog.h"
#include "runtime/mirror.h"
#include "runtime/observer.h"
#include "runtime/shared_pages.h"

namespace uncanny::aicore {
namespace {

constexpr size_t kCrashStackBytes = 256 << 10;

constinit std::array<struct sigaction, NSIG> previous_actions = {};

uintptr_t interrupted_code(const void* context) {
#if defined(__x86_64__)
  return static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
#else
  return static_cast<const ucontext_t*>(context)->uc_mcontext.pc;
#endif
}

void pass_on(int signal, siginfo_t* info, void* context) {
  const struct sigaction& previous = previous_actions[signal];
  if (previous.sa_handler == SIG_IGN || (previous.sa_handler == SIG_DFL && signal == kOverdueSignal)) return;
  if (previous.sa_handler == SIG_DFL) {
    sigaction(signal, &previous, nullptr);
    raise(signal);
  } else if ((previous.sa_flags & SA_SIGINFO) != 0) {
    previous.sa_sigaction(signal, info, context);
  } else {
    previous.sa_handler(signal);
  }
}

// Leaves the fiber as siglongjmp would. SA_NODEFER means that there is no signal mask to restore.
void on_signal(int signal, siginfo_t* info, void* context) {
  const auto address = reinterpret_cast<uintptr_t>(info->si_addr);
  if (signal == SIGSEGV && (runtime::mirror_page(address) || runtime::await_moved_pages(address))) return;
  Core* core = running_core;
  if (signal == SIGSEGV && core == nullptr && runtime::observer != nullptr &&
      runtime::observer->mends_fault(info->si_addr))
    return;
  const uintptr_t code = interrupted_code(context);
  const bool is_kernels = signal == kOverdueSignal ? Watch::may_stop_at(code) : info->si_code != SI_USER;
  if (core == nullptr || !is_kernels) {
    pass_on(signal, info, context);
    return;
  }
  core->crash = {signal, address};
  core->site = reinterpret_cast<Site>(code + 1);
  core->pause(Core::Status::crashed);
}

}  // namespace

void install_crash_handlers() {
  static std::atomic<bool> are_installed = false;
  if (are_installed.exchange(true)) return;
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, kOverdueSignal}) {
    sigaction(signal, &action, &previous_actions[signal]);
  }
}

CrashStack::CrashStack() : pages_(kCrashStackBytes) {
  stack_t stack = {};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  stack = {.ss_sp = pages_.begin(), .ss_flags = 0, .ss_size = kCrashStackBytes};
  sigaltstack(&stack, nullptr);
}

CrashStack::~CrashStack() {
  stack_t stack = {};
  if (sigaltstack(nullptr, &stack) != 0 || stack.ss_sp != pages_.begin()) return;
  stack.ss_flags = SS_DISABLE;
  sigaltstack(&stack, nullptr);
}

void report_crash(Core& core) {
  const auto [signal, address] = core.crash;
  if (signal == kOverdueSignal) {
    core.record_fault(isa::Fault::timeout, Watch::overdue_text());
  } else if (signal == SIGFPE) {
    core.record_fault(isa::Fault::exception, "an integer division by zero, or one that overflows");
  } else if (signal != SIGSEGV && signal != SIGBUS) {
    core.record_fault(isa::Fault::trap, "the kernel aborted, or reached code that cannot be reached");
  } else if (core.fiber.overflows_at(address)) {
    core.record_fault(isa::Fault::exception, "the stack overflowed");
  } else {
    core.record_fault(isa::Fault::exception, "a scalar access goes to " + describe_stray_access(address, 1));
  }
}

}  // namespace uncanny::aicore
