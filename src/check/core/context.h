// What the checks of one core share.
#pragma once

#include "aicore/names.h"
#include "check/core/clocks.h"
#include "check/launch/launch_checker.h"

namespace uncanny::check {

using aicore::name_of;
using aicore::Operand;
using aicore::Use;
using isa::Memory;

// An instruction or a scalar access that is under way.
struct Act {
  Site site;
  const char* name;
  Pipe pipe;
  uint32_t interlocks;  // the pipes that it waits for where it must, thanks to the hardware or the compiler
  Time time;
};

struct Context {
  // The finding's first place is the line that is running, and gets the calls that led to it.
  template <typename Describe>
  void report(const Identity& identity, const Describe& describe) const {
    check::report(identity, [&] { return completed(describe()); });
  }

  // For an act that nothing orders after an earlier access. It is ordered from now on, so that one missing flag makes
  // one report.
  struct Earlier {
    Pipe pipe;
    Site site;
    bool writes;
  };
  template <typename Locate>
  [[gnu::noinline]] void conflict(const Act& act, const char* operand, bool writes, Earlier earlier,
                                  const Locate& locate) {
    clocks.order(earlier.pipe, act.pipe);
    if ((act.interlocks & aicore::bit_of(earlier.pipe)) != 0) return;
    report({Kind::pipe_race, act.site, earlier.site}, [&] {
      Finding finding = describe_race(act, operand, writes, earlier);
      locate(finding);
      return finding;
    });
  }

  // What --cce-auto-sync orders, besides the vector pipe with itself.
  uint32_t interlocks_of(Pipe pipe) const {
    using aicore::bit_of;
    constexpr uint32_t kWithScalar = bit_of(Pipe::v) | bit_of(Pipe::mte2) | bit_of(Pipe::mte3);
    if (!auto_sync) return 0;
    return pipe == Pipe::s ? kWithScalar : (bit_of(pipe) & kWithScalar) != 0 ? bit_of(Pipe::s) : 0;
  }

  PipeClocks clocks;
  LaunchChecker* launch = nullptr;
  const isa::CoreState* core = nullptr;
  Rank rank = 0;
  bool shows_pointers = false;
  bool auto_sync = false;

 private:
  Finding completed(Finding finding) const;
  static Finding describe_race(const Act& act, const char* operand, bool writes, Earlier earlier);
};

}  // namespace uncanny::check
