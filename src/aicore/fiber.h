#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <cstdint>

namespace uncanny::aicore {

// Zeroed pages that cost nothing until touched, between two that may not be touched.
class Pages {
 public:
  explicit Pages(size_t bytes);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  uint8_t* begin() const { return begin_; }
  uint8_t* end() const { return begin_ + bytes_; }

 private:
  size_t bytes_;
  uint8_t* begin_;
};

// A stack to run on. Boost's fiber class would unwind one that is left unfinished, which kernel code does not allow,
// so this uses the layer beneath it.
class Fiber {
 public:
  // The device has 32 KiB, but unoptimised host code needs more.
  static constexpr size_t kStackBytes = size_t{1} << 20;

  // Drops whatever was running. `body` must never return.
  template <auto body, typename Argument>
  void reset(Argument* argument) {
    argument_ = argument;
    inside_ =
        boost::context::detail::make_fcontext(stack_.end(), kStackBytes, [](boost::context::detail::transfer_t from) {
          auto* fiber = static_cast<Fiber*>(from.data);
          fiber->outside_ = from.fctx;
          body(*static_cast<Argument*>(fiber->argument_));
        });
  }

  void enter() { inside_ = boost::context::detail::jump_fcontext(inside_, this).fctx; }
  void leave() { outside_ = boost::context::detail::jump_fcontext(outside_, nullptr).fctx; }

  // Whether a faulting address is just beyond the stack's limit.
  bool overflows_at(uintptr_t address) const {
    return reinterpret_cast<uintptr_t>(stack_.begin()) - address - 1 < kStackBytes;
  }

 private:
  Pages stack_{kStackBytes};
  void* argument_ = nullptr;
  boost::context::detail::fcontext_t inside_ = nullptr;
  boost::context::detail::fcontext_t outside_ = nullptr;
};

}  // namespace uncanny::aicore
