// What prim::CausalConvolution's indices say about each sequence.
#pragma once

#include "backends/lookup.h"
#include "primitives/causal_convolution.h"

namespace uncanny::prim {

class ConvolvedSequences {
 public:
  using Convolution = CausalConvolution;
  using Input = Convolution::Input;

  struct Sequence {
    int64_t number = 0;
    int64_t batch = 0, start = 0, length = 0;  // its tokens in x
    int64_t read = -1, written = -1;           // lines of the states, or -1 for none
    int64_t history = 0;                       // the line's tokens that precede it; the last taps - 1 are its state
    int64_t zeroed = 0;                        // so many sums are 0
    // Blocks that end within it, and the token that follows the first of them.
    int64_t first_block = 0, blocks = 0, boundary = 0;
  };

  ConvolvedSequences(const Convolution& convolution, std::span<const Tensor> inputs, const Tensor& states)
      : count(inputs[Input::starts] ? inputs[Input::starts].count() - 1 : inputs[Input::x].shape[0]),
        taps(static_cast<int>(inputs[Input::weight].shape[0])),
        depth(states ? states.shape[1] : 0),
        convolution_(convolution),
        length_(inputs[Input::x].shape[1]),
        lines_(states ? states.shape[0] : -1),
        blocks_(inputs[Input::lines].rank() > 1 ? inputs[Input::lines].shape[1] : 1) {
    for (int input = Input::starts; input < Input::kInputs; ++input) tables_[input] = WholeTable(inputs[input]);
  }

  // For a number that is out of range, it calls `refuse(input, value)` and gives a sequence with nothing to do.
  template <typename Refuse>
  UNCANNY_ANYWHERE Sequence find(int64_t number, const Refuse& refuse) const {
    bool is_sound = true;
    const auto checked = [&](Input input, int64_t value, int64_t least, int64_t most) {
      if (value >= least && value <= most) return value;
      if (is_sound) refuse(input, value);
      is_sound = false;
      return least;
    };
    const auto own = [&](Input input, int64_t least, int64_t most) {
      return checked(input, tables_[input](number), least, most);
    };
    Sequence found = {.number = number, .batch = number, .length = length_, .history = taps - 1};
    if (lines_ < 0) return found;
    if (tables_[Input::starts]) {
      found.batch = 0;
      found.start = own(Input::starts, 0, length_);
      found.length = checked(Input::starts, tables_[Input::starts](number + 1), found.start, length_) - found.start;
    }
    const int64_t read = line_of(number, own(Input::initial, 0, blocks_ - 1));
    if (read == convolution_.padding || found.length == 0) return {};
    const int64_t last = own(Input::last, 0, blocks_ - 1), computed = own(Input::computed, 0, INT64_MAX);
    found.written = checked(Input::lines, line_of(number, last), 0, lines_ - 1);
    if (!tables_[Input::computed] || computed != 0) {
      found.read = checked(Input::lines, read, 0, lines_ - 1);
      if (!convolution_.fills_from_front) found.history = depth;
      if (tables_[Input::accepted]) found.history = own(Input::accepted, 1, depth - taps + 2) + taps - 2;
    }
    if (convolution_.needs_full_window) found.zeroed = taps - 1 - computed;

    // Blocks end after so many tokens, and then after every `size` more. The sequence's own end does not count.
    const int64_t size = convolution_.block_size, first_end = size - computed % size;
    const int64_t ends = found.length > first_end ? (found.length - first_end - 1) / size + 1 : 0;
    found.first_block = own(Input::first, last > ends ? last - ends : 0, last);
    found.blocks = last - found.first_block;
    if (found.blocks != 0) found.boundary = first_end + (ends - found.blocks) * size;
    for (int64_t block = found.first_block; block < last; ++block) {
      checked(Input::lines, line_of(number, block), 0, lines_ - 1);
    }
    return is_sound ? found : Sequence{};
  }

  UNCANNY_ANYWHERE int64_t line_of(int64_t number, int64_t block) const {
    return tables_[Input::lines] ? tables_[Input::lines](number, block) : number;
  }

  // The line that takes the state before this token, or -1.
  UNCANNY_ANYWHERE int64_t line_before(const Sequence& sequence, int64_t token) const {
    const int64_t past = token - sequence.boundary, size = convolution_.block_size;
    if (sequence.blocks == 0 || past < 0 || past % size != 0) return -1;
    return line_of(sequence.number, sequence.first_block + past / size);
  }

  // Calls `keep(place, from)` to fill the written line. `from` counts through the history and then the
  // sequence. The order is safe where the line is the one that is read.
  template <typename Keep>
  UNCANNY_ANYWHERE void keep_last(const Sequence& sequence, const Keep& keep) const {
    int64_t end = depth;
    if (convolution_.fills_from_front) end = tables_[Input::accepted] ? taps - 2 + sequence.length : taps - 1;
    if (end > depth) end = depth;
    const int64_t total = sequence.history + sequence.length, kept = total < end ? total : end;
    for (int64_t i = 0; sequence.written >= 0 && i < kept; ++i) {
      const int64_t back = total < end ? i + 1 : kept - i;
      keep(end - back, total - back);
    }
  }

  int64_t count;
  int taps;
  int64_t depth;

 private:
  Convolution convolution_;
  int64_t length_, lines_, blocks_;
  WholeTable tables_[Input::kInputs];
};

}  // namespace uncanny::prim
