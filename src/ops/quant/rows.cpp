#include "ops/quant/rows.h"

#include "ops/contiguous_rows.h"
#include "ops/recut.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kInt4PerWord = 8;
constexpr Dtypes kTableDtypes = kFloats | Dtypes{Dtype::i32, Dtype::i8};

// INT4 cannot be copied, so it must lie as the primitive needs it.
Tensor matrix_of_int4(const Tensor& tensor, int64_t rows) {
  const std::optional<Tensor> matrix = tensor.viewed_as({rows, tensor.shape[-1]});
  require(tensor.shape[-1] % 2 == 0, "{} is INT4 of shape {}; its last dimension must be even", tensor.name,
          tensor.shape);
  require_implemented(
      matrix && matrix->has_contiguous_rows() && (rows <= 1 || matrix->strides[0] % 2 == 0) && matrix->offset % 2 == 0,
      "{} of INT4 whose rows are not evenly spaced runs of whole bytes", tensor.name);
  return *matrix;
}

// Brings operands to the primitive's shapes.
class Operands {
 public:
  Operands(Plan& plan, const Tensor& x, const RowGroups& groups)
      : plan_(plan), x_(x), rows_(x.shape.without(-1).product()), groups_(groups) {}

  Tensor input(const Tensor& tensor) const {
    if (!tensor) return tensor;
    if (tensor.dtype == Dtype::i4) return matrix_of_int4(tensor, rows_);
    return with_contiguous_rows(plan_, plan_.reshaped(tensor, {rows_, tensor.shape[-1]}));
  }

  Tensor output(const Tensor& tensor, int64_t width) const {
    if (!tensor) return tensor;
    require_shape(tensor, x_.shape.with(-1, width));
    if (tensor.dtype == Dtype::i4) return matrix_of_int4(tensor, rows_);
    const std::optional<Tensor> matrix = tensor.viewed_as({rows_, width});
    return matrix && matrix->has_contiguous_rows() ? *matrix : dense_output(tensor, {rows_, width});
  }

  Tensor quantized(const Tensor& values, int64_t width) const {
    require_dtype(values, {Dtype::i8, Dtype::i4, Dtype::i32});
    if (values.dtype != Dtype::i32) return output(values, width);
    require(width % kInt4PerWord == 0, "{} is INT32, which holds INT4 in eights, but the rows have {} elements",
            values.name, width);
    return recut(output(values, width / kInt4PerWord), -1, Dtype::i4);
  }

  // FLOAT numbers, so many for each row.
  Tensor statistic(const Tensor& tensor, const Dims& each) const {
    if (!tensor) return tensor;
    require_dtype(tensor, {Dtype::f32});
    require_count(tensor, each.product());
    return dense_output(tensor, Dims{rows_} + each);
  }

  Tensor row_scales(const Tensor& tensor) const {
    if (!tensor) return tensor;
    require_dtype(tensor, kFloats);
    require_count(tensor, 1);
    return plan_.reshaped(plan_.contiguous(tensor, Dtype::f32), {rows_});
  }

  Tensor group_index() {
    const Tensor& index = groups_.index;
    if (!index) return index;
    require_dtype(index, kIndices);
    if (groups_.kind == RowGroups::Kind::of_each_row) {
      require_count(index, 1);
    } else {
      require_rank(index, 1, 1);
      group_count_ = index.count();
    }
    return plan_.reshaped(plan_.contiguous(index), {index.count()});
  }

  // After group_index.
  Tensor table(const Tensor& given, int64_t width) {
    if (!given) return given;
    require_dtype(given, kTableDtypes);
    const int64_t length = given.rank() == 0 ? 1 : given.shape[-1];
    const int64_t lines = given.rank() == 0 ? 1 : given.shape.without(-1).product();
    if (groups_.index && group_count_ == kUnknown && lines != 1) group_count_ = lines;
    const int64_t groups = !groups_.index ? rows_ : group_count_ == kUnknown ? 1 : group_count_;
    require(
        (length == width || length == 1) && (lines == groups || lines == 1),
        "{} has the shape {}; it must have rows of {} elements or of one, and either one row or one for each of the "
        "{} {}",
        given.name, given.shape, width, groups, groups_.index ? "groups" : "rows");
    Tensor matrix = plan_.reshaped(given, {lines, length});
    if (length > 1 && matrix.strides[1] > 1) matrix = plan_.contiguous(matrix);
    return matrix.restrided({lines, width}, {lines == 1 ? 0 : matrix.strides[0], length == 1 ? 0 : matrix.strides[1]});
  }

  int64_t group_count() const { return group_count_ == kUnknown ? INT64_MAX : group_count_; }

 private:
  static constexpr int64_t kUnknown = -1;

  void require_count(const Tensor& tensor, int64_t each) const {
    require(tensor.count() == rows_ * each, "{} has the shape {}; it must have {} element{} for each row of {} {}",
            tensor.name, tensor.shape, each, each == 1 ? "" : "s", x_.name, x_.shape);
  }

  Tensor dense_output(const Tensor& tensor, const Dims& shape) const {
    return plan_.contiguous_output(tensor).restrided(shape, dense_strides(shape));
  }

  Plan& plan_;
  const Tensor& x_;
  int64_t rows_, group_count_ = kUnknown;
  const RowGroups& groups_;
};

}  // namespace

void add_chain(Plan& plan, const RowChain& chain) {
  const Tensor& x = chain.x;
  require_dtype(x, kFloats | Dtypes{Dtype::i32, Dtype::i8, Dtype::i4});
  require_rank(x, 1, kMostDimensions);
  for (const Tensor* tensor : {&chain.residual, &chain.result}) require_dtype(*tensor, kFloats);
  require_shape(chain.residual, x.shape);
  require_same_dtype(chain.sum, chain.residual);
  prim::RowChain options = chain.options;
  const bool halves = options.activation == prim::RowChain::Activation::swiglu;
  const int64_t width = x.shape[-1], narrowed = halves ? width / 2 : width;
  require(!halves || width % 2 == 0, "{} has the shape {}; its last dimension must be even", x.name, x.shape);
  const Quantized& quantized = chain.quantized;
  require(width != 0 || ((!quantized.scales || quantized.scales.is_empty()) && (!chain.rstd || chain.rstd.is_empty())),
          "{} has the shape {}; its rows must not be empty", x.name, x.shape);
  const int64_t blocks = options.block != 0 ? (narrowed + options.block - 1) / options.block : 1;

  Operands operands(plan, x, chain.groups);
  const Dequantization& before = chain.dequantization;
  const std::array<Tensor, 11> in = {operands.input(x),
                                     operands.group_index(),
                                     operands.table(before.shifts, width),
                                     operands.table(before.column_scales, width),
                                     operands.row_scales(before.row_scales),
                                     operands.table(before.bias, width),
                                     operands.input(chain.residual),
                                     operands.table(chain.gamma, width),
                                     operands.table(chain.beta, width),
                                     operands.table(chain.factors, narrowed),
                                     operands.table(chain.offsets, narrowed)};
  options.grouping = chain.groups.kind;
  options.group_count = operands.group_count();
  plan.add(options, {in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7], in[8], in[9], in[10]},
           {operands.output(chain.sum, width), operands.statistic(chain.rstd, {}),
            operands.output(chain.result, narrowed), operands.quantized(quantized.values, narrowed),
            operands.statistic(quantized.scales, {blocks}), operands.statistic(quantized.zero_points, {blocks})});
}

}  // namespace uncanny::ops
