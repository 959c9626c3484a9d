// How this folder's kernels reach their operands. They look up a dtype as they run, so that one kernel serves all.
#pragma once

#include <mutex>
#include <set>
#include <string>

#include "backends/cuda/convert.cuh"
#include "backends/cuda/portable/threads.cuh"
#include "primitives/copy.h"

namespace uncanny::cuda::portable {

// Up to four elements, which one thread moves at once.
struct Stretch {
  static constexpr int kMost = 4;

  // The one with this number, in a line.
  __device__ static Stretch of(int64_t number, int64_t length, int64_t start = 0, int64_t step = 1) {
    return {start + number * kMost * step, step, static_cast<int>(std::min(length - number * kMost, int64_t{kMost}))};
  }

  template <typename Visit>
  __device__ __forceinline__ void each(const Visit& visit) const {
    unrolled<kMost>([&](int i) {
      if (i < count) visit(i);
    });
  }

  int64_t first, step;
  int count;
};

constexpr int64_t stretches_in(int64_t length) { return divide_up(length, Stretch::kMost); }

// Elements of any of some types, read and written as V. If the tensor is absent, they are 0 and nothing is written.
template <typename V, class Types>
class Elements {
 public:
  using Four = Pack<V, Stretch::kMost>;

  Elements() = default;
  explicit Elements(const Tensor& tensor) : data_(tensor.data), dtype_(tensor ? tensor.dtype : Dtype::undefined) {}

  __host__ __device__ explicit operator bool() const { return dtype_ != Dtype::undefined; }

  __device__ Elements after(int64_t bytes) const {
    Elements moved = *this;
    moved.data_ += bytes;
    return moved;
  }

  __device__ V get(int64_t index, V otherwise = 0) const {
    Types::with(dtype_, [&]<typename T>(T) { otherwise = convert<V>(reinterpret_cast<const T*>(data_)[index]); });
    return otherwise;
  }
  __device__ void put(int64_t index, V value) const {
    Types::with(dtype_, [&]<typename T>(T) { reinterpret_cast<T*>(data_)[index] = convert<T>(value); });
  }

  // The lanes that a stretch lacks repeat its last one.
  __device__ Four get(const Stretch& at) const {
    Four values = {};
    Types::with(dtype_, [&]<typename T>(T) {
      const T* from = reinterpret_cast<const T*>(data_) + at.first;
      Pack<T, Stretch::kMost> stored;
      if (is_packed(from, at)) {
        const Words<T> words = Words<T>::load(reinterpret_cast<const uint32_t*>(from));
        memcpy(static_cast<void*>(&stored), &words, sizeof words);
      } else {
        unrolled<Stretch::kMost>([&](int i) { stored[i] = from[std::min(i, at.count - 1) * at.step]; });
      }
      unrolled<Stretch::kMost>([&](int i) { values[i] = convert<V>(stored[i]); });
    });
    return values;
  }
  __device__ void put(const Stretch& at, const Four& values) const {
    Types::with(dtype_, [&]<typename T>(T) {
      T* to = reinterpret_cast<T*>(data_) + at.first;
      Pack<T, Stretch::kMost> stored;
      unrolled<Stretch::kMost>([&](int i) { stored[i] = convert<T>(values[i]); });
      if (!is_packed(to, at)) return at.each([&](int i) { to[i * at.step] = stored[i]; });
      Words<T> words;
      memcpy(&words, &stored, sizeof words);
      words.store(reinterpret_cast<uint32_t*>(to));
    });
  }

 private:
  template <typename T>
  using Words = Pack<uint32_t, Stretch::kMost * sizeof(T) / sizeof(uint32_t)>;

  template <typename T>
  __device__ static bool is_packed(const T* first, const Stretch& at) {
    return at.count == Stretch::kMost && at.step == 1 && reinterpret_cast<uintptr_t>(first) % alignof(Words<T>) == 0;
  }

