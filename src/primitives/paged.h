// Caches of tokens. A cache is [blocks, block size, pieces, piece width]: a token has a place in a block, and its
// elements are cut into pieces, each contiguous. Tensors of indices are INT32 or INT64, with any strides.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// How an index [batch, entries] says where the tokens [batch, length] go. A token whose entry is negative is left out,
// and one that would lie outside the cache is a fault. Where two tokens have one place, it may get parts of both.
struct Placement {
  enum class Entry : uint8_t {
    slot,         // a place, counted through all blocks
    block_start,  // the slot at which a block starts
    block,
    place,  // in the block that has the sequence's number
  };

  Entry entry = Entry::slot;
  int64_t run = 1;  // so many tokens share an entry, and follow one another
};

// Inputs: tokens [batch, length, pieces, piece width] of the cache's dtype; the index. The output is the cache.
struct PagedStore {
  static constexpr const char* kName = "paged_store";
  static constexpr bool kWorksInPlace = false;

  Placement placement;
};

// Lays sequences one after another in the output [tokens, pieces, piece width], for as long as there is room. The
// inputs:
//   cache
//   tables    [batch, entries]   a sequence's blocks; one that the table or the cache lacks reads as zeros
//   lengths   [batch]            or [batch + 1], if they are cumulative
//   starts    [batch]            optional; a sequence begins with the block that holds this token
struct PagedLoad {
  static constexpr const char* kName = "paged_load";
  static constexpr bool kWorksInPlace = false;

  bool has_cumulative_lengths;
};

}  // namespace uncanny::prim
