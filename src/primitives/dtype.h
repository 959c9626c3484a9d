#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace uncanny {

// The values are CANN's.
enum class Dtype : int8_t {
  undefined = -1,
  f32 = 0,
  f16 = 1,
  i8 = 2,
  i32 = 3,
  u8 = 4,
  i16 = 6,
  u16 = 7,
  u32 = 8,
  i64 = 9,
  u64 = 10,
  f64 = 11,
  boolean = 12,
  c64 = 16,
  c128 = 17,
  bf16 = 27,
  i4 = 29,  // the first of a byte's two is in its low half
};

// 0 for a value that is no type.
constexpr int64_t bits_of(Dtype dtype) {
  constexpr uint8_t bits[32] = {32, 16, 8,   32, 8, 0, 16, 16, 32, 64, 64, 64, 8,  0, 0,
                                0,  64, 128, 0,  0, 0, 0,  0,  0,  0,  0,  0,  16, 0, 4};
  return static_cast<uint8_t>(dtype) < 32 ? bits[static_cast<uint8_t>(dtype)] : 0;
}
constexpr int64_t bytes_of(Dtype dtype) { return bits_of(dtype) / 8; }

// As the manual writes it.
constexpr std::string_view format_as(Dtype dtype) {
  constexpr std::string_view names[32] = {
      "FLOAT",  "FLOAT16", "INT8", "INT32", "UINT8", "", "INT16",     "UINT16",     "UINT32", "INT64",
      "UINT64", "DOUBLE",  "BOOL", "",      "",      "", "COMPLEX64", "COMPLEX128", "",       "",
      "",       "",        "",     "",      "",      "", "",          "BFLOAT16",   "",       "INT4"};
  return bits_of(dtype) != 0 ? names[static_cast<uint8_t>(dtype)] : "an unsupported type";
}

class Dtypes {
 public:
  constexpr Dtypes(std::initializer_list<Dtype> members) {
    for (const Dtype member : members) bits_ |= 1U << static_cast<int>(member);
  }

  constexpr bool has(Dtype dtype) const { return bits_of(dtype) != 0 && (bits_ >> static_cast<int>(dtype) & 1) != 0; }
  constexpr Dtypes operator|(Dtypes other) const { return other.bits_ |= bits_, other; }
  constexpr Dtypes operator-(Dtypes other) const { return other.bits_ = bits_ & ~other.bits_, other; }

 private:
  uint32_t bits_ = 0;
};

inline constexpr Dtypes kFloats = {Dtype::f32, Dtype::f16, Dtype::bf16};
inline constexpr Dtypes kReals = kFloats | Dtypes{Dtype::f64};
inline constexpr Dtypes kComplex = {Dtype::c64, Dtype::c128};
inline constexpr Dtypes kIndices = {Dtype::i32, Dtype::i64};
inline constexpr Dtypes kIntegers = {Dtype::i8, Dtype::u8, Dtype::i16, Dtype::i32, Dtype::i64};
inline constexpr Dtypes kWideUnsigned = {Dtype::u16, Dtype::u32, Dtype::u64};
inline constexpr Dtypes kBool = {Dtype::boolean};
inline constexpr Dtypes kNumbers = kReals | kIntegers;
inline constexpr Dtypes kAnyDtype = kNumbers | kWideUnsigned | kComplex | kBool;

// A number from the host. Both members hold it, as nearly as each can.
struct Scalar {
  constexpr Scalar(double value = 0)  // NOLINT(google-explicit-constructor): operators write plain numbers
      : real(value),
        integer(value != value    ? 0
                : value >= 0x1p63 ? INT64_MAX
                : value < -0x1p63 ? INT64_MIN
                                  : static_cast<int64_t>(value)) {}
  static constexpr Scalar whole(int64_t value, Dtype dtype = Dtype::i64) {
    Scalar scalar(dtype == Dtype::u64 ? static_cast<double>(static_cast<uint64_t>(value)) : static_cast<double>(value));
    scalar.integer = value;
    scalar.dtype = dtype;
    return scalar;
  }

  double real;
  int64_t integer;
  Dtype dtype = Dtype::f64;
};

}  // namespace uncanny