  uint8_t* data_ = nullptr;
  Dtype dtype_ = Dtype::undefined;
};

using Floats = Elements<float, TypeList<float, BF16, F16>>;
using Doubles = Elements<double, TypeList<double, float, BF16, F16>>;
using Wholes = Elements<int64_t, TypeList<int64_t, int32_t>>;
using AnyNumbers = Elements<double, RealTypes>;
using Truths = Elements<int32_t, TypeList<Truth>>;

// For a mask of any dtype of one byte.
inline Tensor as_truths(Tensor mask) {
  if (mask) mask.dtype = Dtype::boolean;
  return mask;
}

// Null for an absent one.
template <typename T>
T* data_of(const Tensor& tensor) {
  return tensor ? tensor.as<T>() : nullptr;
}

template <typename T>
T* scratch(Step& step, int64_t count) {
  return static_cast<T*>(step.scratch(count * sizeof(T)));
}

// For a length that may be 0, in which case nothing is divided by it.
inline Divisor divisor_of(int64_t length) { return Divisor(std::max<int64_t>(length, 1)); }

// An index as a row and a place in it.
struct Split {
  __device__ Split(int64_t index, const Divisor& length)
      : outer(length.quotient(index)), inner(index - outer * length.value()) {}

  int64_t outer, inner;
};

// Of the leading dimensions, in row-major order. Its count means nothing if they are empty.
template <size_t N>
Layout<N> layout_of(const typename Axes<N>::Tensors& tensors, int dimensions) {
  const auto axes = Axes<N>::in_row_major_order(tensors, dimensions);
  return axes.count() != 0 ? Layout<N>(axes) : Layout<N>();
}

inline __device__ void move_element(uint8_t* to, const uint8_t* from, int64_t bytes) {
  const auto move = [&]<typename T>(T) { *reinterpret_cast<T*>(to) = *reinterpret_cast<const T*>(from); };
  if (bytes == 4) return move(uint32_t{});
  if (bytes == 2) return move(uint16_t{});
  if (bytes == 1) return move(uint8_t{});
  bytes == 8 ? move(uint64_t{}) : move(std::array<uint64_t, 2>{});
}

// How many indices pass a test that fails for all those after one that fails it.
template <typename Test>
__device__ int64_t count_leading(int64_t count, const Test& passes) {
  int64_t low = 0;
  while (low < count) {
    const int64_t middle = low + (count - low) / 2;
    passes(middle) ? low = middle + 1 : count = middle;
  }
  return low;
}

// For a text that is made as the step runs, since it names operands. There are few such texts, and all are kept.
inline FaultSink fault_sink(const Step& step, std::string text) {
  static std::mutex mutex;
  static auto* texts = new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  return step.fault_sink(texts->insert(std::move(text)).first->c_str());
}

inline FaultSink index_sink(const Step& step) {
  return step.fault_sink("the index {} is out of range for a dimension of length {}");
}

// These two take an output that is absent or empty.
inline void copy(Step& step, const Tensor& from, const Tensor& to) {
  if (to && !to.is_empty()) step.run(prim::Copy{}, {from}, {to});
}
inline void fill(Step& step, const Tensor& to, const Scalar& value) {
  if (to && !to.is_empty()) step.run(prim::Fill{value}, {}, {to});
}

// Zeros of FLOAT that gather an output's sums. They are contiguous if it is.
class FloatSums {
 public:
  FloatSums(Step& step, const Tensor& out)
      : step_(step), out_(out), sums_(!out || out.dtype == Dtype::f32 ? out : step.temporary(out.shape, Dtype::f32)) {
    fill(step, sums_, 0);
  }

  const Tensor& tensor() const { return sums_; }
  float* data() const { return data_of<float>(sums_); }
  void deliver() const {
    if (out_.dtype != Dtype::f32) copy(step_, sums_, out_);
  }

 private:
  Step& step_;
  Tensor out_, sums_;
};

}  // namespace uncanny::cuda::portable
