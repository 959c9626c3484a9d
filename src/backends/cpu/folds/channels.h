// How the primitives of primitives/channels.h cut up their work. A block of neighbouring channels stays in the cache
// from one pass to the next. A long one is cut into pieces of a fixed size, so that threads can share it, sums stay
// accurate, and the result does not depend on the number of threads.
#pragma once

#include "backends/cpu/folds/lines.h"

namespace uncanny::cpu {

// A part of a block: for each of `rows` and of `channels`, a run of `length` elements. Offsets are in bytes.
struct Piece {
  size_t offset, rows, row_pitch, channels, channel_pitch, length;
};

class Channels {
 public:
  static constexpr int64_t kMostInBlock = 1024;

  struct Block {
    int64_t first;  // among the channels of all sets
    int64_t count, offset;
    bool shares_pieces;
  };

  explicit Channels(const Tensor& x)
      : sets_(x.shape[0]), outer_(x.shape[1]), channels_(x.shape[2]), inner_(x.shape[3]), bytes_(bytes_of(x.dtype)) {
    const int64_t run_bytes = std::max<int64_t>(inner_ * bytes_, 1);
    block_ = std::max(kBlockBytes / run_bytes / std::max<int64_t>(outer_, 1), parts_of(kLeastRunBytes, run_bytes));
    block_ = std::min({block_ > 16 ? block_ & -16 : block_, kMostInBlock, channels_});
    piece_rows_ = std::clamp<int64_t>(kPieceElements / std::max<int64_t>(inner_, 1), 1, kMostPieceRows);
    cuts_ = parts_of(inner_, kPieceElements);
    pieces_ = parts_of(outer_, piece_rows_) * cuts_;
  }

  int64_t population() const { return outer_ * inner_; }
  int64_t pieces() const { return pieces_; }
  // Then a vector holds neighbouring channels, and otherwise elements of one.
  bool are_columns() const { return inner_ == 1; }

  // How far ahead a pass over cached data should fetch: to the next block, if there is room for both.
  size_t lookahead_bytes() const {
    const int64_t step = block_ * inner_ * bytes_;
    return step * outer_ <= kMostPrefetchedBytes ? step : kLeastRunBytes;
  }

  template <class Visit>
  void for_each_block(const Visit& visit) const {
    const int64_t in_set = parts_of(channels_, block_), blocks = sets_ * in_set;
    const bool shares_pieces = pieces_ > blocks && blocks < 8 * thread_count();
    parallel_for(blocks, shares_pieces ? 0 : block_ * (population() * kCost + 16), [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        const int64_t set = index / in_set, first = index % in_set * block_;
        visit(Block{set * channels_ + first, std::min(block_, channels_ - first),
                    (set * outer_ * channels_ + first) * inner_ * bytes_, shares_pieces});
      }
    });
  }

  // Calls `visit(piece, number)`.
  template <class Visit>
  void for_each_piece(const Block& block, const Visit& visit) const {
    const int64_t cost = block.shares_pieces ? block.count * population() * kCost / pieces_ : 0;
    parallel_for(pieces_, cost, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) visit(piece_of(block, index), index);
    });
  }

 private:
  static constexpr int64_t kBlockBytes = 32 << 10, kLeastRunBytes = 2048, kMostPrefetchedBytes = 128 << 10;
  static constexpr int64_t kPieceElements = 16384, kMostPieceRows = 64;
  static constexpr int64_t kCost = 6;  // of an element

  Piece piece_of(const Block& block, int64_t index) const {
    const int64_t row = index / cuts_ * piece_rows_, element = index % cuts_ * kPieceElements;
    const int64_t row_pitch = channels_ * inner_ * bytes_;
    return {.offset = static_cast<size_t>(block.offset + row * row_pitch + element * bytes_),
            .rows = static_cast<size_t>(std::min(piece_rows_, outer_ - row)),
            .row_pitch = static_cast<size_t>(row_pitch),
            .channels = static_cast<size_t>(block.count),
            .channel_pitch = static_cast<size_t>(inner_ * bytes_),
            .length = static_cast<size_t>(std::min(kPieceElements, inner_ - element))};
  }

  int64_t sets_, outer_, channels_, inner_, bytes_;
  int64_t block_, piece_rows_, cuts_, pieces_;
};

}  // namespace uncanny::cpu
