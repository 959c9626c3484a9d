#include <gtest/gtest.h>

#include "ascendc/trial.h"

namespace Std = AscendC::Std;

namespace {

template <size_t... indices>
constexpr size_t sum_of(Std::index_sequence<indices...>) {
  return (indices + ... + 0);
}

template <int32_t n>
typename AscendC::IsEqual<n, 0>::Type choose(int& chosen) {
  chosen = 10;
}

template <int32_t n>
typename AscendC::IsEqual<n, 1>::Type choose(int& chosen) {
  chosen = 11;
}

struct Base {};
struct Derived : Base {};

}  // namespace

TEST(Utility, TraitsAnswerAtCompileTime) {
  static_assert(sum_of(Std::make_index_sequence<5>()) == 10);
  static_assert(Std::is_same_v<Std::MakeIntegerSequence<int, 2>, Std::IntegerSequence<int, 0, 1>>);
  static_assert(Std::Int<42>() == 42 && Std::is_same_v<Std::Int<1>::value_type, size_t>);
  static_assert(Std::is_base_of<Base, Derived>::value && !Std::is_convertible<Base, Derived>::value);
  static_assert(Std::IsSame<Std::conditional<false, int, half>::type, half>::value);
  static_assert(
      AscendC::IsSameType<AscendC::Conditional<true, int, half>::type, Std::enable_if<true, int>::type>::value);
  static_assert(Std::min(2, 3) == 2 && Std::max(2U, 3U) == 3);
  int chosen = 0;
  choose<1>(chosen);
  EXPECT_EQ(chosen, 11);
  choose<0>(chosen);
  EXPECT_EQ(chosen, 10);
}

TEST(Utility, TuplesHoldAndConvertElements) {
  constexpr auto nested = Std::make_tuple(1, Std::make_tuple(Std::Int<2>(), 3.5F));
  static_assert(Std::get<1>(Std::get<1>(nested)) == 3.5F && Std::tuple_size_v<decltype(nested)> == 2);
  static_assert(Std::is_tuple_v<decltype(nested)> && !Std::is_tuple_v<int> && Std::tuple_size_v<Std::tuple<>> == 0);
  static_assert(Std::is_same_v<Std::tuple_element<1, Std::tuple<int, half>>::type, half>);

  Std::tuple<uint32_t, float, AscendC::LocalTensor<half>> values;
  EXPECT_EQ(Std::get<0>(values), 0);
  values = Std::make_tuple(7, 2, model::local<half>(64));
  Std::get<1>(values) += 0.5F;
  const auto [count, scale, tensor] = values;
  EXPECT_EQ(count, 7);
  EXPECT_EQ(scale, 2.5F);
  EXPECT_EQ(tensor.address_.bufferAddr, 64);

  int first = 0;
  float second = 0;
  Std::tie(first, second) = Std::make_tuple(4, 5.0F);
  EXPECT_EQ(first + second, 9);
}
