#pragma once

#include <cstring>
#include <vector>

#include "graph/types.h"

namespace ge {

// Text that can pass between libraries that were built with different std::strings.
class AscendString {
 public:
  AscendString() = default;
  AscendString(const char* text)  // NOLINT(google-explicit-constructor)
      : AscendString(text, text != nullptr ? std::strlen(text) : 0) {}
  AscendString(const char* text, size_t length) : text_(text, text + length) { text_.push_back('\0'); }

  const char* GetString() const { return text_.empty() ? "" : text_.data(); }
  size_t GetLength() const { return text_.empty() ? 0 : text_.size() - 1; }

  bool operator==(const AscendString& other) const { return compare(other) == 0; }
  bool operator!=(const AscendString& other) const { return compare(other) != 0; }
  bool operator<(const AscendString& other) const { return compare(other) < 0; }
  bool operator>(const AscendString& other) const { return compare(other) > 0; }
  bool operator<=(const AscendString& other) const { return compare(other) <= 0; }
  bool operator>=(const AscendString& other) const { return compare(other) >= 0; }

 private:
  int compare(const AscendString& other) const { return std::strcmp(GetString(), other.GetString()); }

  std::vector<char> text_;
};

}  // namespace ge
