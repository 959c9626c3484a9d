#include "ops/moe/schedule.h"

#include <algorithm>
#include <thread>

#include "runtime/memory.h"
#include "runtime/transfer.h"

namespace uncanny::ops {
namespace {

constexpr auto kPollingPeriod = std::chrono::microseconds(50);
constexpr auto kLongestWait = std::chrono::minutes(10);
constexpr uint64_t kWord = sizeof(int32_t), kWordsBeforeExperts = 2;

template <typename... Args>
void expect(bool condition, fmt::format_string<Args...> text, Args&&... args) {
  uncanny::require(condition, Status::vector_exception, text, std::forward<Args>(args)...);
}

void copy_now(void* to, const void* from, const runtime::CopyShape& shape) {
  runtime::Copy(to, from, shape)();
  runtime::drain_current_queue();
}

template <typename T>
T read(const void* address) {
  T value = {};
  copy_now(&value, address, {.row_bytes = sizeof value});
  return value;
}

template <typename T>
void write(void* address, const T& value) {
  copy_now(address, &value, {.row_bytes = sizeof value});
}

}  // namespace

std::byte* Schedule::Window::part(const char* name, uint64_t index, uint64_t part_bytes) const {
  expect(index < bytes / part_bytes, "{} has {} bytes, too few for part {} of {} bytes", name, bytes, index,
         part_bytes);
  const uintptr_t start = reinterpret_cast<uintptr_t>(address) + index * part_bytes;
  const auto allocation = runtime::find_device_allocation(start);
  expect(allocation && part_bytes <= allocation->begin + allocation->bytes - start,
         "{} is at {}, and is not all device memory", name, fmt::ptr(address));
  return address + index * part_bytes;
}

Schedule::Schedule(const Tensor& context) : on_device_(context.as<Context>()), context_(read<Context>(context.data)) {
  static_assert(offsetof(Context, attention_flags) == 256 && offsetof(Context, ffn_heads) == 384 &&
                offsetof(Context, listed_layers) == 512 && sizeof(Context) <= kBytes);
  expect(context_.micro_batches != 0 && pairs() != 0 && pairs() <= INT32_MAX,
         "scheduleContext has {} micro-batches of {} tokens with {} experts", context_.micro_batches,
         context_.batch_size, context_.choices);
}

void Schedule::expect_batches_of(int64_t tokens, int64_t choices) const {
  expect(context_.batch_size == tokens && context_.choices == choices,
         "scheduleContext has batches of {} tokens with {} experts; they must be of {} with {}", context_.batch_size,
         context_.choices, tokens, choices);
}

template <typename Test>
bool Schedule::wait_until(const Test& is_ready) const {
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (read<int32_t>(&on_device_->runs) != 0) {
    if (is_ready()) return true;
    uncanny::require(std::chrono::steady_clock::now() < deadline, Status::vector_timeout,
                     "no micro-batch has arrived in {} minutes", kLongestWait.count());
    std::this_thread::sleep_for(kPollingPeriod);
  }
  return false;
}

void Schedule::await_results() {
  const auto next = static_cast<uint32_t>((uint64_t{context_.attention_micro_batch} + 1) % context_.micro_batches);
  std::byte* flags = context_.attention_flags.part("tokenInfoBuf", next, pairs() * kWord);
  std::vector<int32_t> seen(pairs());
  const auto are_all_set = [&] {
    copy_now(seen.data(), flags, {.row_bytes = pairs() * kWord});
    return std::ranges::all_of(seen, [](int32_t flag) { return flag == 1; });
  };
  if (!wait_until(are_all_set)) return;
  std::ranges::fill(seen, 0);
  copy_now(flags, seen.data(), {.row_bytes = pairs() * kWord});
  write(&on_device_->attention_micro_batch, context_.attention_micro_batch = next);
}

void Schedule::fetch_results(const Tensor& rows) const {
  expect_batches_of(rows.shape[0], rows.shape[1]);
  const size_t bytes = rows.count() * bytes_of(rows.dtype);
  copy_now(rows.data, context_.attention_tokens.part("tokenDataBuf", context_.attention_micro_batch, bytes),
           {.row_bytes = bytes});
}

uint64_t Schedule::slot_of(Arrival arrival) const {
  expect(arrival.session < context_.sessions && arrival.micro_batch < context_.micro_batches,
         "session {} and micro-batch {} are out of range for {} and {}", arrival.session, arrival.micro_batch,
         context_.sessions, context_.micro_batches);
  return uint64_t{arrival.session} * context_.micro_batches + arrival.micro_batch;
}

std::byte* Schedule::head_of(Arrival arrival) const {
  return context_.ffn_heads.part("tokenInfoBuf", slot_of(arrival), (kWordsBeforeExperts + pairs()) * kWord);
}

// To what torch_npu starts it with. The flag goes last, since a sender may then use the head again.
void Schedule::clear_head(Arrival arrival) const {
  std::byte* head = head_of(arrival);
  const std::vector<int32_t> strays(pairs(), INT32_MAX);
  copy_now(head + kWordsBeforeExperts * kWord, strays.data(), {.row_bytes = pairs() * kWord});
  write(head, int32_t{0});
}

// The micro-batches take turns, so that none waits for ever.
std::vector<Schedule::Arrival> Schedule::await_sessions(uint64_t group_size) {
  expect(context_.sessions != 0 && context_.sessions % group_size == 0,
         "scheduleContext has {} sessions; they must be a positive multiple of {}", context_.sessions, group_size);
  head_of({context_.sessions - 1, context_.micro_batches - 1});
  std::vector<Arrival> ready;
  const auto find_whole_groups = [&] {
    for (uint32_t step = 0; step < context_.micro_batches && ready.empty(); ++step) {
      const auto batch = static_cast<uint32_t>((context_.ffn_micro_batch + step) % context_.micro_batches);
      for (uint32_t session = 0; session < context_.sessions; ++session) {
        if (read<int32_t>(head_of({session, batch})) == 1) ready.push_back({session, batch});
        if ((session + 1) % group_size == 0) ready.resize(ready.size() / group_size * group_size);
      }
    }
    return !ready.empty();
  };
  if (wait_until(find_whole_groups)) {
    write(&on_device_->ffn_micro_batch, (uint64_t{ready[0].micro_batch} + 1) % context_.micro_batches);
  }
  return ready;
}

void Schedule::await_and_list(int64_t group_size) {
  uint32_t line = 0;
  for (const Arrival arrival : await_sessions(group_size)) {
    const std::byte* head = head_of(arrival);
    write(context_.listed_layers.part("layerIdsBuf", line, kWord), read<int32_t>(head + kWord));
    write(context_.listed_sessions.part("sessionIdsBuf", line, kWord), arrival.session);
    write(context_.listed_micro_batches.part("microBatchIdsBuf", line, kWord), arrival.micro_batch);
    copy_now(context_.listed_experts.part("expertIdsBuf", line++, pairs() * kWord), head + kWordsBeforeExperts * kWord,
             {.row_bytes = pairs() * kWord});
    clear_head(arrival);
  }
  write(&on_device_->listed, line);
}

void Schedule::fetch(int64_t line, Arrival arrival, const std::byte* experts, const Batches& out) const {
  expect(line < out.rows.shape[0], "scheduleContext has more sessions than the {} of maxOutShape", out.rows.shape[0]);
  expect_batches_of(out.rows.shape[1], out.rows.shape[2]);
  const size_t row_bytes = out.rows.shape[3] * bytes_of(out.rows.dtype), pitch = context_.ffn_token_bytes;
  expect(pitch >= row_bytes + (out.scales ? sizeof(float) : 0), "scheduleContext has tokens of {} bytes, too few",
         pitch);
  const std::byte* tokens = context_.ffn_tokens.part("tokenDataBuf", slot_of(arrival), pairs() * pitch);
  write(out.origins.as<Arrival>() + line, arrival);
  copy_now(out.experts.as<int32_t>() + line * pairs(), experts, {.row_bytes = pairs() * kWord});
  copy_now(out.rows.data + line * pairs() * row_bytes, tokens,
           {.row_bytes = row_bytes, .rows = pairs(), .source_pitch = pitch});
  if (!out.scales) return;
  copy_now(out.scales.as<float>() + line * pairs(), tokens + row_bytes,
           {.row_bytes = sizeof(float), .rows = pairs(), .source_pitch = pitch});
}

void Schedule::fetch_listed(const Batches& out) const {
  for (uint32_t line = 0; line < context_.listed; ++line) {
    const Arrival arrival = {read<uint32_t>(context_.listed_sessions.part("sessionIdsBuf", line, kWord)),
                             read<uint32_t>(context_.listed_micro_batches.part("microBatchIdsBuf", line, kWord))};
    fetch(line, arrival, context_.listed_experts.part("expertIdsBuf", line, pairs() * kWord), out);
  }
}

void Schedule::await_and_fetch(const Batches& out) {
  for (const Arrival arrival : await_sessions(context_.sessions)) {
    fetch(arrival.session, arrival, head_of(arrival) + kWordsBeforeExperts * kWord, out);
    clear_head(arrival);
  }
}

}  // namespace uncanny::ops
