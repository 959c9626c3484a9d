#pragma once

#include "base/chip.h"

// Clients only pass pointers to this around.
namespace fe {

class PlatFormInfos {
 public:
  explicit PlatFormInfos(const uncanny::Chip& chip) : chip_(&chip) {}
  const uncanny::Chip& chip() const { return *chip_; }

 private:
  const uncanny::Chip* chip_;
};

}  // namespace fe
