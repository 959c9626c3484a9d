// What one of the model's cores did in a launch, for block after block: a word for each event.
#pragma once

#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <set>
#include <utility>

#include "profile/step.h"

namespace uncanny::profile {

// The low bits of a word. A step's number follows them, or else pipes and an event id. The two words after a step
// that reaches global memory are its address.
enum class Tag : uint8_t { step, set, wait, barrier };

inline constexpr uint32_t kTagBits = 2;

constexpr uint32_t word_of(Tag tag, uint32_t rest) { return rest << kTagBits | static_cast<uint32_t>(tag); }
constexpr uint32_t number_of(isa::Flag flag) {
  return static_cast<uint32_t>(flag.from) << 6 | static_cast<uint32_t>(flag.to) << 3 | flag.id;
}
constexpr Pipe setter_of(uint32_t flag) { return static_cast<Pipe>(flag >> 6); }
constexpr Pipe waiter_of(uint32_t flag) { return static_cast<Pipe>(flag >> 3 & 7); }
inline constexpr uint32_t kFlagNumbers = 1 << 9;

// Sixty-four well-mixed bits stand for a step: a launch would need billions of steps for two to meet.
constexpr uint64_t mix(uint64_t a, uint64_t b) {
  const auto product = static_cast<unsigned __int128>(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd1b54a32d192ed03);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

struct StepName {
  static constexpr uint32_t kUnknown = UINT32_MAX;

  bool is_known() const { return word != kUnknown; }

  uint32_t word = kUnknown;  // on one tape
  uint64_t key = 0;          // on any
};

// The memory that all tapes of a launch may take.
class Budget {
 public:
  static constexpr uint64_t kBytes = uint64_t{768} << 20;

  bool take(uint64_t bytes) { return (taken_ += bytes) <= kBytes; }
  void exhaust() { taken_ += kBytes; }
  bool is_exceeded() const { return taken_ > kBytes; }

 private:
  std::atomic<uint64_t> taken_ = 0;
};

// A buffer that a kernel asked its TPipe for.
struct Declared {
  Extent extent;
  Site site;

  auto operator<=>(const Declared&) const = default;
};

// A flag that the kernel sets by hand, and not through a queue.
struct HandSet {
  Site site;
  uint64_t count;
};

class Tape {
 public:
  Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape() { std::free(words_); }

  // Keeps its memory.
  void begin(Budget& budget);

  void add_flag(uint32_t word) { put(word, word); }
  void add(StepName step) { put(step.word, step.key); }
  void add(StepName step, uint64_t address) {
    put(step.word, mix(step.key, address));
    std::memcpy(next_, &address, sizeof address);
    next_ += 2;
  }

  // Returns the word that stands for it.
  uint32_t add_step(const Step& step);

  // Of the events since the last call. It does not depend on which tape they are on, as their words do.
  uint64_t take_fingerprint() { return std::exchange(fingerprint_, 1); }

  size_t size() const { return next_ - words_; }
  const uint32_t* words() const { return words_; }

  std::vector<Step> steps;
  std::set<Declared> buffers;
  std::array<HandSet, kFlagNumbers / isa::kEventIds> hand_sets = {};  // by pair of pipes

 private:
  void put(uint32_t word, uint64_t meaning) {
    if (next_ >= limit_) [[unlikely]] {
      grow();
    }
    *next_++ = word;
    fingerprint_ = std::rotl(fingerprint_ * 0x9e3779b97f4a7c15, 29) ^ meaning;
  }
  void grow();

  uint64_t fingerprint_ = 1;
  Budget* budget_ = nullptr;
  uint32_t* words_;
  uint32_t *next_ = nullptr, *limit_ = nullptr;  // there is room for an address past the limit
  size_t capacity_;
};

}  // namespace uncanny::profile
