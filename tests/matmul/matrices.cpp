#include "matmul/matrices.h"

#include "acl/acl.h"

namespace model {

Dense::Dense(Random& random, uint32_t rows, uint32_t columns) : Dense(rows, columns) {
  for (double& value : values) value = static_cast<double>(random.between(0, 6)) - 3;
}

Dense Dense::transposed(bool really) const {
  if (!really) return *this;
  Dense other(columns, rows);
  for (size_t i = 0; i < values.size(); ++i) other(i % columns, i / columns) = values[i];
  return other;
}

Dense Dense::part(uint32_t row, uint32_t column, uint32_t height, uint32_t width) const {
  Dense other(std::min(height, rows - row), std::min(width, columns - column));
  for (size_t i = 0; i < other.values.size(); ++i) {
    other.values[i] = (*this)(row + i / other.columns, column + i % other.columns);
  }
  return other;
}

Dense operator*(const Dense& a, const Dense& b) {
  Dense c(a.rows, b.columns);
  for (uint32_t row = 0; row < a.rows; ++row) {
    double* sums = &c(row, 0);
    const double* right = b.values.data();
    for (uint32_t k = 0; k < a.columns; ++k) {
      const double left = a(row, k);
      for (uint32_t column = 0; column < b.columns; ++column) sums[column] += left * *right++;
    }
  }
  return c;
}

Dense operator+(Dense a, const Dense& b) {
  for (size_t i = 0; i < a.values.size(); ++i) a.values[i] += b.values[i % b.values.size()];
  return a;
}

size_t Storage::index(uint32_t row, uint32_t column) const {
  if (strip == 0) return size_t{row} * columns + column;
  return (size_t{column / strip} * divide_up(rows, 16) * 16 + row) * strip + column % strip;
}

size_t Storage::count() const {
  return strip == 0 ? size_t{rows} * columns : index(0, divide_up(columns, strip) * strip);
}

// As floats, the noise is NaN, which spoils any sum that takes it in.
Buffer::Buffer(const Dtype& type, size_t count)
    : type_(type), expected_(count * type.bits / 8 + 64, 0xff), device_(expected_.size()) {
  upload();
}

Buffer::Buffer(const Dtype& type, const Dense& matrix, Storage storage) : Buffer(type, storage.count()) {
  expect(matrix, storage);
  upload();
}

void Buffer::set(size_t index, Bits pattern) {
  if (type_.bits == 4) {
    const uint32_t shift = index % 2 * 4;
    expected_.at(index / 2) = (expected_[index / 2] & (0xf0 >> shift)) | (pattern & 0xf) << shift;
  } else {
    std::memcpy(&expected_.at(index * type_.bytes()), &pattern, type_.bytes());
  }
}

void Buffer::expect(const Dense& matrix, Storage storage, size_t offset) {
  for (size_t i = 0; i < matrix.values.size(); ++i) {
    set(offset + storage.index(i / matrix.columns, i % matrix.columns), type_.encode(matrix.values[i] + 0.0));
  }
}

std::string Buffer::difference() const {
  const std::vector<uint8_t> actual = device_.read();
  const size_t bytes = type_.bytes();
  if (actual == expected_) return "";
  for (size_t at = 0; at < actual.size(); at += bytes) {
    Bits got = 0, wanted = 0;
    std::memcpy(&got, &actual[at], bytes);
    std::memcpy(&wanted, &expected_[at], bytes);
    if (got == wanted || type_.decode(got) == type_.decode(wanted)) continue;
    return "element " + std::to_string(at / bytes) + " is " + std::to_string(type_.decode(got)) + ", not " +
           std::to_string(type_.decode(wanted));
  }
  return "";
}

tiling::TCubeTiling tiling_for(const Dtype& type, int32_t m, int32_t n, int32_t k, std::array<int32_t, 3> base) {
  using Type = matmul_tiling::DataType;
  const Type width = type.bits == 4    ? Type::DT_INT4
                     : type.bits == 8  ? Type::DT_INT8
                     : type.bits == 16 ? Type::DT_FLOAT16
                                       : Type::DT_FLOAT;
  matmul_tiling::MatmulApiTiling planner;
  planner.SetAType(matmul_tiling::TPosition::GM, matmul_tiling::CubeFormat::ND, width, type.bits < 16);
  planner.SetBType(matmul_tiling::TPosition::GM, matmul_tiling::CubeFormat::ND, width);
  planner.EnableBias(true);
  planner.SetOrgShape(m, n, k);
  planner.SetFixSplit(base[0], base[1], base[2]);
  tiling::TCubeTiling tiling;
  EXPECT_EQ(planner.GetTiling(tiling), 0);
  return tiling;
}

std::string launch(uint32_t blocks, const std::function<void()>& body, KernelMetaType type) {
  using namespace uncanny::isa;
  const KernelCode code{[](const void* function) { (*static_cast<const std::function<void()>*>(function))(); }, type,
                        true};
  const Kernel kernel{kKernelVersion, true, false, "product", &code, &code};
  testing::internal::CaptureStderr();
  const int status = uncanny_run(&kernel, blocks, &body);
  const std::string printed = testing::internal::GetCapturedStderr();
  return status == ACL_SUCCESS ? "" : std::to_string(status) + ": " + printed;
}

}  // namespace model
