// Products by cuBLASLt, whose matrices are stored by columns.
#include <cublasLt.h>

#include <array>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "backends/cuda/matmul/product.h"

namespace uncanny::cuda::matmul {
namespace {

constexpr uint64_t kWorkspaceBytes = 32 << 20;
constexpr size_t kMostPlans = 1024;

void check(cublasStatus_t status, const char* doing) {
  require(status == CUBLAS_STATUS_SUCCESS, Status::internal, "cuBLASLt failed to {}: {}", doing,
          status == CUBLAS_STATUS_SUCCESS ? "" : cublasLtGetStatusString(status));
}

cublasLtHandle_t library() {
  static cublasLtHandle_t handle = [] {
    cublasLtHandle_t made = nullptr;
    check(cublasLtCreate(&made), "start");
    return made;
  }();
  return handle;
}

cudaDataType type_of(Dtype dtype) {
  return dtype == Dtype::f16    ? CUDA_R_16F
         : dtype == Dtype::bf16 ? CUDA_R_16BF
         : dtype == Dtype::f32  ? CUDA_R_32F
                                : CUDA_R_64F;
}

// The dimension that lines run along: -2 for columns and -1 for rows.
int line_axis(const Tensor& tensor) {
  if (tensor.strides[-1] == 1 && tensor.shape[-1] > 1) return -1;
  if (tensor.strides[-2] == 1 && tensor.shape[-2] > 1) return -2;
  return tensor.shape[-1] == 1 ? -1 : -2;
}

constexpr int other_axis(int axis) { return -3 - axis; }

// A matrix as the library sees it, with its lines for columns.
struct Layout {
  int64_t length, lines, pitch, batch_step;
  cudaDataType type;
  uint32_t alignment;
};

std::optional<Layout> layout_of(const Tensor& tensor, int along) {
  const int64_t length = tensor.shape[along], lines = tensor.shape[other_axis(along)];
  const int64_t pitch = lines == 1 ? length : tensor.strides[other_axis(along)];
  if (tensor.rank() > 3 || (length > 1 && tensor.strides[along] != 1) || pitch < length || pitch > INT32_MAX) return {};
  const int64_t batch_step = tensor.rank() == 3 && tensor.shape[0] > 1 ? tensor.strides[0] : 0;
  const uint64_t bits = reinterpret_cast<uintptr_t>(tensor.data) | batch_step * bytes_of(tensor.dtype);
  const auto alignment = static_cast<uint32_t>(bits % 256 == 0 ? 256 : std::min<uint64_t>(bits & -bits, 16));
  return Layout{length, lines, pitch, batch_step, type_of(tensor.dtype), alignment};
}

// D = alpha * A * B + beta * C + bias, less the addresses.
struct Problem {
  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
  bool operator==(const Problem& other) const { return bytes() == other.bytes(); }

  Layout operands[4];
  cublasOperation_t operations[2];
  cublasLtEpilogue_t epilogue;
  int32_t batch;
};
static_assert(std::has_unique_object_representations_v<Problem>);

class Plan {
 public:
  Plan(const Problem& problem, const void* bias) : is_double_(problem.operands[0].type == CUDA_R_64F) {
    check(cublasLtMatmulDescInit(&operation_, is_double_ ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                                 is_double_ ? CUDA_R_64F : CUDA_R_32F),
          "describe a product");
    set(CUBLASLT_MATMUL_DESC_TRANSA, problem.operations[0]);
    set(CUBLASLT_MATMUL_DESC_TRANSB, problem.operations[1]);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, problem.epilogue);
    if (bias != nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);

