#include "graph/evaluate.h"

#include <unordered_map>
#include <unordered_set>

#include "graph/program.h"
#include "runtime/accelerator.h"
#include "runtime/memory.h"
#include "runtime/per_process.h"
#include "runtime/transfer.h"

namespace uncanny::graph {
namespace {

constexpr int64_t kLeastSharedBytes = 4096;

// So that the traces of one model for different shapes have one copy of its weights, and pack them once.
class FoldedConstants {
 public:
  std::shared_ptr<void> find(uint64_t identity) {
    const std::scoped_lock lock(mutex_);
    const auto found = known_.find(identity);
    return found == known_.end() ? nullptr : found->second.lock();
  }
  void add(uint64_t identity, const std::shared_ptr<void>& memory) {
    const std::scoped_lock lock(mutex_);
    known_[identity] = memory;
    if (known_.size() < 2 * swept_size_) return;
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    swept_size_ = known_.size() + 1;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<uint64_t, std::weak_ptr<void>> known_;
  size_t swept_size_ = 1;
};

FoldedConstants& folded() { return runtime::per_process<FoldedConstants>(); }
bool is_shared(const Datum& datum) { return datum.identity != 0 && datum.type.bytes() >= kLeastSharedBytes; }

void settle(Datum& datum, std::shared_ptr<void> memory, bool is_wanted) {
  if (is_shared(datum) && is_wanted) {
    folded().add(datum.identity, memory);
    Tracing::current().constants.push_back(memory);
  }
  datum.on_device = std::move(memory);
  datum.maker.reset();
}

// Those that more hold than the operations account for.
Values held_elsewhere(const Values& wanted) {
  const auto operations = schedule(wanted, [](const Datum&) { return false; });
  std::unordered_map<const Datum*, int64_t> readers;
  for (const auto& operation : operations) {
    for (const Value& input : operation->inputs) ++readers[input.shared().get()];
  }
  std::unordered_set<const Datum*> listed;
  for (const Value& value : wanted) listed.insert(value.shared().get());
  Values held;
  for (const auto& operation : operations) {
    for (const std::weak_ptr<Datum>& output : operation->outputs) {
      const int64_t holders = output.use_count();
      const std::shared_ptr<Datum> datum = output.lock();
      if (datum && datum->maker && holders > readers[datum.get()] && !listed.contains(datum.get())) {
        held.emplace_back(datum);
      }
    }
  }
  return held;
}

}  // namespace

std::shared_ptr<void> device_memory(int64_t bytes) {
  return {runtime::allocate_internal(std::max<int64_t>(bytes, 1)), runtime::free_device};
}

void copy_now(void* to, const void* from, int64_t bytes) {
  if (bytes != 0) runtime::Copy(to, from, {.row_bytes = static_cast<size_t>(bytes)}).run_now();
}

Array downloaded(const Type& type, const void* address) {
  const std::shared_ptr<std::byte[]> bytes(new std::byte[type.bytes()]);
  copy_now(bytes.get(), address, type.bytes());
  return {type, std::shared_ptr<const std::byte>(bytes, bytes.get())};
}

std::vector<std::shared_ptr<Operation>> schedule(const Values& values, bool (*stops)(const Datum&)) {
  std::vector<std::shared_ptr<Operation>> order;
  std::vector<std::pair<std::shared_ptr<Operation>, size_t>> path;
  std::unordered_set<const Operation*> seen;
  const auto enter = [&](const Value& value) {
    if (!value || !value.datum().maker || stops(value.datum())) return;
    if (seen.insert(value.datum().maker.get()).second) path.emplace_back(value.datum().maker, 0);
  };
  for (const Value& value : values) {
    for (enter(value); !path.empty();) {
      auto& [operation, next] = path.back();
      if (next < operation->inputs.size()) {
        enter(operation->inputs[next++]);
      } else {
        order.push_back(std::move(operation));
        path.pop_back();
      }
    }
  }
  return order;
}

void evaluate(const Values& values) {
  Values wanted;
  for (const Value& value : values) {
    if (!value || value.datum().on_device) continue;
    Datum& datum = value.datum();
    if (datum.is_input) throw NeedsData();
    if (std::shared_ptr<void> known = is_shared(datum) ? folded().find(datum.identity) : nullptr) {
      settle(datum, std::move(known), /*is_wanted=*/true);
    } else if (datum.on_host) {
      const std::shared_ptr<void> memory = device_memory(datum.type.bytes());
      copy_now(memory.get(), datum.on_host->data(), datum.type.bytes());
      settle(datum, memory, /*is_wanted=*/true);
    } else {
      wanted.push_back(value);
    }
  }
  if (wanted.empty()) return;
  const size_t asked = wanted.size();
  std::ranges::move(held_elsewhere(wanted), std::back_inserter(wanted));
  const bool are_constants = std::ranges::all_of(wanted, &Value::is_constant);
  Program program(wanted, {}, are_constants ? Program::Purpose::folding : Program::Purpose::now);
  std::vector<std::shared_ptr<void>> memories;
  std::vector<void*> addresses;
  for (const Value& value : wanted)
    addresses.push_back(memories.emplace_back(device_memory(value.type().bytes())).get());
  program.run_apart(addresses);
  for (size_t i = 0; i < wanted.size(); ++i) settle(wanted[i].datum(), memories[i], i < asked);
}

}  // namespace uncanny::graph
