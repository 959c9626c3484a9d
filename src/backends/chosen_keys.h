// Finds the keys that a query has chosen, as primitives/selected_keys.h describes. A sink takes a fault's numbers with
// `raise`, which may return: what was at fault is then left out.
#pragma once

#include <algorithm>

#include "backends/anywhere.h"
#include "primitives/backend.h"
#include "primitives/selected_keys.h"

namespace uncanny::prim {

// The inputs that all those primitives begin with.
enum ChoiceInput : uint8_t { spans_input, pages_input, lists_input, flags_input, query_input, key_input };

struct Place {
  int64_t batch, head, position;
};

// An operand's elements or rows. One batch stands for all.
class ByPlace {
 public:
  explicit ByPlace(const Tensor& tensor) : data_(tensor.data), is_given_(tensor) {
    for (int axis = 0; axis < std::min(tensor.rank(), 3); ++axis) {
      steps_[axis] = tensor.shape[axis] == 1 ? 0 : tensor.strides[axis] * bytes_of(tensor.dtype);
    }
  }

  UNCANNY_ANYWHERE explicit operator bool() const { return is_given_; }
  UNCANNY_ANYWHERE int64_t pitch() const { return steps_[2]; }
  UNCANNY_ANYWHERE int64_t offset(const Place& place) const {
    return place.batch * steps_[0] + place.head * steps_[1] + place.position * steps_[2];
  }
  template <typename T = uint8_t>
  UNCANNY_ANYWHERE T* at(const Place& place) const {
    return reinterpret_cast<T*>(data_ + offset(place));
  }

 private:
  uint8_t* data_;
  bool is_given_;
  int64_t steps_[3] = {};
};

// A query. Its position counts from the start of its sequence.
struct Seeker {
  UNCANNY_ANYWHERE Place place() const { return {sequence, head, span.first_query + position}; }

  int64_t sequence;
  Span span;
  int64_t head, position;
};

template <class Sink>
class ChosenKeys {
 public:
  ChosenKeys(const KeyChoice& choice, Operands inputs, const auto& sink_for)
      : spans(inputs[spans_input].as<Span>()),
        sequences(inputs[spans_input].shape[0]),
        group(inputs[query_input].shape[1] / inputs[key_input].shape[1]),
        page_size(inputs[key_input].shape[2]),
        room(page_size * (inputs[pages_input] ? inputs[pages_input].shape[1] : 1)),
        key_block(std::clamp<int64_t>(room, 1, choice.key_block)),
        query_block(choice.query_block),
        pages(inputs[pages_input]),
        lists(inputs[lists_input]),
        flags(inputs[flags_input]),
        list_length_(inputs[lists_input].shape[3]),
        blocks_((room + key_block - 1) / key_block),
        page_count_(inputs[key_input].shape[0]),
        is_causal_(choice.is_causal),
        bad_block_(sink_for("the index {} of a block of keys is out of range for {} blocks")),
        bad_page_(sink_for("the block table names the page {}, and there are {} pages")) {}

  // The first key that it does not see.
  UNCANNY_ANYWHERE int64_t end_key(const Seeker& seeker) const {
    const int64_t unseen = is_causal_ ? seeker.span.queries - 1 - seeker.position : 0;
    return unseen < seeker.span.keys ? seeker.span.keys - unseen : 0;
  }
  UNCANNY_ANYWHERE int64_t slots(const Seeker& seeker) const { return lists ? most_slots() : end_key(seeker); }
  UNCANNY_ANYWHERE int64_t most_slots() const { return lists ? list_length_ * key_block : room; }
  UNCANNY_ANYWHERE int64_t key_head(const Seeker& seeker) const { return seeker.head / group; }

  // The block of keys in that block of slots, or -1.
  UNCANNY_ANYWHERE int64_t block_at(const Seeker& seeker, int64_t entry) const {
    if (flags) return flags.at({seeker.sequence, seeker.head, seeker.position / query_block})[entry] != 0 ? entry : -1;
    if (!lists) return entry;
    const int64_t block = lists.at<int32_t>({seeker.sequence, key_head(seeker), seeker.place().position})[entry];
    if (block >= -1 && block < blocks_) return block;
    bad_block_.raise(block, blocks_);
    return -1;
  }

  // Its position is -1 after a fault.
  UNCANNY_ANYWHERE Place place_of(const Seeker& seeker, int64_t key) const {
    if (!pages) return {seeker.sequence, key_head(seeker), seeker.span.first_key + key};
    const int64_t page = *pages.at<int32_t>({seeker.sequence, key / page_size, 0});
    if (page >= 0 && page < page_count_) return {page, key_head(seeker), key % page_size};
    bad_page_.raise(page, page_count_);
    return {0, 0, -1};
  }

  const Span* spans;
  int64_t sequences, group, page_size, room, key_block, query_block;
  ByPlace pages, lists, flags;

 private:
  int64_t list_length_, blocks_, page_count_;
  bool is_causal_;
  Sink bad_block_, bad_page_;
};

// Does one side of LocateSequences. `given(i)` reads its input, and `place(i, first, length)` takes the results.
template <class Sink, class Given, class Put>
UNCANNY_ANYWHERE void locate_side(const LocateSequences::Side& side, int64_t sequences, const Sink& sink,
                                  const Given& given, const Put& place) {
  for (int64_t i = 0, first = 0; i < sequences; ++i) {
    int64_t end = given(i);
    if (end < first || end > side.room) {
      sink.raise(end, i, first, side.room);
      end = first;
    }
    place(i, first, end - first);
    if (side.is_packed) first = end;
  }
}

inline constexpr const char* kBadLengthTexts[] = {
    "the queries' lengths have {} for the sequence {}; it must be {} to {}",
    "the keys' lengths have {} for the sequence {}; it must be {} to {}"};

// What BestKeys ranks a block by. `scores` holds those of so many keys, and `favoured` may be null.
UNCANNY_ANYWHERE inline float block_score(const BestKeys& best, const float* scores, int64_t keys, int64_t block,
                                          int64_t blocks, const uint8_t* favoured) {
  if ((best.favours_ends && (block == 0 || block >= blocks - 2)) || (favoured != nullptr && favoured[block] != 0)) {
    return __builtin_huge_valf();
  }
  const int64_t last = best.step * (block + 1), spread = best.step + best.reach - 1;
  const int64_t most = best.step < best.reach ? best.step : best.reach;
  float sum = 0;
  for (int64_t back = last < keys ? 0 : last - keys + 1; back < spread && back <= last; ++back) {
    const int64_t ways = back + 1 < spread - back ? back + 1 : spread - back;
    sum += scores[last - back] * static_cast<float>(ways < most ? ways : most);
  }
  return sum;
}

}  // namespace uncanny::prim
