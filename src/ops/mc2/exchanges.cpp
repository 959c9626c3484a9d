#include "ops/mc2/exchanges.h"

#include "collectives/communicator.h"
#include "ops/mc2/host_integers.h"
#include "runtime/context.h"

namespace uncanny::ops {
namespace {

using collectives::Bytes;
using collectives::Call;
using collectives::Kind;
using collectives::Reduction;
using Moves = std::vector<Call::Move>;

struct Common {
  static constexpr bool kWorksInPlace = false;

  runtime::Handle communicator = nullptr;
  Timing timing = Timing::at_once;
};

Bytes bytes_at(const Tensor& tensor, int64_t first, int64_t count) {
  if (count == 0) return {};
  const int64_t size = bytes_of(tensor.dtype);
  return {tensor.as<std::byte>() + first * size, static_cast<size_t>(count * size)};
}

Moves moves_of_shares(const Tensor& shares, int64_t first_rank) {
  const int64_t rows = shares.shape[1], columns = shares.shape[2];
  const int64_t together = shares.strides[1] == columns ? std::max<int64_t>(rows, 1) : 1;
  Moves moves;
  for (int64_t share = 0; share < shares.shape[0]; ++share) {
    for (int64_t row = 0; row < rows; row += together) {
      moves.push_back({static_cast<uint32_t>(first_rank + share),
                       bytes_at(shares, share * shares.strides[0] + row * shares.strides[1], together * columns)});
    }
  }
  return moves;
}

Moves moves_of_runs(const Tensor& rows, const Tensor& ends, uint32_t ranks) {
  const int64_t width = rows.shape.without(0).product();
  Moves moves;
  int64_t start = 0;
  for (const int64_t end : read_integers(ends)) {
    uncanny::require(end >= start, Status::vector_exception, "{} goes back from {} to {}", ends.name, start, end);
    uncanny::require(end <= rows.shape[0], Status::vector_exception, "{} has {} rows, but {} or more are needed",
                     rows.name, rows.shape[0], end);
    moves.push_back(
        {static_cast<uint32_t>(moves.size() % ranks), bytes_at(rows, start * width, (end - start) * width)});
    start = end;
  }
  return moves;
}

struct MoveShares : Common {
  Call call(prim::Operands inputs, const Tensor& output, uint32_t /*ranks*/) const {
    return {.kind = kind,
            .dtype = output.dtype,
            .sends = moves_of_shares(inputs[0], 0),
            .receives = moves_of_shares(output, 0)};
  }

  Kind kind;
};

struct SumShares : Common {
  Call call(prim::Operands inputs, const Tensor& output, uint32_t /*ranks*/) const {
    return {.kind = kind,
            .dtype = inputs[0].dtype,
            .reduction = Reduction::sum,
            .sends = moves_of_shares(inputs[0], first_rank),
            .result = output ? bytes_at(output, 0, output.count()) : Bytes()};
  }

  Kind kind;
  int64_t first_rank = 0;
};

struct MoveRuns : Common {
  static Call call(prim::Operands inputs, const Tensor& output, uint32_t ranks) {
    return {.kind = Kind::all_to_all,
            .dtype = output.dtype,
            .sends = moves_of_runs(inputs[0], inputs[1], ranks),
            .receives = moves_of_runs(output, inputs[2], ranks)};
  }
};

struct Barrier : Common {
  static Call call(prim::Operands /*inputs*/, const Tensor& /*output*/, uint32_t /*ranks*/) {
    return {.kind = Kind::barrier};
  }
};

template <typename Step>
void make_call(const void* data, prim::Operands inputs, prim::Operands outputs) {
  const auto& step = *static_cast<const Step*>(data);
  const auto communicator = collectives::communicator_at(step.communicator);
  Call call = step.call(inputs, outputs[0], communicator->ranks());
  step.timing == Timing::at_once ? communicator->run(call) : void(communicator->start(std::move(call)));
}

void wait_for_calls(const void* data, prim::Operands /*inputs*/, prim::Operands /*outputs*/) {
  collectives::communicator_at(static_cast<const Common*>(data)->communicator)->wait_for_all();
}

}  // namespace

Exchanges::Exchanges(Plan& plan, Text group) : plan_(plan), token_(plan.temporary({1}, Dtype::u8)) {
  const int device = runtime::current_device();
  const auto communicator = collectives::find_communicator(group, device);
  require(communicator != nullptr, "device {} has no communicator named {:?}; HcclGetCommName gives the name", device,
          group);
  communicator_ = communicator->handle();
  rank_ = communicator->rank();
  ranks_ = communicator->ranks();
  buffer_bytes_ = static_cast<int64_t>(communicator->buffer_bytes());
  plan.launch_in(communicator->sequence());
}

void Exchanges::require_ranks(const char* name, int64_t given) const {
  require(given == ranks_, "{} is {}, but the group has {} ranks", name, given, ranks_);
}

template <typename Step>
void Exchanges::add(Step step, Timing timing, Plan::OperandList inputs, const Tensor& output) {
  step.communicator = communicator_;
  step.timing = timing;
  plan_.add(make_call<Step>, step, inputs, {output, token_});
}

void Exchanges::all_gather(const Tensor& share, const Tensor& shares, Timing timing) {
  add(MoveShares{{}, Kind::all_gather}, timing, {share.broadcast_to(shares.shape)}, shares);
}

void Exchanges::all_to_all(const Tensor& sent, const Tensor& received, Timing timing) {
  add(MoveShares{{}, Kind::all_to_all}, timing, {sent}, received);
}

void Exchanges::all_reduce(const Tensor& share, const Tensor& sum, Timing timing) {
  const Tensor line = plan_.reshaped(share, {1, share.count()});
  add(SumShares{{}, Kind::all_reduce}, timing, {line.broadcast_to({ranks_, 1, share.count()})}, sum);
}

void Exchanges::reduce_scatter(const Tensor& shares, int64_t first, const Tensor& sum, Timing timing) {
  const bool receives = rank_ >= first && rank_ < first + shares.shape[0];
  add(SumShares{{}, Kind::reduce_scatter, first}, timing, {shares}, receives ? sum : Tensor{});
}

void Exchanges::shuffle(const Runs& sent, const Runs& received, Timing timing) {
  add(MoveRuns{}, timing,
      {sent.rows, plan_.contiguous(sent.ends, Dtype::i32), plan_.contiguous(received.ends, Dtype::i32)}, received.rows);
}

void Exchanges::barrier() { add(Barrier{}, Timing::at_once, {}, Tensor{}); }

void Exchanges::wait() { plan_.add(wait_for_calls, Common{communicator_}, {}, {token_}); }

}  // namespace uncanny::ops
