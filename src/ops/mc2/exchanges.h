// The steps of a plan that move data among ranks. Every rank must add the same ones, whatever its own shapes are.
#pragma once

#include "ops/checks.h"
#include "runtime/handle_table.h"

namespace uncanny::ops {

// `in_background` lets the plan's next steps run meanwhile. None of them may touch the operands before a `wait`, or
// before a later exchange `at_once`.
enum class Timing : uint8_t { at_once, in_background };

class Exchanges {
 public:
  // `group` is the name that HcclGetCommName gives.
  Exchanges(Plan& plan, Text group);

  int64_t rank() const { return rank_; }
  int64_t ranks() const { return ranks_; }
  int64_t buffer_bytes() const { return buffer_bytes_; }
  void require_ranks(const char* name, int64_t given) const;

  // In these four, a share is a matrix with contiguous rows, and a list of shares is [ranks, rows, columns].
  void all_gather(const Tensor& share, const Tensor& shares, Timing timing = Timing::at_once);
  void all_to_all(const Tensor& sent, const Tensor& received, Timing timing = Timing::at_once);
  // In these two the shares are contiguous, and are summed. The second has shares for the ranks from `first` on.
  void all_reduce(const Tensor& share, const Tensor& sum, Timing timing = Timing::at_once);
  void reduce_scatter(const Tensor& shares, int64_t first, const Tensor& sum, Timing timing = Timing::at_once);

  // A contiguous tensor whose rows are in runs. Run i belongs to rank i % ranks, and `ends` has the row where it ends.
  struct Runs {
    Tensor rows, ends;
  };
  // Each rank's runs travel in their order. Ends that go backwards or past the rows are a fault.
  void shuffle(const Runs& sent, const Runs& received, Timing timing = Timing::at_once);

  void barrier();
  void wait();

 private:
  template <typename Step>
  void add(Step step, Timing timing, Plan::OperandList inputs, const Tensor& output);

  Plan& plan_;
  runtime::Handle communicator_;
  int64_t rank_, ranks_, buffer_bytes_;
  Tensor token_;  // an output for every step, since a plan drops those that have none
};

}  // namespace uncanny::ops
