// Describes a computation to cuDNN.
#pragma once

#include <deque>
#include <vector>

#include "backends/cuda/cudnn/descriptor.h"
#include "primitives/convolution.h"
#include "primitives/tensor.h"

namespace uncanny::cuda::cudnn {

// The greatest power of two, up to 16, that divides the tensor's address.
int64_t alignment_of(const Tensor& tensor);

struct ConvolutionNames;

// An operation's result is a value made beforehand, which it returns.
class Graph {
 public:
  // Empty where an operation can do without it.
  struct Value {
    Descriptor::Handle handle = nullptr;
    Dims shape = {}, strides = {};
  };

  explicit Graph(std::span<const Tensor> operands) : operands_(operands), values_(operands.size()) {}

  bool has(int index) const { return static_cast<bool>(operands_[index]); }
  // One of no dimensions is a number in the host's memory.
  Value operand(int index);
  // A value that is never stored.
  Value inner(const Dims& shape, const Dims& strides, Dtype dtype = Dtype::f32);
  Value inner(const Value& like, Dtype dtype = Dtype::f32) { return inner(like.shape, like.strides, dtype); }

  Value map(cudnnPointwiseMode_t mode, std::initializer_list<Value> inputs, const Value& result,
            Dtype computed_in = Dtype::f32);
  Value positions_along(int64_t axis, const Value& like, const Value& result, Dtype computed_in);
  Value reduce(cudnnReduceTensorOp_t fold, const Value& input, const Value& result);
  // The last three hold, for each batch, how much of m, n and k counts.
  Value multiply(const Value& a, const Value& b, const Value& result, const Value& m, const Value& n, const Value& k);
  // Adds to what the result holds, if `accumulates`. The values have as many of the windows as they need.
  Value convolve(const prim::Convolution& convolution, const Value& x, const Value& weights, const Value& result,
                 bool accumulates);
  // For a convolution that is not transposed.
  Value differentiate_weights(const prim::Convolution& convolution, const Value& x, const Value& dy,
                              const Value& result);

  std::span<const Descriptor::Handle> operations() const { return operations_; }
  // The indices of the operands that the graph uses, which cuDNN knows them by.
  std::span<const int64_t> used() const { return used_; }

 private:
  Descriptor& make(cudnnBackendDescriptorType_t kind) { return descriptors_.emplace_back(kind); }
  Descriptor& tensor(int64_t id, const Dims& shape, const Dims& strides, Dtype dtype, int64_t alignment);
  Descriptor& formula(cudnnPointwiseMode_t mode, Dtype computed_in);
  Value apply(Descriptor& formula, std::initializer_list<Value> inputs, const Value& result);
  void slide(const ConvolutionNames& names, const prim::Windows& given, const Value& x, const Value& weights,
             const Value& y, bool accumulates);

  std::span<const Tensor> operands_;
  std::vector<Value> values_;
  std::deque<Descriptor> descriptors_;
  std::vector<Descriptor::Handle> operations_;
  std::vector<int64_t> used_;
};

}  // namespace uncanny::cuda::cudnn
