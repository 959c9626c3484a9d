#include "profile/tape.h"

namespace uncanny::profile {
namespace {

constexpr size_t kFirstWords = 4096, kSpareWords = 4;

}  // namespace

Tape::Tape() : words_(static_cast<uint32_t*>(std::calloc(kFirstWords + kSpareWords, 4))), capacity_(kFirstWords) {
  if (words_ == nullptr) throw std::bad_alloc();
}

void Tape::begin(Budget& budget) {
  budget_ = &budget;
  next_ = words_;
  limit_ = words_ + kFirstWords;
  steps.clear();
  buffers.clear();
  hand_sets = {};
}

// Past the budget a tape is of no use, and is only written over until the launch ends.
void Tape::grow() {
  const size_t used = size(), wanted = used + used / 4;
  if (budget_->take((wanted - used) * sizeof *words_) && wanted > capacity_) {
    // realloc moves pages, where a vector would copy them and hold both.
    if (void* larger = std::realloc(words_, (wanted + kSpareWords) * sizeof *words_)) {
      words_ = static_cast<uint32_t*>(larger);
      capacity_ = wanted;
    } else {
      budget_->exhaust();
    }
  }
  next_ = words_ + (budget_->is_exceeded() ? 0 : used);
  limit_ = words_ + (budget_->is_exceeded() ? kFirstWords : wanted);
}

uint32_t Tape::add_step(const Step& step) {
  // The vector, and the table that finds a step, each hold up to twice what they need.
  if (!budget_->take(3 * sizeof step)) return 0;
  steps.push_back(step);
  return word_of(Tag::step, steps.size() - 1);
}

}  // namespace uncanny::profile
