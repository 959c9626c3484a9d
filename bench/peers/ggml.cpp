// One small graph on ggml's CPU back end.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <ggml.h>

#include <utility>
#include <vector>

namespace {

ggml_backend_t backend = nullptr;
ggml_context* context = nullptr;
ggml_backend_buffer_t buffer = nullptr;
ggml_cgraph* graph = nullptr;
std::vector<std::pair<ggml_tensor*, const void*>> operands;

}  // namespace

// Frees the last graph.
extern "C" ggml_context* begin_graph(int threads) {
  if (backend == nullptr) backend = ggml_backend_cpu_init();
  ggml_backend_cpu_set_n_threads(backend, threads);
  ggml_backend_buffer_free(std::exchange(buffer, nullptr));
  ggml_free(context);
  operands.clear();
  return context = ggml_init({64 * ggml_tensor_overhead() + ggml_graph_overhead(), nullptr, true});
}

// The values of a quantised operand are floats.
extern "C" ggml_tensor* new_operand(ggml_type type, const int64_t* lengths, const void* values) {
  return operands.emplace_back(ggml_new_tensor(context, type, 4, lengths), values).first;
}

extern "C" void end_graph(ggml_tensor* result) {
  graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, result);
  buffer = ggml_backend_alloc_ctx_tensors(context, backend);
  for (const auto& [tensor, values] : operands) {
    if (ggml_is_quantized(tensor->type)) {
      ggml_quantize_chunk(tensor->type, static_cast<const float*>(values), tensor->data, 0, ggml_nrows(tensor),
                          tensor->ne[0], nullptr);
    } else {
      ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
    }
  }
}

extern "C" void run_graph() { ggml_backend_graph_compute(backend, graph); }
