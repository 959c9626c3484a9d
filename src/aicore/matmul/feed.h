#pragma once

#include <vector>

#include "aicore/matmul/view.h"

namespace uncanny::aicore::matmul {

// Brings A or B through L1 to L0. The outer axis is M for A, and N for B.
class Feed {
 public:
  struct Plan {
    const Job* job;
    bool is_a;
    View source;
    adv::MatmulCallbacks::CopyIn callback;
    uint32_t base_outer;
    uint32_t base_k;
    uint32_t k;
    uint32_t chunk_k;  // how much of K one copy brings to L1
    uint32_t slots;    // how many such chunks L1 keeps

    const Job::Matrix& matrix() const { return is_a ? job->a : job->b; }
    // Whether K runs along the stored rows, which is how L0 wants it.
    bool k_is_inner() const { return is_a != matrix().transposed; }
    bool is_resident() const { return source.origin.memory == Memory::l1 && matrix().format != CubeFormat::SCALAR; }
    bool is_vector() const { return is_a && is_resident() && matrix().format == CubeFormat::VECTOR; }

    // From L1 on, B has the type of A.
    uint32_t bits() const { return isa::bits_of(job->a.type); }
    uint32_t strip() const { return 8 * kBlockBytes / bits(); }

    // The side of the squares that are transposed.
    uint32_t square() const { return std::max(kFractalRows, strip()); }
    uint32_t padded_outer(uint32_t outer) const { return round_up(outer, k_is_inner() ? kFractalRows : square()); }
    uint32_t padded_k(uint32_t depth) const { return round_up(depth, k_is_inner() ? strip() : square()); }
    uint64_t bytes(uint32_t depth) const { return uint64_t{padded_outer(base_outer)} * padded_k(depth) * bits() / 8; }
    uint64_t l1_bytes() const { return is_resident() ? 0 : slots * bytes(chunk_k); }
  };

  // A part of the matrix, by its first elements and lengths.
  struct Part {
    uint32_t outer, outers, k, depth;
  };

  // Forgets what L1 holds.
  void begin(const Plan& plan, uint32_t l1_offset);

  const Plan& plan() const { return plan_; }

  // Where the part is in L1, once MTE1 has waited for any copy that this starts.
  View fetch(const Part& part);

  void load(const Side& l0, const View& l1, const Part& part) const;

 private:
  struct Slot {
    uint64_t chunk = ~uint64_t{0};
    uint64_t last_read = 0;
  };

  void copy_in(const View& slot, const Part& chunk) const;
  void load_transposed_floats(const Side& l0, const View& l1, const Part& part, uint32_t outer_pitch,
                              uint32_t k_pitch) const;

  Plan plan_ = {};
  uint32_t l1_offset_ = 0;
  std::vector<Slot> slots_;
  uint64_t reads_ = 0;
  uint64_t reads_awaited_ = 0;  // by MTE2
};

}  // namespace uncanny::aicore::matmul
