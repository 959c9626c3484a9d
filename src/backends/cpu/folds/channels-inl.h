// Passes that give two totals for each channel of a block.
#if defined(UNCANNY_CPU_FOLDS_CHANNELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_FOLDS_CHANNELS_INL_H
#undef UNCANNY_CPU_FOLDS_CHANNELS_INL_H
#else
#define UNCANNY_CPU_FOLDS_CHANNELS_INL_H
#endif

#include "backends/cpu/folds/channels.h"
#include "backends/cpu/folds/lines-inl.h"
#include "simd/moments-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {

using Block = Channels::Block;

// A lane for each channel of a block.
template <class Lanes>
class PerChannel {
 public:
  HWY_INLINE Lanes& operator[](size_t channel) { return vectors_[channel / kLanes]; }
  HWY_INLINE const Lanes& operator[](size_t channel) const { return vectors_[channel / kLanes]; }
  HWY_INLINE Lanes& operator[](Batch batch) { return (*this)[batch.first]; }
  // One channel's, in every lane.
  HWY_INLINE Vector repeated(size_t channel) const { return all(reinterpret_cast<const float*>(vectors_)[channel]); }
  Lanes* vectors() { return vectors_; }

 private:
  Lanes vectors_[Channels::kMostInBlock / kLanes];
};

// Calls `visit(batch)` for each vector's worth of channels.
template <class Visit>
HWY_INLINE void for_each_batch(size_t channels, const Visit& visit) {
  HWY_UNROLL(1)
  for (size_t first = 0; first < channels; first += kLanes) visit(Batch{first, std::min(kLanes, channels - first)});
}

// A term says how to fold, and what an element adds: `add(totals, x, origin, other)`. It need not use the element of
// the other tensor, which is then not loaded.
struct Deviations : TwoSums {
  static HWY_INLINE Pair add(Pair sums, Vector x, Vector origin, Vector /*other*/) {
    return add_deviation(sums, hn::Sub(x, origin));
  }
};

template <typename T, class Term>
void fold_runs(const Piece& piece, Byte* x, Byte* other, const PerChannel<Vector>& origins, Pair* totals) {
  simd::Pacer pacer;
  const Pass pass{piece.length, pacer};
  for_each_batch(piece.channels, [&](Batch batch) UNCANNY_IN_LOOP {
    Pair partials[kLanes];
    for (size_t i = 0; i < batch.count; ++i) partials[i] = Term::none();
    for (size_t row = 0; row < piece.rows; ++row) {
      size_t offset = piece.offset + row * piece.row_pitch + batch.first * piece.channel_pitch;
      for (size_t i = 0; i < batch.count; ++i, offset += piece.channel_pitch) {
        const Row<T> run(x + offset), other_run(other + offset);
        const Vector origin = origins.repeated(batch.first + i);
        partials[i] = Term::join(partials[i], pass.fold<Term>([&](Pair sums, auto at) UNCANNY_IN_LOOP {
          return Term::add(sums, run.get(at), origin, other_run.get(at));
        }));
      }
    }
    totals[batch.first / kLanes] = batch.reduce<Term>([&](size_t i) UNCANNY_IN_LOOP { return partials[i]; });
  });
}

template <typename T, class Term>
void fold_across(const Piece& given, Byte* x, Byte* other, const PerChannel<Vector>& origins, Pair* totals) {
  constexpr size_t kBand = 4;  // rows for each load and store of the totals
  const Piece piece = given;
  for_each_batch(piece.channels, [&](Batch batch) UNCANNY_IN_LOOP { totals[batch.first / kLanes] = Term::none(); });
  for (size_t first = 0; first < piece.rows; first += kBand) {
    const size_t end = std::min(first + kBand, piece.rows);
    for_each_vector<Floats>(piece.channels, [&](auto at) UNCANNY_IN_LOOP {
      Pair sums = totals[at.index / kLanes];
      HWY_UNROLL(1)
      for (size_t row = first; row < end; ++row) {
        const Matrix rows{x + piece.offset, piece.row_pitch};
        Lookahead<T>(rows, row, piece.channels, kBand).fetch(at);
        sums = Term::add(sums, Row<T>(rows, row).get(at), origins[at.index],
                         Row<T>({other + piece.offset, piece.row_pitch}, row).get(at));
      }
      totals[at.index / kLanes] = sums;
    });
  }
}

template <class Term>
void fold_block(const Channels& channels, const Block& block, const Tensor& x, const Tensor& other,
                const PerChannel<Vector>& origins, PerChannel<Pair>& totals) {
  const auto fold = with_float(
      x.dtype, [&]<typename T>(T) { return channels.are_columns() ? &fold_across<T, Term> : &fold_runs<T, Term>; });
  const size_t pieces = channels.pieces(), vectors = parts_of(block.count, kLanes);
  const Scratch scratch((pieces - 1) * vectors * sizeof(Pair));
  const auto totals_of = [&](size_t piece) {
    return piece == 0 ? totals.vectors() : scratch.as<Pair>() + (piece - 1) * vectors;
  };
  channels.for_each_piece(
      block, [&](const Piece& piece, size_t number) { fold(piece, x.data, other.data, origins, totals_of(number)); });
  for (size_t gap = 1; gap < pieces; gap *= 2) {
    for (size_t piece = 0; piece + gap < pieces; piece += 2 * gap) {
      Pair *kept = totals_of(piece), *next = totals_of(piece + gap);
      for (size_t i = 0; i < vectors; ++i) kept[i] = Term::join(kept[i], next[i]);
    }
  }
}

// As moments_of, for a block.
class BlockMoments {
 public:
  void find(const Channels& channels, const Block& block, const Tensor& x) {
    population_ = channels.population();
    for_each_batch(block.count, [&](Batch batch) UNCANNY_IN_LOOP { origins_[batch] = all(0); });
    fold_block<Deviations>(channels, block, x, x, origins_, sums_);
    bool is_sound = true;
    for_each_batch(block.count, [&](Batch batch) UNCANNY_IN_LOOP {
      const Moments moments = (*this)[batch];
      is_sound &= hn::AllFalse(Floats(), moments.is_unsound());
      origins_[batch] = hn::IfThenElseZero(moments.is_unsound(), moments.offset);
    });
    if (!is_sound) fold_block<Deviations>(channels, block, x, x, origins_, sums_);
  }

  HWY_INLINE Moments operator[](Batch batch) { return Moments::about(origins_[batch], sums_[batch], population_); }

 private:
  PerChannel<Vector> origins_;
  PerChannel<Pair> sums_;
  size_t population_;
};

}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#endif
