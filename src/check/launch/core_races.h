#pragma once

#include <span>

#include "check/launch/launch_checker.h"

namespace uncanny::check {

// Reports each pair of lines whose accesses, from different cores, conflict and are not ordered.
void find_core_races(const LaunchChecker& launch, std::span<const CoreLog> logs);

}  // namespace uncanny::check
