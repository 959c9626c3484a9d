#pragma once

#include <type_traits>

#include "graph/tensor.h"

namespace ge {

class AttrValueImpl;

// The library keeps a few kinds, and these templates convert the rest. Booleans and data types are integers.
class UNCANNY_GE_API AttrValue {
  template <typename T>
  using IfWhole = typename std::enable_if<std::is_integral<T>::value || std::is_enum<T>::value, int>::type;

 public:
  using INT = int64_t;
  using FLOAT = float;
  using STR = std::string;

  // NOLINTBEGIN(google-explicit-constructor)
  AttrValue() = default;
  AttrValue(int64_t value);
  AttrValue(double value);
  AttrValue(const AscendString& value);
  AttrValue(const Tensor& value);
  AttrValue(const std::vector<int64_t>& values);
  AttrValue(const std::vector<float>& values);
  AttrValue(const std::vector<AscendString>& values);
  AttrValue(const std::vector<std::vector<int64_t>>& values);
  AttrValue(const char* value) : AttrValue(AscendString(value)) {}
  AttrValue(const std::string& value) : AttrValue(AscendString(value.data(), value.size())) {}
  AttrValue(std::initializer_list<int64_t> values) : AttrValue(std::vector<int64_t>(values)) {}
  AttrValue(const std::vector<std::string>& values) : AttrValue(texts_of(values)) {}
  template <typename T, IfWhole<T> = 0>
  AttrValue(T value) : AttrValue(static_cast<int64_t>(value)) {}
  template <typename T, IfWhole<T> = 0>
  AttrValue(const std::vector<T>& values) : AttrValue(std::vector<int64_t>(values.begin(), values.end())) {}
  // NOLINTEND(google-explicit-constructor)

  template <typename T, typename From>
  static T CreateFrom(From&& value) {
    return value;
  }

  // Each fails if the value is of another kind.
  graphStatus GetValue(int64_t& value) const;
  graphStatus GetValue(float& value) const;
  graphStatus GetValue(AscendString& value) const;
  graphStatus GetValue(Tensor& value) const;
  graphStatus GetValue(std::vector<int64_t>& values) const;
  graphStatus GetValue(std::vector<float>& values) const;
  graphStatus GetValue(std::vector<AscendString>& values) const;
  graphStatus GetValue(std::vector<std::vector<int64_t>>& values) const;
  graphStatus GetValue(AttrValue& value) const { return value = *this, GRAPH_SUCCESS; }
  graphStatus GetValue(std::string& value) const {
    AscendString text;
    return GetValue(text) != GRAPH_SUCCESS ? GRAPH_FAILED
                                           : (value.assign(text.GetString(), text.GetLength()), GRAPH_SUCCESS);
  }
  graphStatus GetValue(std::vector<std::string>& values) const {
    std::vector<AscendString> texts;
    if (GetValue(texts) != GRAPH_SUCCESS) return GRAPH_FAILED;
    values.clear();
    for (const AscendString& text : texts) values.emplace_back(text.GetString());
    return GRAPH_SUCCESS;
  }
  template <typename T, IfWhole<T> = 0>
  graphStatus GetValue(T& value) const {
    int64_t whole = 0;
    return GetValue(whole) != GRAPH_SUCCESS ? GRAPH_FAILED : (value = static_cast<T>(whole), GRAPH_SUCCESS);
  }
  template <typename T, IfWhole<T> = 0>
  graphStatus GetValue(std::vector<T>& values) const {
    std::vector<int64_t> wholes;
    if (GetValue(wholes) != GRAPH_SUCCESS) return GRAPH_FAILED;
    values.clear();
    for (const int64_t whole : wholes) values.push_back(static_cast<T>(whole));
    return GRAPH_SUCCESS;
  }

  std::shared_ptr<const AttrValueImpl> impl;

 private:
  static std::vector<AscendString> texts_of(const std::vector<std::string>& values) {
    std::vector<AscendString> texts;
    texts.reserve(values.size());
    for (const std::string& value : values) texts.emplace_back(value.c_str());
    return texts;
  }
};

}  // namespace ge
