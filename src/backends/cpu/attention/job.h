// Cuts an attention into pieces, and joins their tallies into results.
#pragma once

#include "backends/cpu/attention/operands.h"

namespace uncanny::cpu::attention {

// The cuts depend on the shapes alone, so that results do not depend on the threads.
inline constexpr int64_t kEnoughPieces = 32;
inline constexpr int64_t kLeastPartKeys = 512;

// Each key head's queries are cut into blocks. If those are too few to share among threads, the keys are cut into
// parts too, of which there are at most kEnoughPieces.
struct Cuts {
  // The most queries that a block may have, if so many key heads have so many each.
  static int64_t block_size_for(int64_t key_heads, int64_t queries);

  Cuts(int64_t key_heads, int64_t queries, int64_t most_in_block, int64_t value_width);
  void cut_keys(int64_t keys, int64_t wanted_parts);

  int64_t pieces() const { return parts * blocks; }
  int64_t cost_of_piece(int64_t widths) const { return (part_size + 8) * widths * (block_size + 2); }

  int64_t block_size, head_blocks, blocks;
  int64_t part_size = 0, parts = 1;
  int64_t floats;  // of a piece's tallies
};

// Where a cache holds a key's heads side by side, memory is read fastest if one thread takes several narrow pieces
// together. That changes no result, so it may depend on the threads.
int64_t bundle_size_for(int64_t key_heads, int64_t pieces);

class Job : AttentionOperands {
 public:
  // With a cache, only the shapes of the keys and the values count.
  Job(const prim::TrainingAttention& attention, prim::Operands inputs, prim::Operands outputs, const Cuts& cuts,
      const Cache* cache = nullptr)
      : AttentionOperands(attention, inputs), outputs_(outputs), cuts_(cuts), cache_(cache) {}

  bool is_narrow(int64_t queries) const { return queries <= kMostNarrowQueries && !kept_; }

  // Does some pieces, a bundle at a time. If there is one part, it writes their results. Otherwise it leaves them in
  // `tallies`, which has room for all pieces, until each block is finished.
  void attend(int64_t first, int64_t end, int64_t bundle, float* tallies) const;
  void finish(int64_t block, float* tallies) const { write_results(block_at(block), tallies + block * cuts_.floats); }

 private:
  Block block_at(int64_t index) const;
  void attend_bundle(int64_t first_block, int64_t count, int64_t part, float* memory) const;
  void write_results(const Block& block, float* memory) const;

  prim::Operands outputs_;
  const Cuts& cuts_;
  const Cache* cache_;
};

}  // namespace uncanny::cpu::attention
