// The utility API's type traits and compile-time numbers, beyond those of basic/scalar.h.
#pragma once

#include <type_traits>
#include <utility>

#include "ascendc/basic/scalar.h"

namespace AscendC {

// Has a Type only if the numbers are equal, and so chooses among overloads.
template <int32_t a, int32_t b>
struct IsEqual {};

template <int32_t a>
struct IsEqual<a, a> {
  using Type = void;
};

namespace Std {

using std::add_const;
using std::add_const_t;
using std::add_lvalue_reference;
using std::add_pointer;
using std::add_rvalue_reference;
using std::decay;
using std::decay_t;
using std::declval;
using std::forward;
using std::index_sequence;
using std::integer_sequence;
using std::is_array;
using std::is_const;
using std::is_pointer;
using std::is_reference;
using std::is_void;
using std::make_index_sequence;
using std::make_integer_sequence;
using std::move;
using std::remove_const;
using std::remove_const_t;
using std::remove_cv;
using std::remove_pointer;
using std::remove_reference;
using std::remove_volatile;

template <size_t value>
using Int = integral_constant<size_t, value>;

template <typename T, T... values>
using IntegerSequence = integer_sequence<T, values...>;

template <typename T, T count>
using MakeIntegerSequence = make_integer_sequence<T, count>;

}  // namespace Std
}  // namespace AscendC
