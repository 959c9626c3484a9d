// A few inputs' weights at a time are transposed in the first cache, and the rows that this gives go to their places.
#include "backends/cpu/image/weights.h"

#include "backends/cpu/parts.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/weights.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/exact-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE {
namespace {

using enum WeightLayout::Axis;

constexpr int64_t kStagedBytes = 20 << 10;

template <class D, class Body>
HWY_INLINE void along_row(D d, size_t count, const Body& body) {
  size_t i = 0;
  HWY_UNROLL(1)
  for (; i + hn::MaxLanes(d) <= count; i += hn::MaxLanes(d)) body(WholeVector{i, false});
  if (i < count) body(PartVector{i, count - i});
}

// Where the rows of one input go: each tap's has `count` elements, `step` apart.
struct Rows {
  std::span<const int64_t> taps;
  int64_t count, step;
};

template <typename T>
HWY_INLINE void place(const T* staged, T* packed, Rows rows) {
  const hn::ScalableTag<T> d;
  for (const int64_t tap : rows.taps) {
    if (rows.step == 1) {
      along_row(d, rows.count, [&](auto at) UNCANNY_VECTOR_BODY {
        at.store(at.load(d, reinterpret_cast<const uint8_t*>(staged)), reinterpret_cast<uint8_t*>(packed + tap));
      });
    } else {
      for (int64_t i = 0; i < rows.count; ++i) packed[tap + i * rows.step] = staged[i];
    }
    staged += rows.count;
  }
}

// The dot products of BFLOAT16 take two inputs side by side.
HWY_INLINE void place_pair(const uint16_t* staged, uint16_t* packed, Rows rows) {
  const hn::ScalableTag<uint32_t> pairs;
  const hn::Rebind<uint16_t, decltype(pairs)> d;
  const int64_t next = std::ssize(rows.taps) * rows.count;
  for (const int64_t tap : rows.taps) {
    along_row(d, rows.count, [&](auto at) UNCANNY_VECTOR_BODY {
      const auto first = hn::PromoteTo(pairs, at.load(d, reinterpret_cast<const uint8_t*>(staged)));
      const auto second = hn::PromoteTo(pairs, at.load(d, reinterpret_cast<const uint8_t*>(staged + next)));
      at.store(hn::Or(first, hn::ShiftLeft<16>(second)), reinterpret_cast<uint8_t*>(packed + tap));
    });
    staged += rows.count;
  }
}

template <typename T>
void pack_as(const Tensor& weights, const WeightLayout& layout, Dtype dtype, T* packed) {
  const Dims& shape = weights.shape;
  const int64_t tap_count = shape[kDepth] * shape[kHeight] * shape[kWidth];
  const Scratch tap_memory(tap_count * sizeof(int64_t));
  int64_t* tap = tap_memory.as<int64_t>();
  const int64_t strides[] = {layout.offset_of(kDepth, 1), layout.offset_of(kHeight, 1), layout.offset_of(kWidth, 1)};
  for (int64_t z = 0; z < shape[kDepth]; ++z) {
    for (int64_t y = 0; y < shape[kHeight]; ++y) {
      for (int64_t x = 0; x < shape[kWidth]; ++x) *tap++ = z * strides[0] + y * strides[1] + x * strides[2];
    }
  }
  if (layout.flips()) std::reverse(tap_memory.as<int64_t>(), tap);

  // Rows go along the outputs, or along the groups if each has one output.
  const int along = shape[kOutputs] == 1 ? kGroups : kOutputs, across = kGroups + kOutputs - along;
  const int64_t step = layout.offset_of(along, 1), block = layout.evenly_spaced(along, shape[along]);
  const int64_t input_bytes = tap_count * block * sizeof(T);
  const int64_t most_inputs =
      std::min<int64_t>(shape[kInputs], std::bit_floor<uint64_t>(std::max<int64_t>(kStagedBytes / input_bytes, 2)));
  const bool pairs_inputs = sizeof(T) == 2 && step == 2 && layout.offset_of(kInputs, 1) == 1;
  const Scratch staged(most_inputs * input_bytes);
  const Tensor turned = weights.permuted({across, kInputs, kDepth, kHeight, kWidth, along});

  for (int64_t outer = 0; outer < shape[across]; ++outer) {
    for (int64_t first = 0; first < shape[along]; first += block) {
      const Rows rows = {{tap_memory.as<int64_t>(), tap}, std::min(block, shape[along] - first), step};
      const Tensor source = turned.sliced(0, outer, 1).sliced(5, first, rows.count);
      T* origin = packed + layout.offset_of(across, outer) + layout.offset_of(along, first);
      for (int64_t input = 0; input < shape[kInputs]; input += most_inputs) {
        const int64_t inputs = std::min(most_inputs, shape[kInputs] - input);
        copy(source.sliced(1, input, inputs), dense(source.shape.with(1, inputs), dtype, staged.as<T>()));
        for (int64_t i = 0; i < inputs; ++i) {
          const T* from = staged.as<T>() + i * tap_count * rows.count;
          T* to = origin + layout.offset_of(kInputs, input + i);
          if constexpr (sizeof(T) == 2) {
            if (pairs_inputs && i + 1 < inputs) {
              place_pair(from, to, rows);
              ++i;
              continue;
            }
          }
          place(from, to, rows);
        }
      }
    }
  }
}

void pack(const Tensor& weights, const WeightLayout& layout, Dtype dtype, uint8_t* packed) {
  if (layout.has_padding()) std::memset(packed, 0, layout.bytes());
  if (dtype == Dtype::bf16) return pack_as(weights, layout, dtype, reinterpret_cast<uint16_t*>(packed));
  pack_as(weights, layout, dtype, reinterpret_cast<uint32_t*>(packed));
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT(pack);

// The C++ interface would allocate for each.
template <typename T>
T query(const dnnl::memory::desc& description, dnnl_query_t what) {
  T answer{};
  dnnl::error::wrap_c_api(dnnl_memory_desc_query(description.get(), what, static_cast<void*>(&answer)),
                          "oneDNN's weights are not in blocks");
  return answer;
}

}  // namespace

WeightLayout::WeightLayout(const dnnl::memory::desc& description, int dimensions, bool flips)
    : bytes_(static_cast<int64_t>(description.get_size())), flips_(flips) {
  const auto list = [&](dnnl_query_t what) { return query<const int64_t*>(description, what); };
  const int rank = description.get_ndims();
  const auto axis_of = [&](int64_t place) { return place + (place >= rank - dimensions ? 6 : 3 + dimensions) - rank; };
  const int64_t *strides = list(dnnl_query_strides), *lengths = list(dnnl_query_dims),
                *padded = list(dnnl_query_padded_dims);
  for (int place = 0; place < rank; ++place) strides_[axis_of(place)] = strides[place];
  has_padding_ = !std::equal(lengths, lengths + rank, padded);
  const int64_t *block_lengths = list(dnnl_query_inner_blks), *block_places = list(dnnl_query_inner_idxs);
  int64_t stride = 1;
  for (int i = query<int>(description, dnnl_query_inner_nblks_s32) - 1; i >= 0; stride *= block_lengths[i--]) {
    blocks_[block_count_++] = {axis_of(block_places[i]), block_lengths[i], stride};
  }
}

int64_t WeightLayout::offset_of(int axis, int64_t index) const {
  int64_t offset = 0;
  for (const Block& block : std::span(blocks_).first(block_count_)) {
    if (block.axis != axis) continue;
    offset += index % block.length * block.stride;
    index /= block.length;
  }
  return offset + index * strides_[axis];
}

int64_t WeightLayout::evenly_spaced(int axis, int64_t length) const {
  const auto blocks = std::span(blocks_).first(block_count_);
  const auto innermost = std::ranges::find(blocks, axis, &Block::axis);
  return innermost == blocks.end() ? length : std::min(innermost->length, length);
}

void pack_weights(const Tensor& weights, const WeightLayout& layout, Dtype dtype, uint8_t* packed) {
  HWY_DYNAMIC_DISPATCH(pack)(weights, layout, dtype, packed);
}

}  // namespace uncanny::cpu
#endif
