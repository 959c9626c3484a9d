// Turns the signals that a kernel's own scalar code raises into faults of its core. Any other goes to the handler that
// the program had before.
#pragma once

#include <csignal>

#include "aicore/fiber.h"

namespace uncanny::aicore {

class Core;

// Sent to a thread whose kernel has run out of time. Debuggers pass it on in silence.
inline constexpr int kOverdueSignal = SIGURG;

void install_crash_handlers();

// Gives this thread a stack for signals, which an overflowing kernel needs, unless it has one.
class CrashStack {
 public:
  CrashStack();
  ~CrashStack();
  CrashStack(const CrashStack&) = delete;
  CrashStack& operator=(const CrashStack&) = delete;

 private:
  Pages pages_;
};

// For a core whose status is `crashed`.
void report_crash(Core& core);

}  // namespace uncanny::aicore
