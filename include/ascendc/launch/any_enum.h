#pragma once

namespace uncanny::isa {

// Stands for an enum parameter in a generated launcher header, which cannot name the user's types.
// It is passed exactly as the integer would be.
template <typename Integer>
struct AnyEnum {
  template <typename Enum>
  AnyEnum(Enum enumerator) : value(static_cast<Integer>(enumerator)) {}  // NOLINT(google-explicit-constructor)
  Integer value;
};

}  // namespace uncanny::isa
