#include "profile/costs.h"

#include <algorithm>

namespace uncanny::profile {
namespace {

using enum isa::Memory;

constexpr Path kPaths[] = {
    {global, l1, false, 206, 174},
    {global, l1, true, 808, 157},
    {global, ub, false, 193, 126},
    {global, l0a, false, 192, 158},
    {global, l0b, false, 179, 121},
    {ub, global, false, 88, 73},
    {ub, ub, false, 0, 256},
    {l0c, global, false, 18, 123},
    {l0c, global, true, 44, 150},
    {l1, l0a, false, 0, 256},
    {l1, l0b, false, 0, 128},
    {l1, bias_table, false, 0, 33},
    {l1, fixpipe_buffer, false, 15, 33},
};

constexpr Rate measured(std::string_view name, float cycles) { return {name, cycles, cycles}; }

// For what no curve covers. A high-level call gets the sum of the basic instructions that its method needs.
constexpr Rate assumed(std::string_view name, float narrow, float wide) { return {name, narrow, wide, true}; }
constexpr Rate assumed(std::string_view name, float cycles) { return assumed(name, cycles, cycles); }
// One that computes halves as floats.
constexpr Rate widened(std::string_view name, float wide) { return assumed(name, 2 * wide + 4, wide); }

// Any other takes one cycle. The curves give two to those with two sources, which is their bank conflict.
constexpr Rate kRates[] = {
    {"Exp", 4, 2},
    {"Ln", 4, 2},
    {"Sqrt", 4, 2},
    measured("Div", 4),
    measured("Compare", 2),
    measured("Select", 2),
    measured("MulAddDst", 6),
    measured("FusedMulAdd", 6),
    measured("MulAddRelu", 6),
    measured("Gatherb", 2),
    {"Gather", 24, 12},
    measured("GatherMask", 14),
    measured("MrgSort", 16),
    {"BlockReduceSum", 7, 1},
    {"BlockReduceMax", 7, 1},
    {"BlockReduceMin", 7, 1},
    {"WholeReduceSum", 7, 3},
    measured("WholeReduceMax", 7),
    measured("WholeReduceMin", 7),

    assumed("ReduceSum", 7, 3),
    assumed("ReduceMax", 7),
    assumed("ReduceMin", 7),
    assumed("Sum", 7, 3),
    assumed("Mean", 7, 3),
    assumed("Scatter", 24, 12),
    assumed("Sort32", 16),
    assumed("RpSort16", 16),
    assumed("MrgSort4", 16),
    assumed("Sort", 64),
    assumed("TopK", 128, 64),
    assumed("Transpose", 2),
    assumed("TransDataTo5HD", 2),
    assumed("TransData", 4),
    assumed("BilinearInterpolation", 8),
    widened("CumSum", 6),
    assumed("ReduceXorSum", 12),
    assumed("AscendQuant", 4),
    assumed("AscendDequant", 4),
    assumed("AscendAntiQuant", 4),
    assumed("DropOut", 3),

    widened("Sin", 24),
    widened("Cos", 24),
    widened("Tan", 32),
    widened("Asin", 32),
    widened("Acos", 34),
    widened("Atan", 40),
    widened("Sinh", 10),
    widened("Cosh", 10),
    widened("Tanh", 12),
    widened("Asinh", 16),
    widened("Acosh", 12),
    widened("Atanh", 10),
    widened("Erf", 28),
    widened("Erfc", 36),
    widened("Lgamma", 64),
    widened("Digamma", 64),
    widened("Power", 16),
    widened("Fmod", 8),
    assumed("Log2", 5, 3),
    assumed("Log10", 5, 3),
    widened("Floor", 1),
    widened("Ceil", 1),
    widened("Round", 1),
    widened("Trunc", 1),
    widened("Frac", 2),
    assumed("Sign", 8),
    assumed("Xor", 4),
    assumed("Sigmoid", 11, 9),
    assumed("Silu", 10, 8),
    assumed("Swish", 10, 8),
    widened("Gelu", 14),
    widened("FasterGelu", 12),
    widened("FasterGeluV2", 14),
    widened("SwiGLU", 9),
    widened("GeGLU", 15),
    widened("ReGlu", 2),

    widened("SoftMax", 11),
    widened("LogSoftMax", 13),
    widened("SimpleSoftMax", 7),
    widened("SoftmaxFlash", 12),
    widened("SoftmaxFlashV2", 7),
    widened("SoftmaxFlashV3", 10),
    widened("SoftmaxGrad", 6),
    widened("SoftmaxGradFront", 3),
    widened("RmsNorm", 6),
    widened("LayerNorm", 10),
    widened("GroupNorm", 10),
    widened("BatchNorm", 10),
    widened("DeepNorm", 12),
    widened("Normalize", 4),
    widened("LayerNormGrad", 18),
    widened("LayerNormGradBeta", 3),
    assumed("WelfordFinalize", 8),
};

constexpr Costs kAtlasA2{.is_calibrated = true,
                         .paths = kPaths,
                         .rates = kRates,
                         .miss_slowdown = 126.0F / 47,
                         .instruction_issue = 10,
                         .flag_issue = 4,
                         .scalar_access = 10,
                         .scalar_miss = 193,
                         .cross_flag_latency = 200,
                         .vector_latency = 24,
                         .shortest_vector = 3,
                         .mmad_setup = 23,
                         .float_steps = 2,
                         .bank_groups = 16,
                         .bank_tier_bytes = 64 << 10,
                         .read_write_conflict = 0.125};

// Nothing is published for it.
constexpr Costs kAtlasInference = [] {
  Costs costs = kAtlasA2;
  costs.is_calibrated = false;
  costs.bank_groups = 0;
  return costs;
}();

}  // namespace

// A path with no curve gets that of its plain form, or else a middling one.
Path Costs::path(isa::Memory from, isa::Memory to, bool reorders) const {
  const auto found = std::ranges::find_if(
      paths, [&](const Path& path) { return path.from == from && path.to == to && path.reorders == reorders; });
  if (found != paths.end()) return *found;
  return reorders ? path(from, to, false) : Path{from, to, false, 20, 128};
}

Rate Costs::rate(std::string_view name) const {
  const auto found = std::ranges::find(rates, name, &Rate::name);
  return found != rates.end() ? *found : measured(name, 1);
}

const Costs& costs_of(const Chip& chip) { return chip.family == isa::Family::ascend310p ? kAtlasInference : kAtlasA2; }

}  // namespace uncanny::profile
