// The loads and stores of a kernel's scalar code, in any memory.
#pragma once

#include "check/core/global_memory.h"

namespace uncanny::check {

class ScalarAccesses {
 public:
  ScalarAccesses(Context& context, const Buffers& buffers, ChipMemory& chip, GlobalMemory& global)
      : context_(context), buffers_(buffers), chip_(chip), global_(global) {}

  void begin_block() { reference_.reset(); }
  // Returns where the kernel is to read.
  void* touch(Site site, const Operand& operand, isa::Touch touch, uint8_t* place);

  // Before any other event of the core.
  [[gnu::always_inline]] void settle() {
    if (reference_) [[unlikely]] {
      settle_reference();
    }
  }
  bool is_settled() const { return !reference_; }

 private:
  // An element that the kernel was given a reference to. Whether it has changed by the next event tells its use.
  struct Reference {
    Site site;
    Operand operand;
    uint8_t* place;
    std::vector<uint8_t> old;
    bool holds_bait;
  };

  // If it `is_done`, `place` holds the bytes from before.
  void* access(Site site, const Operand& operand, isa::Touch touch, uint8_t* place, bool is_done);
  void lend(Site site, const Operand& operand, uint8_t* place);
  void settle_reference();

  Context& context_;
  const Buffers& buffers_;
  ChipMemory& chip_;
  GlobalMemory& global_;
  std::optional<Reference> reference_;
};

}  // namespace uncanny::check
