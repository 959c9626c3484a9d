#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/cache.cpp"
#include "backends/cpu/attention/cache.h"

#include <hwy/foreach_target.h>

#include <cstring>

#include "backends/cpu/float_rows-inl.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/planes.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE::float_rows;

void join_strips(Rows from, int64_t strips, int64_t strip_step, int64_t count, Rows to) {
  constexpr int64_t kBytes = prim::CachedAttention::kStripBytes;
  for (int64_t strip = 0; strip < strips; ++strip, from.first += strip_step, to.first += kBytes) {
    HWY_UNROLL(4)
    for (int64_t row = 0; row < count; ++row) std::memcpy(to[row], from[row], kBytes);
  }
}

// Writes whole vectors.
void widen_nibbles(Rows from, int64_t bytes, int64_t count, Rows to) {
  const hn::ScalableTag<int16_t> d;
  const hn::Rebind<uint8_t, decltype(d)> packed;
  constexpr int64_t kStep = hn::MaxLanes(d);
  const auto put = [&](auto loaded, uint8_t* place) UNCANNY_IN_LOOP {
    const auto both = hn::PromoteTo(d, loaded);
    const auto nibbles =
        hn::BitCast(hn::ScalableTag<int8_t>(), hn::And(hn::Or(both, hn::ShiftLeft<4>(both)), hn::Set(d, 0x0f0f)));
    const auto sign = hn::Set(hn::ScalableTag<int8_t>(), 8);
    hn::StoreU(hn::Sub(hn::Xor(nibbles, sign), sign), hn::ScalableTag<int8_t>(), reinterpret_cast<int8_t*>(place));
  };
  for (int64_t row = 0; row < count; ++row) {
    int64_t i = 0;
    HWY_UNROLL(1)
    for (; i + kStep <= bytes; i += kStep) put(hn::LoadU(packed, from[row] + i), to[row] + 2 * i);
    if (i < bytes) put(hn::LoadN(packed, from[row] + i, bytes - i), to[row] + 2 * i);
  }
}

