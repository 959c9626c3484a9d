// Each of Map's formulas is written once in this folder, over any lane type:
//
//   UNCANNY_FORMULA(multiply, (auto a, auto b), .types = numbers, .tensors = 2) { return hn::Mul(a, b); }
//
// A back end includes this file and then the formulas, inside a namespace that has their vocabulary: Highway's lane
// operations as `hn`, `like`, and the functions of src/simd. UNCANNY_LANE_FUNCTION begins the declaration of a function
// of lanes. It then calls `compute(Exactly<formula>(), operands...)` and `traits_of(Exactly<formula>())`.
// Operators such as + are for reals only, since on the GPU they do not wrap.

using prim::Formula;
inline constexpr ComputeTypes reals = ComputeTypes::reals, integers = ComputeTypes::integers,
                              numbers = ComputeTypes::numbers;

template <class V>
constexpr bool are_integers = std::is_integral_v<hn::TFromV<V>>;

template <Formula>
struct Exactly {};

// For results that are rounded to 16 bits. A formula that has no rough form is computed exactly.
template <Formula formula>
struct Roughly : Exactly<formula> {};

#ifndef UNCANNY_FORMULA
#define UNCANNY_OPERANDS(...) __VA_ARGS__
// The rest of the arguments set its traits.
#define UNCANNY_FORMULA(name, operands, ...)                                          \
  constexpr FormulaTraits traits_of(Exactly<Formula::name>) { return {__VA_ARGS__}; } \
  UNCANNY_LANE_FUNCTION auto compute(Exactly<Formula::name>, UNCANNY_OPERANDS operands)
#define UNCANNY_ROUGH_FORM(name, operands) \
  UNCANNY_LANE_FUNCTION auto compute(Roughly<Formula::name>, UNCANNY_OPERANDS operands)
#endif
