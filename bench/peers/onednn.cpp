// oneDNN's matrix product, with the primitive made beforehand.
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

struct Matrix {
  void* elements;
  int64_t type;  // a value of dnnl_data_type_t
  int64_t rows, columns, row_stride, column_stride;
};

extern "C" void prepare_product(const Matrix* matrices) {
  using dnnl::memory;
  prepared = std::make_unique<Prepared>();
  const auto memory_of = [](const Matrix& matrix) {
    const memory::desc layout({matrix.rows, matrix.columns}, static_cast<memory::data_type>(matrix.type),
                              memory::dims{matrix.row_stride, matrix.column_stride});
    return memory(layout, prepared->engine, matrix.elements);
  };
  const memory left = memory_of(matrices[0]);
  const memory right = memory_of(matrices[1]);
  const memory result = memory_of(matrices[2]);
  prepared->operands = {{DNNL_ARG_SRC, left}, {DNNL_ARG_WEIGHTS, right}, {DNNL_ARG_DST, result}};
  prepared->product = dnnl::matmul({prepared->engine, left.get_desc(), right.get_desc(), result.get_desc()});
}

extern "C" void run_product() {
  prepared->product.execute(prepared->stream, prepared->operands);
  prepared->stream.wait();
}
