// The context of a model whose attention and experts run on different devices. Their tokens arrive in windows of device
// memory, whose addresses and layout are in the context, which is in device memory too. All here is for steps that run.
#pragma once

#include <vector>

#include "primitives/tensor.h"

namespace uncanny::ops {

class Schedule {
 public:
  static constexpr int64_t kBytes = 1024;

  // One session's micro-batch.
  struct Arrival {
    uint32_t session, micro_batch;
  };

  // Where the sessions' tokens go, with a line for each. Only the scales may be absent.
  struct Batches {
    Tensor rows;             // [sessions, tokens, choices, width]
    Tensor experts, scales;  // [sessions, tokens, choices]
    Tensor origins;          // [sessions], of Arrival
  };

  explicit Schedule(const Tensor& context);

  // Each wait also ends when the context says to stop.

  // Waits for all the results of the next micro-batch, and moves on to it.
  void await_results();
  // The rows are [tokens, choices, width].
  void fetch_results(const Tensor& rows) const;

  // Waits until some runs of so many sessions are whole, and lists them in the context.
  void await_and_list(int64_t group_size);
  void fetch_listed(const Batches& out) const;
  void await_and_fetch(const Batches& out);

 private:
  struct Window {
    std::byte* part(const char* name, uint64_t index, uint64_t part_bytes) const;

    std::byte* address;
    uint64_t bytes;
  };

  // The layout is torch_npu's.
  struct Context {
    uint32_t sessions, micro_batches, batch_size, choices, experts, ffn_token_bytes;
    alignas(128) int32_t runs;
    alignas(128) Window attention_flags;
    Window attention_tokens;
    uint32_t attention_micro_batch;
    alignas(128) Window ffn_heads;  // for each session and micro-batch: a flag, a layer and the pairs' experts
    Window ffn_tokens;
    uint64_t ffn_micro_batch;
    alignas(128) Window listed_layers;
    Window listed_sessions, listed_micro_batches, listed_experts;
    uint32_t listed;
  };

  uint64_t pairs() const { return uint64_t{context_.batch_size} * context_.choices; }
  uint64_t slot_of(Arrival arrival) const;
  std::byte* head_of(Arrival arrival) const;
  void expect_batches_of(int64_t tokens, int64_t choices) const;
  template <typename Test>
  bool wait_until(const Test& is_ready) const;
  std::vector<Arrival> await_sessions(uint64_t group_size);
  void clear_head(Arrival arrival) const;
  void fetch(int64_t line, Arrival arrival, const std::byte* experts, const Batches& out) const;

  Context* const on_device_;
  Context context_;
};

}  // namespace uncanny::ops
