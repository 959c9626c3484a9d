// A layout maps coordinates to an index. Its shape and strides are tuples, which may nest, of numbers or Std::Int.
#pragma once

#include "ascendc/std/tuple.h"

namespace uncanny::frame {

template <typename Values>
constexpr const auto& part_at(const Values& values, std::index_sequence<> /*path*/) {
  return values;
}

template <size_t first, size_t... rest, typename Values>
constexpr const auto& part_at(const Values& values, std::index_sequence<first, rest...> /*path*/) {
  return part_at(AscendC::Std::get<first>(values), std::index_sequence<rest...>());
}

template <size_t from = 0, typename Shape>
constexpr auto product_of(const Shape& shape) {
  if constexpr (!AscendC::Std::is_tuple_v<Shape>) {
    return +shape;
  } else if constexpr (from == AscendC::Std::tuple_size_v<Shape>) {
    return 1;
  } else {
    return product_of(AscendC::Std::get<from>(shape)) * product_of<from + 1>(shape);
  }
}

// A single number that stands for several coordinates runs through the first of them fastest.
template <size_t from = 0, typename Coord, typename Shape, typename Stride>
constexpr int64_t index_of(const Coord& coord, const Shape& shape, const Stride& stride) {
  using AscendC::Std::get;
  if constexpr (!AscendC::Std::is_tuple_v<Shape>) {
    return static_cast<int64_t>(coord) * static_cast<int64_t>(stride);
  } else if constexpr (from == AscendC::Std::tuple_size_v<Shape>) {
    return 0;
  } else if constexpr (AscendC::Std::is_tuple_v<Coord>) {
    return index_of(get<from>(coord), get<from>(shape), get<from>(stride)) + index_of<from + 1>(coord, shape, stride);
  } else if constexpr (from + 1 == AscendC::Std::tuple_size_v<Shape>) {
    return index_of(coord, get<from>(shape), get<from>(stride));
  } else {
    const auto number = static_cast<int64_t>(coord);
    const auto size = static_cast<int64_t>(product_of(get<from>(shape)));
    return index_of(number % size, get<from>(shape), get<from>(stride)) +
           index_of<from + 1>(number / size, shape, stride);
  }
}

}  // namespace uncanny::frame

namespace AscendC {

#define UNCANNY_TUPLE(Name)                                    \
  template <typename... Parts>                                 \
  using Name = Std::tuple<Parts...>;                           \
  template <typename... Parts>                                 \
  constexpr Name<Parts...> Make##Name(const Parts&... parts) { \
    return {parts...};                                         \
  }

UNCANNY_TUPLE(Shape)
UNCANNY_TUPLE(Stride)
UNCANNY_TUPLE(Coord)
#undef UNCANNY_TUPLE

template <typename ShapeType, typename StrideType>
class Layout {
  static_assert(Std::is_tuple_v<ShapeType> && Std::is_tuple_v<StrideType>, "a shape and a stride are tuples");

 public:
  // NOLINTNEXTLINE(google-explicit-constructor): as the manual has it
  constexpr Layout(const ShapeType& shape = {}, const StrideType& stride = {}) : shape_(shape), stride_(stride) {}

  constexpr const Layout& layout() const { return *this; }
  constexpr auto GetSize() const { return uncanny::frame::product_of(shape_); }

  template <size_t... path>
  constexpr const auto& GetShape() const {
    return uncanny::frame::part_at(shape_, std::index_sequence<path...>());
  }
  template <size_t... path>
  constexpr const auto& GetStride() const {
    return uncanny::frame::part_at(stride_, std::index_sequence<path...>());
  }

  template <typename CoordType>
  constexpr int64_t operator()(const CoordType& coord) const {
    return uncanny::frame::index_of(coord, shape_, stride_);
  }

 private:
  ShapeType shape_;
  StrideType stride_;
};

template <typename ShapeType, typename StrideType>
constexpr Layout<ShapeType, StrideType> MakeLayout(const ShapeType& shape, const StrideType& stride) {
  return {shape, stride};
}

template <typename CoordType, typename ShapeType, typename StrideType>
constexpr int64_t Crd2Idx(const CoordType& coord, const ShapeType& shape, const StrideType& stride) {
  return uncanny::frame::index_of(coord, shape, stride);
}

template <typename CoordType, typename ShapeType, typename StrideType>
constexpr int64_t Crd2Idx(const CoordType& coord, const Layout<ShapeType, StrideType>& layout) {
  return layout(coord);
}

template <typename T>
struct is_layout : Std::false_type {};
template <typename ShapeType, typename StrideType>
struct is_layout<Layout<ShapeType, StrideType>> : Std::true_type {};
template <typename T>
struct is_layout<const T> : is_layout<T> {};

template <typename T>
inline constexpr bool is_layout_v = is_layout<T>::value;

}  // namespace AscendC
