// Chooses the base tile and the split among cores that cost the busiest core least, then fills L1.
#include "tiling/matmul_plan.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <vector>

#include "base/error.h"

namespace uncanny::tiling {
namespace {

using AscendC::tiling::TCubeTiling;
using matmul_tiling::CubeFormat;
using matmul_tiling::TPosition;
using Axis = MatmulProblem::Axis;

constexpr int64_t kFractal = 16;
constexpr int64_t kSumBytes = 4;
constexpr int64_t kScaleBytes = 8;
constexpr int64_t kBiasTableBytes = 1024;
constexpr int64_t kLongestBase = 256;
constexpr int64_t kLongestMmad = 4095;

// Loading a row of A or a column of B takes about as long as computing this many elements of C.
constexpr int64_t kLoadCost = 64;

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

int64_t limited(uint64_t capacity, int32_t limit) {
  return static_cast<int64_t>(limit < 0 ? capacity : std::min<uint64_t>(capacity, limit));
}

bool is_in_ub(const MatmulProblem::Matrix& matrix) {
  return matrix.position == TPosition::VECIN || matrix.position == TPosition::VECOUT ||
         matrix.position == TPosition::VECCALC;
}

bool within(int64_t value, int32_t least, int32_t most) { return value >= least && (most < 0 || value <= most); }

// What one core takes of an axis.
struct Share {
  int64_t single;
  int64_t cores;
};

struct Choice {
  int64_t base_m, base_n, base_k;
  Share m, n, k;
  double cost;
};

class Planner {
 public:
  explicit Planner(const MatmulProblem& problem);
  TCubeTiling plan() const;

 private:
  std::vector<int64_t> bases(const Axis& axis, int64_t unit) const;
  std::vector<Share> shares(const Axis& axis, int64_t base, int64_t cores) const;
  std::optional<int64_t> base_k_for(int64_t base_m, int64_t base_n) const;
  void try_splits(int64_t base_m, int64_t base_n, int64_t base_k, std::optional<Choice>& best) const;
  void fill_l1(TCubeTiling& tiling) const;

  int64_t input_bytes(int64_t elements) const { return elements * bits_ / 8; }
  int64_t column_bytes(int64_t base_n) const {
    return base_n * ((problem_.has_bias ? kSumBytes : 0) + (problem_.has_scales ? kScaleBytes : 0));
  }