// Writes whole vectors. `by_key` is null unless each key has its own factors.
void dequantize(Rows from, const Store& store, int64_t head, const KeyFactors* by_key, int64_t count, Dtype dtype,
                Rows to) {
  auto* scales = reinterpret_cast<uint8_t*>(const_cast<float*>(store.channel_scales(head)));
  auto* offsets = reinterpret_cast<uint8_t*>(const_cast<float*>(store.channel_offsets(head)));
  with_float(dtype, [&]<typename T>(T) HWY_ATTR {
    for_vectors(store.width, [&](auto at) UNCANNY_IN_LOOP {
      Vector scale = scales != nullptr ? Row<float>(scales).get(at) : all(1);
      Vector offset = offsets != nullptr ? Row<float>(offsets).get(at) : all(0);
      HWY_UNROLL(1)
      for (int64_t row = 0; row < count; ++row) {
        if (by_key != nullptr) scale = all(by_key->scales[row]), offset = all(by_key->offsets[row]);
        Row<T>(to[row]).put(Whole{at.index}, hn::Mul(hn::Add(Row<int8_t>(from[row]).get(at), offset), scale));
      }
    });
  });
}

}  // namespace
}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::attention {
namespace {

HWY_EXPORT(join_strips);
HWY_EXPORT(widen_nibbles);
HWY_EXPORT(dequantize);

using Cached = prim::CachedAttention;

const Tensor* if_given(const Tensor& tensor) { return tensor ? &tensor : nullptr; }

// With room for whole vectors. An odd number of cache lines spreads the rows over the cache's sets.
int64_t pitch_for(int64_t width, Dtype dtype) { return (divided_up(width * bytes_of(dtype), 64) | 1) * 64; }

}  // namespace

Store::Store(const Tensor& tensor, const Tensor* scales, const Tensor* offsets, Scaling scaling)
    : data(tensor.data), dtype(tensor.dtype), scales(scales), offsets(offsets), scaling(scaling) {
  if (!tensor) return;
  const auto in_bytes = [&](int64_t elements) { return elements * bits_of(dtype) / 8; };
  strips = tensor.shape[2];
  width = strips * tensor.shape[4];
  strip_bytes = in_bytes(tensor.shape[4]);
  page_step = in_bytes(tensor.strides[0]);
  head_step = in_bytes(tensor.strides[1]);
  strip_step = in_bytes(tensor.strides[2]);
  row_step = in_bytes(tensor.strides[3]);
}

Stores::Stores(const Cached& attention, prim::Operands inputs)
    : keys(inputs[Cached::key], if_given(inputs[Cached::key_scales]), if_given(inputs[Cached::key_offsets]),
           attention.key_scaling),
      tails(inputs[Cached::tail], nullptr, nullptr, Cached::Scaling::by_channel),
      values(inputs[Cached::value], if_given(inputs[Cached::value_scales]), if_given(inputs[Cached::value_offsets]),
             attention.value_scaling),
      table(inputs[Cached::table]),
      pages(inputs[Cached::key].shape[0]),
      page_rows(inputs[Cached::key].shape[3]),
      values_are_keys(keys.data == values.data && keys.dtype == values.dtype &&
                      inputs[Cached::key].shape == inputs[Cached::value].shape &&
                      inputs[Cached::key].strides == inputs[Cached::value].strides) {}

bool Stores::has_heads_side_by_side() const {
  return std::ranges::all_of(std::array{&keys, &tails, &values}, [](const Store* store) {
    return store->strips <= 1 && store->head_step == store->row_bytes();
  });
}

class Cache::Runs {
 public:
  Runs(const Cache& cache, int64_t first, int64_t count) : count(count) {
    const Stores& stores = cache.stores;
    const Tensor& table = stores.table;
    const int64_t position = cache.first_key_ + first;
    if (!table) {
      runs_[size_++] = {0, count, cache.sequence_, position};
      return;
    }
    int64_t column = position / stores.page_rows, row = position % stores.page_rows;
    for (int64_t index = 0; index < count; index += runs_[size_++].count, ++column, row = 0) {
      const int64_t page = table.as<int32_t>()[cache.sequence_ * table.strides[0] + column * table.strides[1]];
      if (page < 0 || page >= stores.pages) {
        fault("{} holds {} for batch {}, but there are {} blocks", table.name, page, cache.sequence_, stores.pages);
      }
      runs_[size_] = {index, std::min(count - index, stores.page_rows - row), page, row};
    }
  }

  const Run* begin() const { return runs_; }
  const Run* end() const { return runs_ + size_; }

  bool can_view(const Store& store, Dtype dtype) const {
    return size_ == 1 && store.strips == 1 && store.dtype == dtype;
  }
  Rows view(const Store& store, int64_t head) const {
    return {store.at(runs_[0].page, head, runs_[0].row), store.row_step};
  }

  const int64_t count;

 private:
  Run runs_[kTileKeys];
  int size_ = 0;
};

int64_t Cache::room_for(Dtype dtype) const {
  return kTileKeys * (pitch_for(stores.keys.width + stores.tails.width, dtype) + pitch_for(stores.values.width, dtype));
}

TileRows Cache::read(int64_t head, int64_t first, int64_t count, Dtype dtype, uint8_t* room) const {
  const Store &keys = stores.keys, &tails = stores.tails, &values = stores.values;
  const Runs runs(*this, first, count);
  TileRows rows;
  if (tails.width == 0 && runs.can_view(keys, dtype)) {
    rows.keys = runs.view(keys, head);
  } else {
    rows.keys = {room, pitch_for(keys.width + tails.width, dtype)};
    convert(keys, head, first, runs, dtype, rows.keys);
    copy(tails, head, runs, dtype, {room + keys.width * bytes_of(dtype), rows.keys.pitch});
    room = rows.keys[kTileKeys];
  }
  if (stores.values_are_keys && values.dtype == dtype) {
    rows.values = rows.keys;
  } else if (runs.can_view(values, dtype)) {
    rows.values = runs.view(values, head);
  } else {
    rows.values = {room, pitch_for(values.width, dtype)};
    convert(values, head, first, runs, dtype, rows.values);
  }
  return rows;
}

// From floats to floats, or from integers to INT8.
void Cache::copy(const Store& store, int64_t head, const Runs& runs, Dtype dtype, Rows to) const {
  if (store.width == 0) return;
  for (const Run& run : runs) {
    const Rows from = {store.at(run.page, head, run.row), store.row_step}, own = to.from(run.index);
    if (store.dtype == Dtype::i4) {
      HWY_DYNAMIC_DISPATCH(widen_nibbles)(from, store.strip_bytes, run.count, own);
    } else if (store.strips > 1 && store.dtype == dtype) {
      HWY_DYNAMIC_DISPATCH(join_strips)(from, store.strips, store.strip_step, run.count, own);
    } else {
      const int64_t columns = store.width / store.strips, size = bytes_of(dtype);
      for (int64_t strip = 0; strip < store.strips; ++strip) {
        copy_plane({own.first + strip * columns * size, dtype, size, own.pitch},
                   {from.first + strip * store.strip_step, store.dtype, bytes_of(store.dtype), from.pitch}, run.count,
                   columns);
      }
    }
  }
}

void Cache::convert(const Store& store, int64_t head, int64_t first, const Runs& runs, Dtype dtype, Rows to) const {
  if (!store.is_quantized() || dtype == Dtype::i8) return copy(store, head, runs, dtype, to);
  const int64_t pitch = pitch_for(store.width, Dtype::i8);
  const Scratch room(kTileKeys * pitch);
  const bool is_viewed = runs.can_view(store, Dtype::i8);
  const Rows integers = is_viewed ? runs.view(store, head) : Rows{room.as<uint8_t>(), pitch};
  if (!is_viewed) copy(store, head, runs, Dtype::i8, integers);
  KeyFactors factors;
  if (store.has_scales_by_key()) read_factors(store, head, first, runs.count, factors);
  HWY_DYNAMIC_DISPATCH(dequantize)
  (integers, store, head, store.has_scales_by_key() ? &factors : nullptr, runs.count, dtype, to);
}

const float* Cache::factors_of(const Store& store, const Tensor& factors, int64_t head, int64_t first,
                               const Run& run) const {
  const bool is_paged = store.scaling == Cached::Scaling::by_slot;
  return factors.as<float>() + (is_paged ? run.page : sequence_) * factors.strides[0] + head * factors.strides[1] +
         (is_paged ? run.row : first_key_ + first + run.index);
}

void Cache::read_factors(const Store& store, int64_t head, int64_t first, int64_t count, KeyFactors& factors) const {
  for (const Run& run : Runs(*this, first, count)) {
    std::copy_n(factors_of(store, *store.scales, head, first, run), run.count, factors.scales + run.index);
    if (store.offsets == nullptr) continue;
    std::copy_n(factors_of(store, *store.offsets, head, first, run), run.count, factors.offsets + run.index);
  }
}

void Cache::foresee(int64_t head, int64_t heads, int64_t first, int64_t count, Forecast& forecast) const {
  const Runs runs(*this, first, count);
  for (const Store* store : {&stores.keys, &stores.tails, &stores.values}) {
    for (const Run& run : runs) {
      const uint8_t* start = store->at(run.page, head, run.row);
      if (store != &stores.values || !stores.values_are_keys) {
        forecast.add(store->strips > 1 ? Stripes{start, run.count * store->row_step, store->strip_step, store->strips}
                                       : Stripes{start, heads * store->strip_bytes, store->row_step, run.count});
      }
      for (const Tensor* factors : {store->scales, store->offsets}) {
        if (factors == nullptr || !store->has_scales_by_key()) continue;
        const int64_t step = factors->strides[1] * int64_t{sizeof(float)};
        forecast.add({reinterpret_cast<const uint8_t*>(factors_of(*store, *factors, head, first, run)),
                      run.count * int64_t{sizeof(float)}, step, step == 0 ? 1 : heads});
      }
    }
  }
}

int64_t keys_at_a_time(const Piece& piece) {
  constexpr int64_t kLeast = 16, kMostBytes = 128 << 10;
  const Stores* stores = piece.cache != nullptr ? &piece.cache->stores : nullptr;
  const int64_t pitch = stores != nullptr ? stores->keys.row_step : piece.keys.pitch;
  const int64_t page = stores != nullptr && stores->table && stores->page_rows % kLeast == 0 ? stores->page_rows : 0;
  int64_t keys = kTileKeys;
  while (keys > kLeast && (keys * pitch > kMostBytes || page % keys != 0)) keys /= 2;
  return keys;
}

void foresee(std::span<const Piece> bundle, int64_t first, int64_t end, Forecast& forecast) {
  const Piece& lead = bundle[0];
  const int64_t heads = std::ssize(bundle), count = std::min(end, lead.end_key) - first;
  forecast.count = 0;
  forecast.bytes = 0;
  if (count <= 0) return;
  if (lead.cache != nullptr) return lead.cache->foresee(lead.key_head, heads, first, count, forecast);
  const int64_t size = heads * bytes_of(lead.dtype);
  forecast.add({lead.keys[first], lead.key_width * size, lead.keys.pitch, count});
  forecast.add({lead.values[first], lead.value_width * size, lead.values.pitch, count});
}

}  // namespace uncanny::cpu::attention
#endif
