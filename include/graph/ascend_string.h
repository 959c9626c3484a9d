#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "graph/types.h"

// Programs that were built against CANN's headers hold these classes too. So each is one shared pointer, as there, and
// what they call is in the library.
#define UNCANNY_GE_API __attribute__((visibility("default")))

namespace ge {

class AscendStringImpl;

// Text that can pass between libraries that were built with different std::strings.
class UNCANNY_GE_API AscendString {
 public:
  AscendString() = default;
  AscendString(const char* text);  // NOLINT(google-explicit-constructor)
  AscendString(const char* text, size_t length);

  const char* GetString() const;
  size_t GetLength() const;
  size_t Find(const AscendString& part) const;
  size_t Hash() const;

  bool operator==(const AscendString& other) const;
  bool operator<(const AscendString& other) const;
  bool operator!=(const AscendString& other) const { return !(*this == other); }
  bool operator>(const AscendString& other) const { return other < *this; }
  bool operator<=(const AscendString& other) const { return !(other < *this); }
  bool operator>=(const AscendString& other) const { return !(*this < other); }

 private:
  std::shared_ptr<AscendStringImpl> text_;
};

namespace detail {

// A parameter that takes any kind of string.
struct Name {
  // NOLINTBEGIN(google-explicit-constructor)
  Name(const char* given) : text(given != nullptr ? given : "") {}
  Name(const std::string& given) : text(given.c_str()) {}
  Name(const AscendString& given) : text(given.GetString()) {}
  // NOLINTEND(google-explicit-constructor)

  const char* text;
};

}  // namespace detail
}  // namespace ge

namespace std {
template <>
struct hash<ge::AscendString> {
  size_t operator()(const ge::AscendString& text) const { return text.Hash(); }
};
}  // namespace std
