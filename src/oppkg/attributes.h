#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "exe_graph/runtime/runtime_attrs.h"

namespace uncanny::oppkg {

// Nothing if the attribute has no type.
using AttributeValue = std::variant<std::monostate, bool, int64_t, float, std::string, std::vector<bool>,
                                    std::vector<int64_t>, std::vector<float>, std::vector<std::vector<int64_t>>>;

// Writes a node's attributes as host functions read them.
class AttributeBlock {
 public:
  // That many must then be added, in order.
  void start(size_t count);

  template <typename T>
  void add_number(T value) {
    *static_cast<T*>(append(sizeof value)) = value;
  }
  void add_text(std::string_view text);
  template <typename T, typename Values>
  void add_list(const Values& values) {
    auto* list =
        static_cast<gert::ContinuousVector*>(append(sizeof(gert::ContinuousVector) + values.size() * sizeof(T)));
    list->Init(values.size());
    list->SetSize(values.size());
    std::copy(values.begin(), values.end(), static_cast<T*>(list->MutableData()));
  }
  void add(const AttributeValue& value);

  const gert::RuntimeAttrs* get() const { return reinterpret_cast<const gert::RuntimeAttrs*>(words_.data()); }

 private:
  // Zeros, padded to a word, so that host code may read a bool as an int.
  void* append(size_t bytes);

  std::vector<uint64_t> words_;
  size_t added_ = 0;
};

}  // namespace uncanny::oppkg
