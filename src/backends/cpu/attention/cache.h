// Finds a tile of keys and values in a cache that may be paged, cut into strips and quantised.
#pragma once

#include <algorithm>

#include "backends/cpu/attention/piece.h"
#include "backends/cpu/parallel.h"
#include "primitives/backend.h"
#include "primitives/cached_attention.h"

namespace uncanny::cpu::attention {

// From the tile's first key on.
struct TileRows {
  Rows keys, values;
};

struct Stripes {
  const uint8_t* first;
  int64_t bytes, pitch, count;
};

// The memory that a tile will need, in the order in which to fetch it. It is a hint, and leaves out what does not fit.
struct Forecast {
  static constexpr int kMost = 16;

  void add(Stripes more) {
    if (count == kMost || more.bytes == 0 || more.count <= 0) return;
    bytes += more.bytes * more.count;
    stripes[count++] = more.pitch == more.bytes ? Stripes{more.first, more.bytes * more.count, 0, 1} : more;
  }

  Stripes stripes[kMost + 1];  // the last is its reader's
  int count = 0;
  int64_t bytes = 0;
};

// The keys, their tails or the values of all sequences. Steps are in bytes.
struct Store {
  using Scaling = prim::CachedAttention::Scaling;

  Store(const Tensor& tensor, const Tensor* scales, const Tensor* offsets, Scaling scaling);

  bool is_quantized() const { return dtype == Dtype::i8 || dtype == Dtype::i4; }
  bool has_scales_by_key() const { return scaling != Scaling::by_channel; }
  int64_t row_bytes() const { return strips * strip_bytes; }
  uint8_t* at(int64_t page, int64_t head, int64_t row) const {
    return data + page * page_step + head * head_step + row * row_step;
  }
  // Null where there are none.
  const float* channel_scales(int64_t head) const { return of_channels(scales, head); }
  const float* channel_offsets(int64_t head) const { return of_channels(offsets, head); }

  uint8_t* data;
  Dtype dtype;
  int64_t width = 0, strips = 0, strip_bytes = 0;
  int64_t page_step = 0, head_step = 0, strip_step = 0, row_step = 0;
  const Tensor *scales, *offsets;  // may be null
  Scaling scaling;

 private:
  const float* of_channels(const Tensor* factors, int64_t head) const {
    return factors != nullptr && !has_scales_by_key() ? factors->as<float>() + head * factors->strides[0] : nullptr;
  }
};

struct Stores {
  Stores(const prim::CachedAttention& attention, prim::Operands inputs);

  // Whether one run of memory holds a key's or a value's row for each head.
  bool has_heads_side_by_side() const;

  Store keys, tails, values;
  const Tensor& table;
  int64_t pages, page_rows;
  bool values_are_keys;
};

// A tile's scales and offsets, where each key has its own. Those past its keys are left as they were.
struct KeyFactors {
  alignas(64) float scales[kTileKeys] = {};
  alignas(64) float offsets[kTileKeys] = {};
};

// One sequence's keys, which are numbered from its first.
class Cache {
 public:
  Cache(const Stores& stores, int64_t sequence, int64_t first_key)
      : stores(stores), sequence_(sequence), first_key_(first_key) {}

  // Gives rows of a float dtype, or the plain integers as INT8. They are the cache's own where those will do, and
  // otherwise a copy in `room`.
  TileRows read(int64_t head, int64_t first, int64_t count, Dtype dtype, uint8_t* room) const;
  int64_t room_for(Dtype dtype) const;

  void read_factors(const Store& store, int64_t head, int64_t first, int64_t count, KeyFactors& factors) const;
  void foresee(int64_t head, int64_t heads, int64_t first, int64_t count, Forecast& forecast) const;

  const Stores& stores;

 private:
  // Keys that lie in one page.
  struct Run {
    int64_t index, count;  // among those asked for
    int64_t page, row;
  };
  class Runs;

  const float* factors_of(const Store& store, const Tensor& factors, int64_t head, int64_t first, const Run& run) const;
  void copy(const Store& store, int64_t head, const Runs& runs, Dtype dtype, Rows to) const;
  void convert(const Store& store, int64_t head, int64_t first, const Runs& runs, Dtype dtype, Rows to) const;

  int64_t sequence_, first_key_;
};

// Reads the tiles of pieces that are alike but for their heads. A tile lasts until the next is read.
class TileReader {
 public:
  TileReader(const Piece& piece, Dtype dtype)
      : dtype_(dtype), room_(piece.cache != nullptr ? piece.cache->room_for(dtype) : 0) {}

  TileRows read(const Piece& piece, int64_t first, int64_t count = kTileKeys) const {
    if (piece.cache == nullptr) return {piece.keys.from(first), piece.values.from(first)};
    return piece.cache->read(piece.key_head, first, std::min(count, piece.end_key - first), dtype_,
                             room_.as<uint8_t>());
  }

 private:
  Dtype dtype_;
  Scratch room_;
};

// How many of a tile's keys a few queries take at a time: no more than a page's, which then need no copy, nor than
// the cache holds beside the next ones. Rows that lie far apart use few of its sets.
int64_t keys_at_a_time(const Piece& piece);

// What a bundle needs for its keys from `first` to `end`, which are at most a tile's.
void foresee(std::span<const Piece> bundle, int64_t first, int64_t end, Forecast& forecast);

}  // namespace uncanny::cpu::attention
