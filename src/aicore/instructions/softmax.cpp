#include "aicore/instructions/rows.h"

namespace uncanny::aicore::rowwise {
namespace {

using Form = isa::Softmax::Form;

struct SoftmaxKind {
  static void validate(Core& core, const isa::Softmax& softmax) {
    require_tile(core, softmax.name, softmax.tile);
    if (softmax.form != Form::shifted) return;
    core.require(softmax.tile.length % isa::Softmax::kPieces == 0, "{} cannot cut rows of {} elements into {} pieces",
                 softmax.name, softmax.tile.length, isa::Softmax::kPieces);
    core.require(softmax.step != 0 || !softmax.prior_max.is_present(), "the loopCnt of {} is 0; it counts from 1",
                 softmax.name);
  }

  static Statement<12> describe(const isa::Softmax& softmax) {
    const isa::Tile& tile = softmax.tile;
    const bool is_backward = softmax.form == Form::gradient || softmax.form == Form::gradient_sum;
    return {
        softmax.name,
        isa::Pipe::v,
        {matrix("dst", Use::write, softmax.dst, tile, softmax.form != Form::gradient_sum),
         matrix("src", Use::read, softmax.src, tile),
         matrix("the gradient", Use::read, softmax.gradient, tile, is_backward),
         numbers("the sums", Use::write, softmax.sum, tile.rows),
         numbers("the maxima", Use::write, softmax.max, tile.rows),
         numbers("the means", Use::write, softmax.mean, tile.rows),
         numbers("expMax", Use::write, softmax.rescale, tile.rows),
         numbers("outReduceMax", Use::write, softmax.own_max, tile.rows),
         numbers("the given maxima", Use::read, softmax.prior_max, tile.rows),
         numbers("the given sums", Use::read, softmax.prior_sum, tile.rows),
         numbers("the given means", Use::read, softmax.prior_mean, tile.rows), scratch(softmax.scratch, tile.length)}};
  }

  static void execute(Core& core, const isa::Softmax& softmax, const Statement<12>& statement) {
    run_paced(core, simd::softmax,
              {.form = softmax.form,
               .type = softmax.tile.type,
               .rows = softmax.tile.rows,
               .length = softmax.tile.length,
               .dst = locate_matrix(core, statement.operands[0]),
               .src = locate_matrix(core, statement.operands[1]),
               .gradient = locate_matrix(core, statement.operands[2]),
               .max = locate(core, softmax.max),
               .sum = locate(core, softmax.sum),
               .mean = locate(core, softmax.mean),
               .rescale = locate(core, softmax.rescale),
               .own_max = locate(core, softmax.own_max),
               .prior_max = locate(core, softmax.prior_max),
               .prior_sum = locate(core, softmax.prior_sum),
               .prior_mean = locate(core, softmax.prior_mean),
               .scale = softmax.scale,
               .step = softmax.step});
    saturate_all(core, softmax.tile.type, statement);
  }
};

}  // namespace
}  // namespace uncanny::aicore::rowwise

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_softmax(const isa::Softmax* softmax) {
  rowwise::issue_rows<rowwise::SoftmaxKind>(current_core(UNCANNY_SITE), *softmax);
}
