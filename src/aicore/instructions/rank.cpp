#include <cstring>

#include "aicore/instructions/matrices.h"
#include "simd/workspace.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;

// Results are put together apart from UB, since kernels sort in place.
struct SortListsKind {
  static void validate(Core& core, const isa::SortLists& sort) {
    require_sizes(core, sort.caller, sort.lists, sort.length);
  }

  static Statement<4> describe(const isa::SortLists& sort) {
    const Selection lanes = Selection::rows(sort.lists, sort.length);
    const uint32_t src_bits = isa::bits_of(sort.type) * (sort.of_proposals ? isa::kProposalElements : 1);
    const uint32_t dst_bits = sort.of_proposals ? src_bits : isa::kSortRecordBytes * 8;
    return {sort.caller.name,
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, sort.dst, dst_bits, lanes),
             Operand::packed("the scores", Use::read, sort.src, src_bits, lanes),
             Operand::packed("the indices", Use::read, sort.indices, 32, lanes), scratch_operand(sort.caller)}};
  }

  template <typename Bits, size_t kFields>
  static void sort_list(isa::Type type, Byte* dst, const Byte* src, const Byte* indices, size_t length) {
    constexpr bool kOfProposals = kFields != 1;
    constexpr size_t kSrcBytes = kFields * sizeof(Bits);
    constexpr size_t kDstWords = (kOfProposals ? kSrcBytes : isa::kSortRecordBytes) / 4;
    const Byte* scores = src + (kOfProposals ? isa::kProposalScore * sizeof(Bits) : 0);
    const uint32_t* order = simd::rank(type, scores, kFields, length, length, true);
    for (size_t i = 0; i < length; ++i) {
      uint32_t record[kDstWords] = {};
      std::memcpy(record, src + order[i] * kSrcBytes, kSrcBytes);
      std::memcpy(&record[kOfProposals ? isa::proposal_index_word(sizeof(Bits)) : 1], indices + order[i] * 4, 4);
      std::memcpy(dst + i * sizeof record, record, sizeof record);
    }
  }

  static void execute(Core& core, const isa::SortLists& sort, const Statement<4>& statement) {
    const auto& [dst, src, indices, scratch] = statement.operands;
    if (dst.is_empty()) return;
    static constexpr std::array kBodies = {sort_list<uint16_t, 1>, sort_list<uint32_t, 1>,
                                           sort_list<uint16_t, isa::kProposalElements>,
                                           sort_list<uint32_t, isa::kProposalElements>};
    auto* sorted = simd::workspace<Byte>(dst.span());
    for (uint64_t list = 0; list < sort.lists; ++list) {
      kBodies[2 * sort.of_proposals + row_of(sort.type)](
          sort.type, sorted + list * dst.repeat_stride, core.locate(src) + list * src.repeat_stride,
          core.locate(indices) + list * indices.repeat_stride, sort.length);
    }
    std::memcpy(core.locate(dst), sorted, dst.span());
  }
};

struct RankRowsKind {
  static void validate(Core& core, const isa::RankRows& rank) {
    require_sizes(core, rank.caller, rank.rows, rank.src.pitch);
    core.require(1 <= rank.k && rank.k <= rank.columns && rank.columns <= rank.src.pitch,
                 "{} has k = {}, n = {} and inner = {}; it needs 1 <= k <= n <= inner", rank.caller.name,
                 static_cast<int32_t>(rank.k), static_cast<int32_t>(rank.columns), rank.src.pitch);
  }

  static Statement<6> describe(const isa::RankRows& rank) {
    const uint32_t bits = isa::bits_of(rank.type);
    return {
        rank.caller.name,
        isa::Pipe::v,
        {matrix_operand("the values", Use::write, rank.dst, bits, rank.rows, rank.k),
         matrix_operand("their indices", Use::write, rank.dst_indices, 32, rank.rows, rank.k),
         matrix_operand("src", Use::read, rank.src, bits, rank.rows, rank.columns),
         matrix_operand("src's indices", Use::read, rank.indices, 32, rank.has_indices ? rank.rows : 0, rank.columns),
         vector_operand("the finished flags", Use::read, rank.finished, 8, rank.has_finished ? rank.rows : 0),
         scratch_operand(rank.caller)}};
  }

  template <typename Bits>
  static void pick(Byte* dst, const Byte* src, const uint32_t* order, size_t count) {
    auto* picked = simd::workspace<Byte>(count * sizeof(Bits));
    for (size_t i = 0; i < count; ++i)
      std::memcpy(picked + i * sizeof(Bits), src + order[i] * sizeof(Bits), sizeof(Bits));
    std::memcpy(dst, picked, count * sizeof(Bits));
  }

  static void execute(Core& core, const isa::RankRows& rank, const Statement<6>& statement) {
    const auto& [dst, dst_indices, src, indices, finished, scratch] = statement.operands;
    for (uint64_t row = 0; row < rank.rows; ++row) {
      const auto row_in = [&](const Operand& operand) { return core.locate(operand) + row * operand.repeat_stride; };
      const uint32_t* order = simd::rank(rank.type, row_in(src), 1, rank.columns, rank.k, rank.largest);
      (rank.type == isa::Type::f16 ? pick<uint16_t> : pick<uint32_t>)(row_in(dst), row_in(src), order, rank.k);
      if (rank.has_finished && core.locate(finished)[row] != 0) {
        std::fill_n(reinterpret_cast<uint32_t*>(row_in(dst_indices)), rank.k, rank.columns);
      } else if (rank.has_indices) {
        pick<uint32_t>(row_in(dst_indices), row_in(indices), order, rank.k);
      } else {
        std::memcpy(row_in(dst_indices), order, rank.k * sizeof *order);
      }
    }
  }
};

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_sort_lists(const isa::SortLists* sort) {
  issue_on_matrices<SortListsKind>(current_core(UNCANNY_SITE), *sort);
}

void uncanny_aiv_rank_rows(const isa::RankRows* rank) {
  issue_on_matrices<RankRowsKind>(current_core(UNCANNY_SITE), *rank);
}
