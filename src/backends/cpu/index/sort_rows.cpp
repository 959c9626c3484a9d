#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/cpu/kernel.h"
#include "primitives/sort.h"

namespace uncanny::cpu {
namespace {

template <typename T>
void sort_as(const Tensor& matrix, std::span<int64_t> order) {
  const int64_t width = matrix.shape[1];
  const auto is_less = [](T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  std::ranges::stable_sort(order, [&](int64_t first, int64_t second) {
    const T *a = matrix.as<T>() + first * width, *b = matrix.as<T>() + second * width;
    return std::lexicographical_compare(a, a + width, b, b + width, is_less);
  });
}

void run(const prim::SortRows& /*sort*/, Operands inputs, Operands outputs) {
  const std::span order(outputs[0].as<int64_t>(), outputs[0].count());
  std::iota(order.begin(), order.end(), 0);
  inputs[0].dtype == Dtype::f64 ? sort_as<double>(inputs[0], order) : sort_as<int64_t>(inputs[0], order);
}

}  // namespace

UNCANNY_IMPLEMENT(SortRows);

}  // namespace uncanny::cpu
