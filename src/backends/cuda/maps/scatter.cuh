// The ways of a scatter that keep to its order. Each gives the result of taking the positions in row-major order.
#pragma once

#include "backends/cuda/maps/indexed.cuh"

namespace uncanny::cuda::maps {

using Update = prim::Scatter::Update;

// Positions can meet in the table along one dimension at most. A line is the positions along it, which take turns.
struct Scattering {
  bool has_turns() const { return axis >= 0; }
  int64_t turns() const { return has_turns() ? values.shape[axis] : 1; }

  // The index with its repeated lines left out.
  Tensor distinct_index() const {
    Tensor distinct = index;
    for (int other = 0; other < index.rank(); ++other) {
      if (other != axis && index.strides[other] == 0) distinct.shape[other] = 1;
    }
    return distinct;
  }

  Tensor turn_counter() const {
    const Dims none = Dims::filled(values.rank(), 0);
    return counter(has_turns() ? none.with(axis, 1) : none);
  }

  Update update;
  const Tensor &values, &index, &table;
  int axis;  // negative if there is none
};

// A part of a warp goes along each line, several turns at a time. That suits lines that are short or many.
class InTurn {
 public:
  explicit InTurn(const Scattering& scattering);

  int64_t rounds() const { return divide_up(scattering_.turns(), int64_t{1} << width_bits_); }
  bool fills_the_gpu() const;
  void run(Step& step) const;

 private:
  int64_t threads() const { return lines_.count() << width_bits_; }

  const Scattering& scattering_;
  Axes<3> lines_;
  Axes<3>::Axis turns_;
  int64_t word_bytes_;
  int width_bits_ = 0;  // the logarithm of the threads that a line has
};

// False, with nothing done, unless it assigns along contiguous lines whose tables a few blocks' shared memory can span.
bool try_scatter_in_windows(Step& step, const Scattering& scattering);

// Sorts each distinct line of the index, and gives each run of equal indices to one thread.
void scatter_sorted(Step& step, const Scattering& scattering);

}  // namespace uncanny::cuda::maps
