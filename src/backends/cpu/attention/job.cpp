#include "backends/cpu/attention/job.h"

#include "backends/cpu/attention/mixture.h"
#include "backends/cpu/parallel.h"

namespace uncanny::cpu::attention {

int64_t Cuts::block_size_for(int64_t key_heads, int64_t queries) {
  constexpr int64_t kLeastWideQueries = 64;
  int64_t size = kMostWideQueries;
  while (size > kLeastWideQueries && key_heads * divided_up(queries, size) < kEnoughPieces) size /= 2;
  return size;
}

Cuts::Cuts(int64_t key_heads, int64_t queries, int64_t most_in_block, int64_t value_width)
    : block_size(std::min(most_in_block, queries)),
      head_blocks(divided_up(queries, most_in_block)),
      blocks(key_heads * head_blocks),
      floats(block_size * Tallies::floats_for(value_width)) {}

void Cuts::cut_keys(int64_t keys, int64_t wanted_parts) {
  parts = std::max<int64_t>(1, std::min({keys / kLeastPartKeys, wanted_parts, kEnoughPieces}));
  part_size = divided_up(keys, parts * kTileKeys) * kTileKeys;
}

int64_t bundle_size_for(int64_t key_heads, int64_t pieces) {
  const int64_t threads = thread_count();
  for (int64_t size = kMostBundled; size > 1; --size) {
    const int64_t tasks = pieces / size;
    if (key_heads % size == 0 && (tasks % threads == 0 || tasks >= 4 * threads)) return size;
  }
  return 1;
}

void Job::attend(int64_t first, int64_t end, int64_t bundle, float* tallies) const {
  const int64_t floats = cuts_.floats;
  if (cuts_.parts > 1) {
    for (; first < end; first += bundle) {
      attend_bundle(first % cuts_.blocks, bundle, first / cuts_.blocks, tallies + first * floats);
    }
    return;
  }
  const Scratch scratch(bundle * floats * sizeof(float));
  for (; first < end; first += bundle) {
    attend_bundle(first, bundle, 0, scratch.as<float>());
    for (int64_t i = 0; i < bundle; ++i) write_results(block_at(first + i), scratch.as<float>() + i * floats);
  }
}

// A head's last come first, since under a causal limit they take longest.
Block Job::block_at(int64_t index) const {
  const int64_t head = index / cuts_.head_blocks;
  const int64_t first = (cuts_.head_blocks - 1 - index % cuts_.head_blocks) * cuts_.block_size;
  return {head / key_.shape[1], head % key_.shape[1], first, std::min(cuts_.block_size, queries_ - first)};
}

void Job::attend_bundle(int64_t first_block, int64_t count, int64_t part, float* memory) const {
  static_assert(kMostBundled * kMostNarrowQueries <= kMostWideQueries);
  uint8_t* queries[kMostWideQueries];
  const Scratch views(count * cuts_.block_size * sizeof(View));
  Piece pieces[kMostBundled];
  for (int64_t i = 0; i < count; ++i) {
    const Block block = block_at(first_block + i);
    pieces[i] = piece_of(block, part * cuts_.part_size, cuts_.part_size, queries + i * cuts_.block_size,
                         views.as<View>() + i * cuts_.block_size);
    pieces[i].tallies = Tallies(memory + i * cuts_.floats, value_.shape[3]);
    pieces[i].cache = cache_;
    pieces[i].key_head = block.key_head;
  }
  if (!is_narrow(std::ssize(pieces[0].queries))) return attend_wide(pieces[0]);
  if (!attend_in_pairs(std::span(pieces, count))) attend_narrow(std::span(pieces, count));
}

void Job::write_results(const Block& block, float* memory) const {
  const int64_t width = value_.shape[3];
  const auto tallies_of = [&](int64_t part) { return Tallies(memory + part * cuts_.blocks * cuts_.floats, width); };
  for_each_query(block, [&](int64_t i, int64_t head, int64_t position) {
    const float sink = sink_of(head);
    float peak = sink, total = 0, factors[kEnoughPieces];
    const void* sums[kEnoughPieces];
    size_t count = 0;
    for (int64_t part = 0; part < cuts_.parts; ++part) peak = std::max(peak, tallies_of(part).peak(i));
    for (int64_t part = 0; part < cuts_.parts; ++part) {
      const Tallies tallies = tallies_of(part);
      if (tallies.total(i) == 0) continue;
      sums[count] = tallies.sums(i);
      factors[count] = tallies.peak(i) == peak ? 1 : std::exp(tallies.peak(i) - peak);
      total += tallies.total(i) * factors[count++];
    }
    if (sink != -INFINITY) total += std::exp(sink - peak);
    for (float& factor : std::span(factors, count)) factor = factor * kept_scale_ / total;

    const auto place_in = [&](int output) { return address_in(outputs_[output], block.batch, head, position); };
    write_mixture(std::span(sums, count), Dtype::f32, factors, width, outputs_[0].dtype, place_in(0));
    if (outputs_[1]) *reinterpret_cast<float*>(place_in(1)) = peak + std::log(total);
    if (outputs_[2]) *reinterpret_cast<float*>(place_in(2)) = peak;
    if (outputs_[3]) *reinterpret_cast<float*>(place_in(3)) = total;
  });
}

}  // namespace uncanny::cpu::attention
