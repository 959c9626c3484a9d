#include "aclnn/extra/npu_format_cast.h"
#include "api/aclnn/executor.h"
#include "api/aclnn/objects.h"
#include "ops/checks.h"
#include "ops/formats.h"

using namespace uncanny;
using api::given;

aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor* srcTensor, int dstFormat, int additionalDtype,
                                                     int64_t** dstShape, uint64_t* dstShapeSize, int* actualFormat) {
  return api::guarded([&] {
    const Tensor& source = api::object_of("srcTensor", srcTensor).view;
    const Dtype dtype = additionalDtype == ACL_DT_UNDEFINED
                            ? source.dtype
                            : api::Binder::dtype("additionalDtype", static_cast<aclDataType>(additionalDtype));
    ops::require_dtype("the data type", dtype, kAnyDtype);
    ops::require(dstFormat >= 0 && dstFormat <= ACL_FORMAT_FRACTAL_NZ_C0_8, "there is no format {}", dstFormat);
    const Dims shape = ops::storage_shape(source, dtype, static_cast<Format>(dstFormat));
    given("dstShapeSize", dstShapeSize) = shape.size();
    given("actualFormat", actualFormat) = dstFormat;
    int64_t*& lengths = given("dstShape", dstShape);
    lengths = new int64_t[shape.size()];
    std::ranges::copy(shape, lengths);
  });
}
