// oneDNN's softmax and norms of a contiguous matrix, with the primitive made beforehand.
#include <dnnl.hpp>
#include <memory>
#include <unordered_map>

namespace {

using dnnl::memory;

constexpr auto kInference = dnnl::prop_kind::forward_inference;

struct Prepared {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  memory::desc layout;
  dnnl::primitive primitive;
  std::unordered_map<int, memory> operands;
};

std::unique_ptr<Prepared> prepared;

}  // namespace

// The type is a value of dnnl_data_type_t.
extern "C" void set_matrices(void* source, void* result, int type, int rows, int columns) {
  prepared = std::make_unique<Prepared>();
  prepared->layout = {{rows, columns}, static_cast<memory::data_type>(type), memory::format_tag::ab};
  prepared->operands = {{DNNL_ARG_SRC, {prepared->layout, prepared->engine, source}},
                        {DNNL_ARG_DST, {prepared->layout, prepared->engine, result}}};
}

extern "C" void prepare_softmax(int axis, bool gives_logarithms) {
  const auto algorithm = gives_logarithms ? dnnl::algorithm::softmax_log : dnnl::algorithm::softmax_accurate;
  prepared->primitive =
      dnnl::softmax_forward({prepared->engine, kInference, algorithm, prepared->layout, prepared->layout, axis});
}

// Without beta it is an RMS norm.
extern "C" void prepare_norm(float* gamma, float* beta, float epsilon) {
  using Flags = dnnl::normalization_flags;
  const memory::desc row({prepared->layout.get_dims()[1]}, memory::data_type::f32, memory::format_tag::a);
  prepared->operands[DNNL_ARG_SCALE] = {row, prepared->engine, gamma};
  if (beta != nullptr) prepared->operands[DNNL_ARG_SHIFT] = {row, prepared->engine, beta};
  const Flags flags = Flags::use_scale | (beta != nullptr ? Flags::use_shift : Flags::rms_norm);
  prepared->primitive = dnnl::layer_normalization_forward(
      {prepared->engine, kInference, prepared->layout, prepared->layout, epsilon, flags});
}

extern "C" void run_rows() {
  prepared->primitive.execute(prepared->stream, prepared->operands);
  prepared->stream.wait();
}
