#include "aclnn/extra/trans_matmul_weight.h"
#include "api/aclnn/executor.h"
#include "api/aclnn/objects.h"
#include "ops/matmul/factors.h"

using namespace uncanny;

namespace {

void calculate_size(const aclIntArray* shape, aclDataType type, uint64_t* size) {
  require(size != nullptr, Status::op_null_parameter, "weightTensorSize is null");
  const Dims lengths = api::Binder::ints("tensorShape", shape);
  const Dtype dtype = api::Binder::dtype("dataType", type);
  ops::require_dtype("dataType", dtype, kFloats | Dtypes{Dtype::i8});
  ops::require(std::ranges::all_of(lengths, [](int64_t length) { return length > 0 && length < int64_t{1} << 48; }),
               "tensorShape is {}; each length must be 1 to 2^48", lengths);
  const Tensor weight{
      .shape = lengths, .strides = dense_strides(lengths), .name = "tensorShape", .buffer = 0, .dtype = dtype};
  *size = ops::Fractals(weight).strips.count();
}

}  // namespace

aclnnStatus aclnnCalculateMatmulWeightSize(const aclIntArray* tensorShape, uint64_t* weightTensorSize) {
  return api::guarded([&] { calculate_size(tensorShape, ACL_FLOAT16, weightTensorSize); });
}

aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray* tensorShape, aclDataType dataType,
                                             uint64_t* weightTensorSize) {
  return api::guarded([&] { calculate_size(tensorShape, dataType, weightTensorSize); });
}
