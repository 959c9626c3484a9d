// Running products and extremes.
#include "backends/cuda/portable/fold.cuh"
#include "primitives/running.h"

namespace uncanny::cuda::portable::running {
namespace {

using prim::Lines;

// Its elements are numbered as if it were contiguous.
template <class Numbers>
struct Input {
  explicit Input(const Tensor& tensor) : numbers(tensor), layout(layout_of<1>({&tensor}, tensor.rank())) {}
  __device__ auto operator[](int64_t index) const { return numbers.after(layout.offsets(index)[0]).get(0); }

  Numbers numbers;
  Layout<1> layout;
};

// Integers are multiplied without their signs, so that they wrap.
template <typename V, class Numbers>
void multiply_along(Step& step, const Lines& lines, const Tensor& given, const Tensor& out) {
  const Input<Numbers> x(given);
  const Numbers products(out);
  scan<V>(
      step, lines.count, lines.length, lines.width, [=] __device__(int64_t index) { return static_cast<V>(x[index]); },
      std::multiplies<V>(), [=] __device__(int64_t index, V product) { products.put(index, product); });
}

void run(Step& step, const prim::RunningProduct& product, Operands inputs, Operands outputs) {
  const auto work = kReals.has(inputs[0].dtype) ? multiply_along<double, Doubles> : multiply_along<uint64_t, Wholes>;
  work(step, Lines(inputs[0], product.axis, product.axis + 1), inputs[0], outputs[0]);
}

template <typename V>
struct Leader {
  V value;
  int64_t index;
};

template <typename V>
struct Later {
  __device__ Leader<V> operator()(const Leader<V>& earlier, const Leader<V>& later) const {
    const bool leads = is_minimum ? later.value <= earlier.value : later.value >= earlier.value;
    return leads || later.value != later.value ? later : earlier;
  }

  bool is_minimum;
};

template <typename V, class Numbers>
void lead_along(Step& step, const prim::RunningExtreme& extreme, const Tensor& given, Operands outputs) {
  const Lines lines(given, extreme.axis, extreme.axis + 1);
  const Input<Numbers> x(given);
  const Numbers values(outputs[0]);
  const Wholes places(outputs[1]);
  scan<Leader<V>>(
      step, lines.count, lines.length, lines.width,
      [=] __device__(int64_t index) { return Leader<V>{x[index], index}; }, Later<V>{extreme.is_minimum},
      [=] __device__(int64_t index, Leader<V> leader) {
        values.put(index, leader.value);
        places.put(index, leader.index / lines.width % lines.length);
      });
}

void run(Step& step, const prim::RunningExtreme& extreme, Operands inputs, Operands outputs) {
  const auto work = kReals.has(inputs[0].dtype) ? lead_along<double, Doubles> : lead_along<int64_t, Wholes>;
  work(step, extreme, inputs[0], outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(RunningProduct);
UNCANNY_IMPLEMENT(RunningExtreme);

}  // namespace uncanny::cuda::portable::running