  const MatmulProblem& problem_;
  const int64_t bits_;
  const int64_t strip_;  // elements in a block, or in a fractal's side if that is more
  const int64_t l1_, l0a_, l0b_, l0c_, ub_;
  const bool is_310p_;
};

Planner::Planner(const MatmulProblem& problem)
    : problem_(problem),
      bits_(bits_of(problem.a.type)),
      strip_(std::max<int64_t>(kFractal, 256 / bits_of(problem.b.type))),
      l1_(limited(problem.chip.l1Size, problem.l1_limit)),
      l0a_(limited(problem.chip.l0ASize, -1)),
      l0b_(limited(problem.chip.l0BSize, -1)),
      l0c_(limited(problem.chip.l0CSize, problem.l0c_limit)),
      ub_(limited(problem.chip.ubSize, problem.ub_limit)),
      is_310p_(problem.chip.socVersion == platform_ascendc::SocVersion::ASCEND310P) {}

// Longest first: the whole axis if it is short, then the powers of two.
std::vector<int64_t> Planner::bases(const Axis& axis, int64_t unit) const {
  const int64_t whole = round_up(axis.single > 0 ? axis.single : axis.length, unit);
  if (axis.base > 0) return {std::min<int64_t>(axis.base, whole)};
  const int64_t least = round_up(std::max(axis.least_base, 1), unit);
  const int64_t most = axis.most_base > 0 ? axis.most_base / unit * unit : std::max(kLongestBase, least);
  std::vector<int64_t> lengths;
  for (int64_t length = std::min(most, std::max(whole, least)); length >= least;) {
    lengths.push_back(length);
    const auto next = static_cast<int64_t>(std::bit_floor<uint64_t>(length - 1));
    length = length > least ? std::max(next, least) : 0;
  }
  return lengths;
}

// Kernels count on whole base tiles in each core's share, wherever the axis allows it.
std::vector<Share> Planner::shares(const Axis& axis, int64_t base, int64_t cores) const {
  if (axis.single > 0) return {{axis.single, divide_up(axis.length, axis.single)}};
  const int64_t unit = axis.single_alignment > 0 ? std::lcm<int64_t>(base, axis.single_alignment) : base;
  std::vector<Share> found;
  for (int64_t parts = 1; parts <= std::min(cores, divide_up(axis.length, unit)); ++parts) {
    const int64_t wanted = std::max<int64_t>(divide_up(axis.length, parts), axis.least_single);
    const int64_t single = std::min<int64_t>(round_up(wanted, unit), axis.length);
    if (!within(single, std::min(axis.least_single, axis.length), axis.most_single)) continue;
    if (found.empty() || found.back().single != single) found.push_back({single, divide_up(axis.length, single)});
  }
  return found;
}

// Nothing if the tile does not fit.
std::optional<int64_t> Planner::base_k_for(int64_t base_m, int64_t base_n) const {
  const int64_t sums = base_m * base_n * kSumBytes;
  if (sums > l0c_ || std::max(base_m, base_n) > kLongestMmad) return std::nullopt;
  if (problem_.has_bias && !is_310p_ && base_n * kSumBytes > limited(kBiasTableBytes, problem_.bias_table_limit)) {
    return std::nullopt;
  }
  // The kernel needs UB for the tile, and on the 310P Matmul needs as much again.
  const int64_t ub_tiles = (is_in_ub(problem_.c) ? 1 : 0) + (is_310p_ ? 1 : 0);
  const bool is_fixed = problem_.m.base > 0 && problem_.n.base > 0;
  if (!is_fixed && ub_tiles * sums > ub_) return std::nullopt;

  const Axis& k = problem_.k;
  const auto room = [&](int64_t copies) {
    const int64_t elements = std::min({l0a_ / base_m, l0b_ / base_n, (l1_ - column_bytes(base_n)) / (base_m + base_n)});
    return std::min(elements * 8 / bits_ / copies, kLongestMmad) / strip_ * strip_;
  };
  const int64_t whole = round_up(k.single > 0 ? k.single : k.length, strip_);
  const int64_t least = round_up(std::max(k.least_base, 1), strip_);
  const int64_t most = k.most_base > 0 ? k.most_base / strip_ * strip_ : kLongestMmad;
  const int64_t base_k = k.base > 0 ? std::min<int64_t>(round_up(k.base, strip_), whole)
                                    : std::min(std::max(std::min(room(2), whole), least), most);
  return base_k <= room(1) && (k.base > 0 || base_k >= least) ? std::optional(base_k) : std::nullopt;
}

void Planner::try_splits(int64_t base_m, int64_t base_n, int64_t base_k, std::optional<Choice>& best) const {
  const int64_t cores = problem_.cores;
  // With a single shape given, a core may have to take several shares in turn.
  const bool takes_turns = problem_.m.single > 0 || problem_.n.single > 0;
  const int64_t k_cores = problem_.splits_k ? cores : 1;
  for (const Share& k : shares(problem_.k, base_k, k_cores)) {
    for (const Share& n : shares(problem_.n, base_n, cores)) {
      for (const Share& m : shares(problem_.m, base_m, cores)) {
        const int64_t turns = divide_up(m.cores * n.cores * (problem_.splits_k ? k.cores : 1), cores);
        if (turns > 1 && !takes_turns) break;
        const int64_t rows = round_up(m.single, kFractal);
        const int64_t columns = round_up(n.single, kFractal);
        const int64_t loads = rows * divide_up(columns, base_n) + columns * divide_up(rows, base_m);
        const double cost =
            static_cast<double>(turns * k.single) * static_cast<double>(rows * columns + kLoadCost * loads);
        if (!best || cost < best->cost) best = {base_m, base_n, base_k, m, n, k, cost};
      }
    }
  }
}

// Each of A and B gets two steps along K, so that one loads while the other is used, unless all of K fits.
void Planner::fill_l1(TCubeTiling& tiling) const {
  const int64_t a_block = input_bytes(tiling.baseM * tiling.baseK);
  const int64_t b_block = input_bytes(tiling.baseN * tiling.baseK);
  const int64_t blocks = divide_up(tiling.singleCoreK, tiling.baseK);
  const int64_t room = (l1_ - column_bytes(tiling.baseN)) / (a_block + b_block);
  const int64_t step = blocks <= room ? blocks : std::max<int64_t>(room / 2, 1);
  const int64_t depth = blocks > room && 2 * step <= room ? 2 * step : step;
  tiling.stepM = tiling.stepN = 1;
  tiling.stepKa = tiling.stepKb = step;
  tiling.depthA1 = tiling.depthB1 = depth;
  tiling.dbL0A = 2 * a_block <= l0a_ ? 2 : 1;
  tiling.dbL0B = 2 * b_block <= l0b_ ? 2 : 1;
  tiling.dbL0C = 1;
  tiling.shareL1Size = depth * (a_block + b_block) + column_bytes(tiling.baseN);
  tiling.shareL0CSize = tiling.baseM * tiling.baseN * kSumBytes;
  tiling.transLength = is_310p_ ? std::min<int64_t>(tiling.shareL0CSize, ub_) : 0;
  tiling.shareUbSize = tiling.transLength;
}

TCubeTiling Planner::plan() const {
  // Transposing moves whole squares, and NZ is cut only between strips.
  const int64_t m_unit = problem_.a.transposed ? strip_ : kFractal;
  const int64_t c_unit =
      problem_.c.format == CubeFormat::NZ ? std::max<int64_t>(kFractal, 256 / bits_of(problem_.c.type)) : kFractal;
  const int64_t n_unit = std::max(problem_.b.transposed ? kFractal : strip_, c_unit);
  require(problem_.m.base % m_unit == 0 || problem_.m.base < 0, Status::invalid_parameter,
          "baseM is {}; it must be a multiple of {}", problem_.m.base, m_unit);
  require(problem_.n.base % n_unit == 0 || problem_.n.base < 0, Status::invalid_parameter,
          "baseN is {}; it must be a multiple of {}", problem_.n.base, n_unit);

  std::optional<Choice> best;
  bool fits = false;
  for (const int64_t base_n : bases(problem_.n, n_unit)) {
    for (const int64_t base_m : bases(problem_.m, m_unit)) {
      const std::optional<int64_t> base_k = base_k_for(base_m, base_n);
      fits |= base_k.has_value();
      if (base_k) try_splits(base_m, base_n, *base_k, best);
    }
  }
  require(
      fits, Status::invalid_parameter,
      "no base tile that SetFixSplit and SetSplitRange allow fits {} bytes of L1, {} of L0A, {} of L0B and {} of L0C",
      l1_, l0a_, l0b_, l0c_);
  require(best.has_value(), Status::invalid_parameter,
          "no single shape that SetSingleRange and SetAlignSplit allow covers the product with {} cores",
          problem_.cores);

  TCubeTiling tiling = problem_.given;
  tiling.usedCoreNum =
      std::min<int64_t>(best->m.cores * best->n.cores * (problem_.splits_k ? best->k.cores : 1), problem_.cores);
  tiling.singleCoreM = best->m.single;
  tiling.singleCoreN = best->n.single;
  tiling.singleCoreK = best->k.single;
  tiling.baseM = best->base_m;
  tiling.baseN = best->base_n;
  tiling.baseK = best->base_k;
  tiling.isBias = problem_.has_bias ? 1 : 0;
  tiling.iterateOrder = problem_.traverse == matmul_tiling::MatrixTraverse::FIRSTN ? 1 : 0;
  tiling.batchM = tiling.batchN = tiling.singleBatchM = tiling.singleBatchN = 1;
  fill_l1(tiling);
  return tiling;
}

}  // namespace

int32_t bits_of(matmul_tiling::DataType type) {
  using enum matmul_tiling::DataType;
  switch (type) {
    case DT_INT4:
      return 4;
    case DT_INT8:
    case DT_UINT8:
      return 8;
    case DT_FLOAT16:
    case DT_BF16:
    case DT_BFLOAT16:
      return 16;
    case DT_FLOAT:
    case DT_INT32:
      return 32;
    default:
      return 0;
  }
}

TCubeTiling plan_matmul(const MatmulProblem& problem) { return Planner(problem).plan(); }

}  // namespace uncanny::tiling
