#include "backends/cuda/cudnn/graph.h"

#include <bit>

namespace uncanny::cuda::cudnn {

struct ConvolutionNames {
  cudnnBackendDescriptorType_t operation;
  Descriptor::Name windows, x, weights, y, alpha, beta;
};

namespace {

constexpr int64_t kWidestAccess = 16;

cudnnDataType_t type_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::f32:
      return CUDNN_DATA_FLOAT;
    case Dtype::f16:
      return CUDNN_DATA_HALF;
    case Dtype::bf16:
      return CUDNN_DATA_BFLOAT16;
    case Dtype::i32:
      return CUDNN_DATA_INT32;
    case Dtype::boolean:
      return CUDNN_DATA_BOOLEAN;
    default:
      fail(Status::op_internal, "cuDNN does not take {}", dtype);
  }
}

constexpr ConvolutionNames kForward = {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA};
// A transposed convolution is what cuDNN calls the gradient of a convolution's input.
constexpr ConvolutionNames kTransposed = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA};
constexpr ConvolutionNames kWeightGradient = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
                                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                                              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA};

}  // namespace

int64_t alignment_of(const Tensor& tensor) {
  return int64_t{1} << std::countr_zero(reinterpret_cast<uintptr_t>(tensor.data) | kWidestAccess);
}

Descriptor& Graph::tensor(int64_t id, const Dims& shape, const Dims& strides, Dtype dtype, int64_t alignment) {
  return make(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, type_of(dtype))
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, alignment);
}

Graph::Value Graph::operand(int index) {
  Value& value = values_[index];
  if (value.handle != nullptr || !has(index)) return value;
  const Tensor& given = operands_[index];
  const bool is_number = given.rank() == 0;
  value.shape = is_number ? Dims::filled(4, 1) : given.shape;
  value.strides = is_number ? value.shape : given.strides;
  value.handle = tensor(index, value.shape, value.strides, given.dtype, is_number ? kWidestAccess : alignment_of(given))
                     .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, is_number)
                     .finish();
  used_.push_back(index);
  return value;
}

Graph::Value Graph::inner(const Dims& shape, const Dims& strides, Dtype dtype) {
  Descriptor& value = tensor(std::ssize(operands_) + std::ssize(descriptors_), shape, strides, dtype, kWidestAccess);
  return {value.set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, true).finish(), shape, strides};
}

Descriptor& Graph::formula(cudnnPointwiseMode_t mode, Dtype computed_in) {
  return make(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
      .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, type_of(computed_in));
}

Graph::Value Graph::apply(Descriptor& formula, std::initializer_list<Value> inputs, const Value& result) {
  constexpr Descriptor::Name kInputs[] = {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                                          CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  Descriptor& operation = make(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
                              .set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, formula.finish())
                              .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result.handle);
  for (int i = 0; const Value& input : inputs) operation.set(kInputs[i++], input.handle);
  operations_.push_back(operation.finish());
  return result;
}

Graph::Value Graph::map(cudnnPointwiseMode_t mode, std::initializer_list<Value> inputs, const Value& result,
                        Dtype computed_in) {
  return apply(formula(mode, computed_in), inputs, result);
}

Graph::Value Graph::positions_along(int64_t axis, const Value& like, const Value& result, Dtype computed_in) {
  return apply(formula(CUDNN_POINTWISE_GEN_INDEX, computed_in).set(CUDNN_ATTR_POINTWISE_AXIS, axis), {like}, result);
}

Graph::Value Graph::reduce(cudnnReduceTensorOp_t fold, const Value& input, const Value& result) {
  Descriptor& reduction = make(CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
                              .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_DATA_FLOAT)
                              .set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, fold);
  operations_.push_back(make(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
                            .set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction.finish())
                            .set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, input.handle)
                            .set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, result.handle)
                            .finish());
  return result;
}

Graph::Value Graph::multiply(const Value& a, const Value& b, const Value& result, const Value& m, const Value& n,
                             const Value& k) {
  Descriptor& product = make(CUDNN_BACKEND_MATMUL_DESCRIPTOR).set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_DATA_FLOAT);
  Descriptor& operation = make(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
                              .set(CUDNN_ATTR_OPERATION_MATMUL_DESC, product.finish())
                              .set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a.handle)
                              .set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b.handle)
                              .set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, result.handle);
  if (m.handle != nullptr) operation.set(CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, m.handle);
  if (n.handle != nullptr) operation.set(CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC, n.handle);
  if (k.handle != nullptr) operation.set(CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC, k.handle);
  operations_.push_back(operation.finish());
  return result;
}

Graph::Value Graph::convolve(const prim::Convolution& convolution, const Value& x, const Value& weights,
                             const Value& result, bool accumulates) {
  slide(convolution.transposed ? kTransposed : kForward, convolution.windows, x, weights, result, accumulates);
  return result;
}

Graph::Value Graph::differentiate_weights(const prim::Convolution& convolution, const Value& x, const Value& dy,
                                          const Value& result) {
  slide(kWeightGradient, convolution.windows, x, result, dy, false);
  return result;
}

void Graph::slide(const ConvolutionNames& names, const prim::Windows& given, const Value& x, const Value& weights,
                  const Value& y, bool accumulates) {
  const int64_t dimensions = x.shape.size() - 2;
  const auto each = [&](int64_t prim::Window::* field) {
    Dims values;
    for (const prim::Window& window : std::span(given).last(dimensions)) values.push_back(window.*field);
    return values;
  };
  Descriptor& windows = make(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                            .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
                            .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
                            .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, dimensions)
                            .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, each(&prim::Window::before))
                            .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, each(&prim::Window::after))
                            .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, each(&prim::Window::dilation))
                            .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, each(&prim::Window::stride));
  operations_.push_back(make(names.operation)
                            .set(names.windows, windows.finish())
                            .set(names.x, x.handle)
                            .set(names.weights, weights.handle)
                            .set(names.y, y.handle)
                            .set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F)
                            .set(names.beta, CUDNN_TYPE_FLOAT, accumulates ? 1.0F : 0.0F)
                            .finish());
}

}  // namespace uncanny::cuda::cudnn
