// Queries that have chosen the same keys are one task. It gathers their rows, so that the dense kernels can take them.
#pragma once

#include <functional>
#include <vector>

#include "backends/chosen_keys.h"
#include "backends/cpu/attention/piece.h"
#include "backends/cpu/kernel.h"

namespace uncanny::cpu::selected {

using attention::divided_up;
using prim::ByPlace;

struct Thrower {
  [[noreturn]] void raise(auto... numbers) const { fault(fmt::runtime(text), numbers...); }

  const char* text;
};

// Some heads of some positions, from the seeker on.
struct Task {
  // Their part of an operand that is laid out as the queries.
  Tensor part_of(const Tensor& tensor) const;

  prim::Seeker seeker;
  int64_t heads, positions;
};

// Keys that lie one after another, and take the gathered rows from `row` on. It crosses no multiple of kMostKeys rows.
struct Run {
  static constexpr int64_t kMostKeys = 64;

  prim::Place place;
  int64_t count, row, slot;
};
using Runs = std::span<const Run>;

inline int64_t end_row(Runs runs) { return runs.empty() ? 0 : runs.back().row + runs.back().count; }

// One matrix, as [1, 1, rows, columns].
Tensor matrix_at(void* data, Dtype dtype, int64_t rows, int64_t columns, int64_t pitch);

// Writes the runs' rows of `from` to a matrix, from its first row on, for as many columns as that has. INT8 is
// converted, and multiplied by `scales` if they are given: by one for each `scaled` columns.
void gather(Runs runs, const Tensor& from, const Tensor& matrix, const Tensor& scales = {}, int64_t scaled = 0);

class Choice : public prim::ChosenKeys<Thrower> {
 public:
  // A task has up to so many positions. Without flags, it then has the keys of its last.
  Choice(const prim::KeyChoice& choice, Operands inputs, int64_t positions);

  void for_each_task(const std::function<void(const Task&, Runs)>& visit) const;

  // For gradients. `visit` leaves those of the gathered rows in fp32 matrices, one for each output, whose memory has
  // the room of attention::KeySums. They are summed into the outputs, in an order that does not depend on the threads.
  void sum_over_tasks(Operands outputs, const std::function<void(const Task&, Runs, Operands)>& visit) const;

 private:
  int64_t blocks_of(int64_t sequence) const { return divided_up(spans[sequence].queries, positions_); }
  Task task_at(int64_t sequence, int64_t index) const;
  void find_runs(const Task& task, std::vector<Run>& runs) const;

  int64_t heads_, sharers_, positions_, task_cost_;
  std::vector<int64_t> ends_;  // of each sequence's tasks
};

// Does another primitive as a part of this one. Within a task, it shares its work only if the tasks are not shared.
template <typename Primitive>
void run_within(const Primitive& primitive, std::initializer_list<Tensor> inputs,
                std::initializer_list<Tensor> outputs) {
  static const prim::Kernel kernel = uncanny_backend_kernel(Primitive::kName);
  kernel(&primitive, inputs, outputs);
}

}  // namespace uncanny::cpu::selected
