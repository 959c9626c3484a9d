#pragma once

#include "runtime/observer.h"

namespace uncanny::check {

runtime::Observer& host_checker();

}  // namespace uncanny::check
