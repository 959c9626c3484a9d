// Pixels of UINT8, which are computed as floats.
#if defined(UNCANNY_IMAGE_BYTES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_IMAGE_BYTES_INL
#undef UNCANNY_IMAGE_BYTES_INL
#else
#define UNCANNY_IMAGE_BYTES_INL
#endif

#include <hwy/highway.h>

#include "primitives/tensor.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::bytes {

namespace hn = hwy::HWY_NAMESPACE;
inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr hn::RebindToSigned<decltype(kFloats)> kWords;
inline constexpr hn::Rebind<uint8_t, decltype(kFloats)> kFewBytes;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);
using Floats = hn::Vec<decltype(kFloats)>;

inline uint8_t* row_of(const Tensor& images, int64_t image, int64_t row) {
  return images.data + image * images.strides[0] + row * images.strides[1];
}

// `count` is how many bytes may be touched.
HWY_INLINE Floats widened(const uint8_t* from, int64_t count = kLanes) {
  return hn::ConvertTo(
      kFloats, hn::PromoteTo(kWords, count >= kLanes ? hn::LoadU(kFewBytes, from) : hn::LoadN(kFewBytes, from, count)));
}

HWY_INLINE auto truncated(Floats values) { return hn::DemoteTo(kFewBytes, hn::ConvertInRangeTo(kWords, values)); }
HWY_INLINE auto rounded(Floats values) { return truncated(hn::Add(values, hn::Set(kFloats, 0.5F))); }

HWY_INLINE void store_rounded(Floats values, uint8_t* to, int64_t count) {
  count >= kLanes ? hn::StoreU(rounded(values), kFewBytes, to) : hn::StoreN(rounded(values), kFewBytes, to, count);
}

HWY_INLINE Floats between(Floats a, Floats b, Floats share) { return hn::MulAdd(hn::Sub(b, a), share, a); }

}  // namespace uncanny::cpu::HWY_NAMESPACE::bytes
HWY_AFTER_NAMESPACE();

#endif
