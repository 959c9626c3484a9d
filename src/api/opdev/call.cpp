#include "api/opdev/call.h"

#include <mutex>
#include <set>
#include <utility>

namespace uncanny::opdev {
namespace {

thread_local const Call* innermost = nullptr;

}  // namespace

Call::Call(const char* function, Parameters in, Parameters out)
    : name(function), inputs(std::move(in)), outputs(std::move(out)), outer_(std::exchange(innermost, this)) {}
Call::~Call() { innermost = outer_; }

const Call* current_call() { return innermost; }

std::optional<std::span<const aclTensor* const>> tensors_of(const Value& parameter) {
  if (parameter.kind == Value::Kind::tensor) {
    return std::span(reinterpret_cast<const aclTensor* const*>(&parameter.object), 1);
  }
  if (parameter.kind != Value::Kind::tensors) return std::nullopt;
  const auto* list = static_cast<const aclTensorList*>(parameter.object);
  return list != nullptr ? *list : std::span<const aclTensor* const>();
}

std::string_view name_of(const Parameters& parameters, size_t index) {
  std::string_view rest = parameters.names;
  while (index-- != 0) rest.remove_prefix(rest.find(',') + 1);
  rest.remove_prefix(rest.starts_with(' ') ? 1 : 0);
  return rest.substr(0, rest.find(','));
}

const char* name_of(const aclTensor* tensor) {
  if (innermost == nullptr) return nullptr;
  for (const Parameters* side : {&innermost->inputs, &innermost->outputs}) {
    for (size_t i = 0; i < side->values.size(); ++i) {
      const auto tensors = tensors_of(side->values[i]);
      if (tensors && std::ranges::count(*tensors, tensor) != 0) return lasting(name_of(*side, i));
    }
  }
  return nullptr;
}

const char* lasting(std::string_view name) {
  static std::mutex mutex;
  static auto& names = *new std::set<std::string, std::less<>>;
  const std::scoped_lock lock(mutex);
  const auto found = names.find(name);
  return (found != names.end() ? found : names.emplace(name).first)->c_str();
}

}  // namespace uncanny::opdev
