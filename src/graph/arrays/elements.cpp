// Constants, and elementwise functions.
#include "graph/arrays/arrays.h"

namespace uncanny::graph {
namespace {

bool is_one_of(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, type) != 0;
}

// On the bits of UINT64 values, held as INT64.
Value unsigned_binary(const char* type, const Value& a, const Value& b) {
  const Value sign = like(a, Scalar::whole(INT64_MIN));
  const auto flipped = [&](const Value& x) { return call("BitwiseXor", {x, sign}); };
  const auto halved = [&](const Value& x) {
    return call("BitwiseAnd", {call("RightShift", {x, like(x, 1)}), like(x, Scalar::whole(INT64_MAX))});
  };
  const auto reaches = [&](const Value& x) { return cast(flipped(x) >= flipped(b), Dtype::i64); };
  if (is_one_of(type, {"Less", "LessEqual", "Greater", "GreaterEqual"})) return call(type, {flipped(a), flipped(b)});
  if (is_one_of(type, {"Maximum", "Minimum"})) return flipped(call(type, {flipped(a), flipped(b)}));
  if (is_one_of(type, {"RightShift"})) return where(equal(b, 0), a, call(type, {halved(a), b - 1}));
  if (!is_one_of(type, {"Div", "Mod", "FloorMod"})) return call(type, {a, b});
  const Value near = where(b < 0, like(a, 0), halved(a) / b * 2), quotient = near + reaches(a - near * b);
  return is_one_of(type, {"Div"}) ? quotient : a - quotient * b;
}

}  // namespace

Value number(const Scalar& value, Dtype dtype) { return Value(Array::of({{}, dtype}, {&value, 1})); }

Value integers(const List& values, Dtype dtype) {
  std::vector<Scalar> elements;
  for (const int64_t value : values) elements.push_back(Scalar::whole(value));
  return Value(Array::of({{std::ssize(values)}, dtype}, elements));
}

Value reals(const std::vector<double>& values, Dtype dtype) {
  return Value(Array::of({{std::ssize(values)}, dtype}, std::vector<Scalar>(values.begin(), values.end())));
}

Value full(const Dims& shape, const Scalar& value, Dtype dtype) { return broadcast(number(value, dtype), shape); }

Value ramp(int64_t count, const Scalar& start, const Scalar& step, Dtype dtype) {
  const Dtype exact = kReals.has(dtype) ? Dtype::f64 : Dtype::i64;
  return emit("uncanny::Ramp", {number(start, exact), number(step, exact)},
              {{"count", count}, {"dtype", fmt::underlying(dtype)}});
}

Value range(const Scalar& start, const Scalar& limit, const Scalar& step, Dtype dtype) {
  const long double steps = kReals.has(dtype)
                                ? (limit.real - start.real) / step.real
                                : (static_cast<long double>(limit.integer) - start.integer) / step.integer;
  require(step.real != 0 && std::abs(steps) < 0x1p62, "there is no range from {} to {} by {}", start.real, limit.real,
          step.real);
  return ramp(std::max<int64_t>(static_cast<int64_t>(std::ceil(steps)), 0), start, step, dtype);
}

Value binary(const char* type, const Value& a, const Value& b) {
  if (!kWideUnsigned.has(a.dtype()) || a.dtype() != b.dtype()) return call(type, {a, b});
  const bool is_whole = a.dtype() == Dtype::u64;
  Value result = is_whole ? unsigned_binary(type, bits_as(a, Dtype::i64), bits_as(b, Dtype::i64))
                          : call(type, {cast(a, Dtype::i64), cast(b, Dtype::i64)});
  if (result.dtype() == Dtype::boolean) return result;
  return is_whole ? bits_as(result, Dtype::u64) : cast(result, a.dtype());
}

Value clip(const Value& x, double low, double high) { return call("ClipByValue", {x, like(x, low), like(x, high)}); }

Value cast(const Value& x, Dtype dtype) {
  return !x || x.dtype() == dtype ? x : emit("Cast", {x}, {{"dst_type", fmt::underlying(dtype)}});
}

Value widened(const Value& x) { return x && kFloats.has(x.dtype()) ? cast(x, Dtype::f32) : x; }

Value bits_as(const Value& x, Dtype dtype) {
  require(bits_of(x.dtype()) == bits_of(dtype), "{} and {} differ in size", x.dtype(), dtype);
  return emit("Bitcast", {x}, {{"type", fmt::underlying(dtype)}});
}

Value fold(const char* type, const Values& values) {
  require(!values.empty(), "it has no inputs");
  Value total = values[0];
  for (const Value& value : std::span(values).subspan(1)) total = binary(type, total, value);
  return total;
}

}  // namespace uncanny::graph
