// What the cores of one launch share, and what can be judged only once they have all ended.
#pragma once

#include "aicore/observer.h"
#include "check/host/poison.h"
#include "check/launch/cross_flags.h"
#include "check/launch/log.h"
#include "check/launch/signals.h"
#include "check/launch/transfers.h"

namespace uncanny::check {

class LaunchChecker final : public aicore::LaunchObserver {
 public:
  LaunchChecker(const isa::Kernel& kernel, uint32_t blocks, uint32_t cube_cores, uint32_t vector_cores);

  void ends(const aicore::Failure* failure) override;

  // A core that the launch's failure has stopped.
  struct Stopped {
    Rank core;
    Site site;  // null unless it waits for a cross-core flag
    uint32_t id;
  };
  void take(CoreLog&& log);
  void take(const Stopped& stopped);

  std::string name_of(Rank core) const;
  std::string names_of(const std::vector<Rank>& cores) const;

  const isa::Kernel& kernel;
  const Unwritten unwritten;
  CrossFlags cross_flags;
  Signals signals;
  Transfers transfers;

 private:
  void report_failure(const aicore::Failure& failure) const;
  void explain_deadlock(const aicore::Failure& failure, Finding& finding) const;
  void report_leftover_flags() const;

  const uint32_t vector_cores_;
  std::mutex mutex_;
  std::vector<CoreLog> logs_;
  std::vector<Stopped> stopped_;
};

}  // namespace uncanny::check