    cublasLtMatmulPreferenceOpaque_t preference;
    check(cublasLtMatmulPreferenceInit(&preference), "describe a product");
    const auto prefer = [&](int attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(
                &preference, static_cast<cublasLtMatmulPreferenceAttributes_t>(attribute), &value, sizeof value),
            "describe a product");
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
    // The other schemes round partial sums to the output's type.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    for (int i = 0; i < 4; ++i) {
      describe(&layouts_[i], problem.operands[i], problem.batch);
      prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i, problem.operands[i].alignment);
    }
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(library(), &operation_, &layouts_[0], &layouts_[1], &layouts_[2], &layouts_[3],
                                       &preference, 1, &choice_, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED && status != CUBLAS_STATUS_INVALID_VALUE)
      check(status, "choose a kernel");
    is_possible_ = status == CUBLAS_STATUS_SUCCESS && found != 0;
  }

  bool try_run(Step& step, const std::array<void*, 4>& data, const void* bias, float alpha, float beta) {
    if (!is_possible_) return false;
    if (bias != nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    const double wide_alpha = alpha, wide_beta = beta;
    const size_t bytes = choice_.workspaceSize;
    const cublasStatus_t status = cublasLtMatmul(
        library(), &operation_, is_double_ ? static_cast<const void*>(&wide_alpha) : &alpha, data[0], &layouts_[0],
        data[1], &layouts_[1], is_double_ ? static_cast<const void*>(&wide_beta) : &beta, data[2], &layouts_[2],
        data[3], &layouts_[3], &choice_.algo, bytes != 0 ? step.scratch(bytes) : nullptr, bytes, step.stream());
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    check(status, "multiply");
    return true;
  }

 private:
  template <typename Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    check(cublasLtMatmulDescSetAttribute(&operation_, attribute, static_cast<const void*>(&value), sizeof value),
          "describe a product");
  }

  static void describe(cublasLtMatrixLayout_t matrix, const Layout& layout, int32_t batch) {
    const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
      check(cublasLtMatrixLayoutSetAttribute(matrix, attribute, &value, sizeof value), "describe a matrix");
    };
    check(cublasLtMatrixLayoutInit(matrix, layout.type, layout.length, layout.lines, layout.pitch),
          "describe a matrix");
    if (batch == 1) return;
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, layout.batch_step);
  }

  cublasLtMatmulDescOpaque_t operation_;
  cublasLtMatrixLayoutOpaque_t layouts_[4];
  cublasLtMatmulHeuristicResult_t choice_ = {};
  bool is_double_, is_possible_;
};

// Each thread has its own plans, since a plan holds the address of its bias.
Plan& plan_for(const Problem& problem, const void* bias) {
  struct Hash {
    size_t operator()(const Problem& key) const { return std::hash<std::string_view>()(key.bytes()); }
  };
  thread_local std::unordered_map<Problem, Plan, Hash> plans;
  if (plans.size() == kMostPlans) plans.clear();
  return plans.try_emplace(problem, problem, bias).first->second;
}

// One aligned line, which every line of the output gets.
bool is_bias(const Product& product, int along) {
  const Tensor& addend = product.addend;
  return product.beta == 1 && addend.dtype == product.a.dtype && addend.strides[along] == 1 &&
         addend.strides[other_axis(along)] == 0 && (addend.rank() == 2 || addend.strides[0] == 0) &&
         reinterpret_cast<uintptr_t>(addend.data) % 16 == 0;
}

}  // namespace

bool suits_library(const Tensor& factor) { return layout_of(factor, line_axis(factor)).has_value(); }

bool try_library(Step& step, const Product& product) {
  const Tensor &addend = product.addend, &out = product.out;
  if ((out.dtype != product.a.dtype && out.dtype != Dtype::f32) || (addend && addend.dtype != out.dtype)) return false;
  // An output that lies by rows is the transpose of b's transpose times a's.
  const int along = line_axis(out);
  const Tensor &first = along == -2 ? product.a : product.b, &second = along == -2 ? product.b : product.a;
  const bool has_bias = addend && is_bias(product, along), has_matrix = addend && !has_bias;
  const Tensor& added = has_matrix ? addend : out;
  const auto a = layout_of(first, line_axis(first)), b = layout_of(second, line_axis(second));
  const auto c = layout_of(added, along), d = layout_of(out, along);
  if (!a || !b || !c || !d) return false;

  const auto operation = [&](const Tensor& factor) { return line_axis(factor) == along ? CUBLAS_OP_N : CUBLAS_OP_T; };
  const Problem problem = {.operands = {*a, *b, *c, *d},
                           .operations = {operation(first), operation(second)},
                           .epilogue = has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT,
                           .batch = static_cast<int32_t>(out.rank() == 3 ? out.shape[0] : 1)};
  const void* bias = has_bias ? addend.data : nullptr;
  return plan_for(problem, bias)
      .try_run(step, {first.data, second.data, added.data, out.data}, bias, product.alpha,
               has_matrix ? product.beta : 0);
}

}  // namespace uncanny::cuda::matmul
