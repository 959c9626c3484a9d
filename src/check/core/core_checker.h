#pragma once

#include <memory>

#include "aicore/observer.h"

namespace uncanny::check {

// Its launches must be observed by a LaunchChecker.
std::unique_ptr<aicore::CoreObserver> make_core_checker();

}  // namespace uncanny::check
