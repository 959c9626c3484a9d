// A tensor's element type may be a TensorTrait, which adds a position and a layout to it.
#pragma once

#include "ascendc/basic/copy.h"
#include "ascendc/basic/fill.h"
#include "ascendc/frame/global_tensor.h"
#include "ascendc/frame/layout.h"

namespace uncanny::frame {

template <typename T>
inline constexpr bool is_constant = std::is_empty_v<T>;
template <typename... Parts>
inline constexpr bool is_constant<AscendC::Std::tuple<Parts...>> = (is_constant<Parts> && ...);
template <typename Shape, typename Stride>
inline constexpr bool is_constant<AscendC::Layout<Shape, Stride>> = is_constant<Shape> && is_constant<Stride>;

template <typename T, typename Layout, bool = is_constant<Layout>>
class LayoutHolder {
 public:
  constexpr Layout GetLayout() const { return layout_; }
  constexpr void SetLayout(const Layout& layout) { layout_ = layout; }

 private:
  Layout layout_;
};

// With no layout to store, a trait has the size of its element, and so every call can take it for one.
template <typename T, typename Layout>
class LayoutHolder<T, Layout, true> {
 public:
  constexpr Layout GetLayout() const { return {}; }
  constexpr void SetLayout(const Layout& /*layout*/) {}

 private:
  [[maybe_unused]] uint8_t room_[sizeof(T)] = {};
};

// What LocalTensor and GlobalTensor gain from a trait.
template <template <typename> class Tensor, typename Trait>
class TraitedTensor : public Tensor<typename Trait::LiteType> {
  using Plain = Tensor<typename Trait::LiteType>;

 public:
  using Plain::Plain;
  using Plain::operator=;

  UNCANNY_INLINE Tensor<Trait> operator[](uint64_t offset) const {
    Tensor<Trait> rest;
    static_cast<Plain&>(rest) = Plain::operator[](offset);
    rest.SetTensorTrait(trait_);
    return rest;
  }

  UNCANNY_INLINE Trait GetTensorTrait() const { return trait_; }
  UNCANNY_INLINE void SetTensorTrait(const Trait& trait) { trait_ = trait; }
  UNCANNY_INLINE auto GetLayout() const { return trait_.GetLayout(); }

  UNCANNY_INLINE auto operand() const {
    static_assert(
        is_constant<decltype(trait_.GetLayout())>,
        "calls do not take a tensor whose layout is known only at run time; assign it to a plain tensor first");
    return Plain::operand();
  }

 private:
  Trait trait_;
};

}  // namespace uncanny::frame

namespace AscendC {

template <typename T, TPosition position = TPosition::GM, typename LayoutType = Layout<Shape<>, Stride<>>>
struct TensorTrait : uncanny::frame::LayoutHolder<T, LayoutType> {
  using LiteType = T;
  using LiteLayoutType = LayoutType;
  static constexpr TPosition tPos = position;

  // NOLINTNEXTLINE(google-explicit-constructor): as the manual has it
  constexpr TensorTrait(const LayoutType& layout = {}) { this->SetLayout(layout); }

  constexpr auto GetShape() const { return this->GetLayout().GetShape(); }
  constexpr auto GetStride() const { return this->GetLayout().GetStride(); }
};

template <typename T, TPosition position, typename LayoutType>
UNCANNY_NOT_ON_310P constexpr TensorTrait<T, position, LayoutType> MakeTensorTrait(const LayoutType& layout) {
  return {layout};
}

template <typename T>
struct is_tensorTrait : Std::false_type {};
template <typename T, TPosition position, typename LayoutType>
struct is_tensorTrait<TensorTrait<T, position, LayoutType>> : Std::true_type {};

template <typename T>
inline constexpr bool is_tensorTrait_v = is_tensorTrait<T>::value;

template <typename T, TPosition position, typename LayoutType>
class LocalTensor<TensorTrait<T, position, LayoutType>>
    : public uncanny::frame::TraitedTensor<LocalTensor, TensorTrait<T, position, LayoutType>> {
  using Base = uncanny::frame::TraitedTensor<AscendC::LocalTensor, TensorTrait<T, position, LayoutType>>;

 public:
  using Base::Base;
  using Base::operator=;

  LocalTensor() = default;
  // The layout gives the size.
  UNCANNY_INLINE explicit LocalTensor(uint32_t address, const LayoutType& layout = {})
      : Base(position, address, static_cast<uint32_t>(layout.GetSize())) {
    this->SetTensorTrait(layout);
  }
};

template <typename T, TPosition position, typename LayoutType>
class GlobalTensor<TensorTrait<T, position, LayoutType>>
    : public uncanny::frame::TraitedTensor<GlobalTensor, TensorTrait<T, position, LayoutType>> {};

// A copy may have a trait on one side only, and a fill has a plain value.
#define UNCANNY_MIXED_COPY(Dst, Src, Amount)                                                                           \
  template <typename T, TPosition position, typename L>                                                                \
  UNCANNY_INLINE void DataCopy(const Dst<TensorTrait<T, position, L>>& dst, const Src<T>& src, const Amount& amount) { \
    DataCopy(static_cast<const Dst<T>&>(dst), src, amount);                                                            \
  }                                                                                                                    \
  template <typename T, TPosition position, typename L>                                                                \
  UNCANNY_INLINE void DataCopy(const Dst<T>& dst, const Src<TensorTrait<T, position, L>>& src, const Amount& amount) { \
    DataCopy(dst, static_cast<const Src<T>&>(src), amount);                                                            \
  }

UNCANNY_MIXED_COPY(LocalTensor, GlobalTensor, uint32_t)
UNCANNY_MIXED_COPY(LocalTensor, GlobalTensor, DataCopyParams)
UNCANNY_MIXED_COPY(GlobalTensor, LocalTensor, uint32_t)
UNCANNY_MIXED_COPY(GlobalTensor, LocalTensor, DataCopyParams)
#undef UNCANNY_MIXED_COPY

template <typename T, TPosition position, typename L, typename... Lanes>
UNCANNY_INLINE void Duplicate(const LocalTensor<TensorTrait<T, position, L>>& dst, const T& value,
                              const Lanes&... lanes) {
  Duplicate(static_cast<const LocalTensor<T>&>(dst), value, lanes...);
}

}  // namespace AscendC

template <typename T, AscendC::TPosition position, typename Layout>
struct uncanny::frame::Element<AscendC::TensorTrait<T, position, Layout>> {
  using Type = T;
};

template <typename T, AscendC::TPosition position, typename Layout>
inline constexpr uncanny::isa::Type uncanny::isa::type_of<AscendC::TensorTrait<T, position, Layout>> = type_of<T>;
