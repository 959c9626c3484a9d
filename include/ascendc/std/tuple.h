// The utility API's tuple. The C++ library's header would slow the compilation of every kernel.
#pragma once

#include "ascendc/std/traits.h"

namespace AscendC::Std {

template <typename... Types>
class tuple {};

template <typename First, typename... Rest>
class tuple<First, Rest...> : public tuple<Rest...> {
 public:
  constexpr tuple() : first() {}

  // NOLINTNEXTLINE(google-explicit-constructor): stands for a list in braces
  constexpr tuple(const First& value, const Rest&... rest) : tuple<Rest...>(rest...), first(value) {}

  // By elements, so that a tuple of references assigns through them.
  template <typename Other, typename... Others>
  constexpr tuple& operator=(const tuple<Other, Others...>& other) {
    static_assert(sizeof...(Others) == sizeof...(Rest), "the tuples must have the same size");
    first = other.first;
    static_cast<tuple<Rest...>&>(*this) = static_cast<const tuple<Others...>&>(other);
    return *this;
  }

  First first;
};

}  // namespace AscendC::Std

// NOLINTBEGIN(bugprone-std-namespace-modification): structured bindings look for these two in std
template <typename... Types>
struct std::tuple_size<AscendC::Std::tuple<Types...>> : std::integral_constant<size_t, sizeof...(Types)> {};

template <size_t index, typename First, typename... Rest>
struct std::tuple_element<index, AscendC::Std::tuple<First, Rest...>>
    : std::tuple_element<index - 1, AscendC::Std::tuple<Rest...>> {};

template <typename First, typename... Rest>
struct std::tuple_element<0, AscendC::Std::tuple<First, Rest...>> {
  using type = First;
};
// NOLINTEND(bugprone-std-namespace-modification)

namespace AscendC::Std {

using std::tuple_element;
using std::tuple_size;

template <typename T>
inline constexpr size_t tuple_size_v = tuple_size<T>::value;

template <typename T>
struct is_tuple : false_type {};
template <typename... Types>
struct is_tuple<tuple<Types...>> : true_type {};
template <typename T>
struct is_tuple<const T> : is_tuple<T> {};

template <typename T>
inline constexpr bool is_tuple_v = is_tuple<T>::value;

template <size_t index, typename First, typename... Rest>
constexpr std::tuple_element_t<index, tuple<First, Rest...>>& get(tuple<First, Rest...>& values) {
  if constexpr (index == 0) {
    return values.first;
  } else {
    return get<index - 1>(static_cast<tuple<Rest...>&>(values));
  }
}

template <size_t index, typename... Types>
constexpr const std::tuple_element_t<index, tuple<Types...>>& get(const tuple<Types...>& values) {
  return get<index>(const_cast<tuple<Types...>&>(values));
}

template <size_t index, typename... Types>
constexpr std::tuple_element_t<index, tuple<Types...>>&& get(tuple<Types...>&& values) {
  return static_cast<std::tuple_element_t<index, tuple<Types...>>&&>(get<index>(values));
}

template <typename... Types>
constexpr tuple<decay_t<Types>...> make_tuple(Types&&... values) {
  return tuple<decay_t<Types>...>(values...);
}

template <typename... Types>
constexpr tuple<Types&...> tie(Types&... values) {
  return tuple<Types&...>(values...);
}

}  // namespace AscendC::Std
