#include "aicore/instructions/rows.h"

namespace uncanny::aicore::rowwise {
namespace {

using Form = isa::Norm::Form;

struct NormKind {
  static void validate(Core& core, const isa::Norm& norm) {
    require_tile(core, norm.name, norm.tile);
    core.require(norm.group_rows != 0 && norm.channels != 0 && norm.channels % norm.group_rows == 0 &&
                     norm.tile.rows % norm.channels == 0,
                 "{} cannot cut {} channels into groups of {}", norm.name, norm.channels, norm.group_rows);
  }

  static Statement<10> describe(const isa::Norm& norm) {
    const isa::Tile& tile = norm.tile;
    const Form form = norm.form;
    const bool is_backward = form == Form::gradient || form == Form::weight_gradients;
    const uint64_t weights = form == Form::group ? norm.channels : form == Form::batch ? tile.rows : tile.length;
    const uint64_t statistics = form == Form::batch ? tile.length : tile.rows / norm.group_rows;
    const Use moments_use = form == Form::given || form == Form::gradient ? Use::read : Use::write;
    const Use weights_use = form == Form::weight_gradients ? Use::write : Use::read;
    return {norm.name,
            isa::Pipe::v,
            {matrix("dst", Use::write, norm.dst, tile, form != Form::weight_gradients),
             matrix("src", Use::read, norm.src, tile),
             matrix(is_backward ? "inputDy" : "gx", Use::read, norm.other, tile, is_backward || form == Form::residual),
             matrix("resForGamma", Use::write, norm.normalized, tile, form == Form::gradient),
             numbers("gamma", weights_use, norm.gamma, weights), numbers("beta", weights_use, norm.beta, weights),
             numbers("the means", moments_use, norm.mean, statistics),
             numbers("the variances", moments_use, norm.variance, statistics),
             numbers("rstd", Use::write, norm.rstd, statistics),
             scratch(norm.scratch, form == Form::batch ? tile.rows : tile.length)}};
  }

  static void execute(Core& core, const isa::Norm& norm, const Statement<10>& statement) {
    run_paced(core, simd::norm,
              {.form = norm.form,
               .type = norm.tile.type,
               .weight_type = norm.gamma.is_present() ? norm.gamma.type : norm.beta.type,
               .rows = norm.tile.rows,
               .length = norm.tile.length,
               .dst = locate_matrix(core, statement.operands[0]),
               .src = locate_matrix(core, statement.operands[1]),
               .other = locate_matrix(core, statement.operands[2]),
               .normalized = locate_matrix(core, statement.operands[3]),
               .gamma = locate(core, norm.gamma).first,
               .beta = locate(core, norm.beta).first,
               .mean = locate(core, norm.mean),
               .variance = locate(core, norm.variance),
               .rstd = locate(core, norm.rstd),
               .epsilon = norm.epsilon,
               .alpha = norm.alpha,
               .group_rows = norm.group_rows,
               .channels = norm.channels});
    saturate_all(core, norm.tile.type, statement);
  }
};

struct JoinMomentsKind {
  static void validate(Core& core, const isa::JoinMoments& join) {
    core.require(join.sets != 0, "the abLength of WelfordFinalize is 0");
  }

  static Statement<6> describe(const isa::JoinMoments& join) {
    const auto floats = [](const char* name, Use use, isa::Local place, uint32_t count) {
      return numbers(name, use, {place, isa::Type::f32}, count);
    };
    return {"WelfordFinalize",
            isa::Pipe::v,
            {floats("outputMean", Use::write, join.mean, 1), floats("outputVariance", Use::write, join.variance, 1),
             floats("inputMean", Use::read, join.means, join.sets),
             floats("inputVariance", Use::read, join.squares, join.sets),
             numbers("counts", Use::read, join.counts, join.sets), scratch(join.scratch, join.sets)}};
  }

  static void execute(Core& core, const isa::JoinMoments& join, const Statement<6>& statement) {
    run_paced(core, simd::join_moments,
              {.mean = core.ub + join.mean.offset,
               .variance = core.ub + join.variance.offset,
               .means = core.ub + join.means.offset,
               .squares = core.ub + join.squares.offset,
               .counts = locate(core, join.counts).first,
               .sets = join.sets,
               .head_sets = join.head_sets,
               .head_count = static_cast<float>(join.head_count),
               .tail_count = static_cast<float>(join.tail_count),
               .scale = join.scale});
    saturate_all(core, isa::Type::f32, statement);
  }
};

}  // namespace
}  // namespace uncanny::aicore::rowwise

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_norm(const isa::Norm* norm) {
  rowwise::issue_rows<rowwise::NormKind>(current_core(UNCANNY_SITE), *norm);
}

void uncanny_aiv_join_moments(const isa::JoinMoments* join) {
  rowwise::issue_rows<rowwise::JoinMomentsKind>(current_core(UNCANNY_SITE), *join);
}
