// oneDNN's matrix product on row-major operands, with the primitive made beforehand.
#include <dnnl.hpp>
#include <memory>
#include <unordered_map>

namespace {

struct Prepared {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  dnnl::matmul product;
  std::unordered_map<int, dnnl::memory> operands;
};

std::unique_ptr<Prepared> prepared;

}  // namespace

// The types are values of dnnl_data_type_t.
extern "C" void prepare_product(void* a, void* b, void* c, int in_type, int out_type, int m, int k, int n) {
  using dnnl::memory;
  prepared = std::make_unique<Prepared>();
  const auto matrix = [](int rows, int columns, int type, void* elements) {
    return memory({{rows, columns}, static_cast<memory::data_type>(type), memory::format_tag::ab}, prepared->engine,
                  elements);
  };
  const memory left = matrix(m, k, in_type, a);
  const memory right = matrix(k, n, in_type, b);
  const memory result = matrix(m, n, out_type, c);
  prepared->operands = {{DNNL_ARG_SRC, left}, {DNNL_ARG_WEIGHTS, right}, {DNNL_ARG_DST, result}};
  prepared->product = dnnl::matmul({prepared->engine, left.get_desc(), right.get_desc(), result.get_desc()});
}

extern "C" void run_product() {
  prepared->product.execute(prepared->stream, prepared->operands);
  prepared->stream.wait();
}
