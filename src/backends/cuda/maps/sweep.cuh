// Shares out work in which each element stands alone. A thread takes a strip: a few elements along one axis.
#pragma once

#include <cstring>

#include "backends/cuda/convert.cuh"
#include "backends/cuda/layout.cuh"

namespace uncanny::cuda::maps {

inline constexpr int kThreads = 256;

inline __device__ int64_t thread_index() { return int64_t{blockIdx.x} * kThreads + threadIdx.x; }

// Starts at least so many threads.
template <typename... Parameters>
void launch(Step& step, void (*kernel)(Parameters...), int64_t threads, const auto&... arguments) {
  step.launch(kernel, divide_up(threads, kThreads), kThreads, 0, arguments...);
}

template <typename To, typename From>
__device__ To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

inline void require_whole_bytes(const Tensor& tensor) {
  require(tensor.dtype != Dtype::i4, Status::op_unsupported, "a copy of INT4 elements is not implemented");
}

// An operand with no memory, whose offsets say where an element is.
inline Tensor counter(const Dims& strides) { return {.strides = strides, .dtype = Dtype::u8}; }

// A strip's elements are neighbours if the output then takes them in one access. If not, they lie far apart, so that
// it is neighbouring threads whose accesses combine.
template <size_t N>
class Sweep {
 public:
  // The first tensor is the output, which is not empty.
  Sweep(const typename Axes<N>::Tensors& tensors, int lanes)
      : Sweep(tensors, Axes<N>::in_memory_order(tensors), lanes) {}

  Sweep(const typename Axes<N>::Tensors& tensors, Axes<N> axes, int lanes, bool may_pack = true) {
    axes.pad_to(1);
    const bool packs = may_pack && axes[0].length >= lanes && lanes * bytes_of(tensors[0]->dtype) <= kMostPackedBytes &&
                       can_pack(*tensors[0], axes, 0, lanes);
    const int along = packs || axes[0].length >= lanes * kWarp ? 0 : longest(axes);
    const int64_t length = axes[along].length;
    const int64_t strips = divide_up(length, lanes);
    for (size_t i = 0; i < N; ++i) {
      operands_[i] = {tensors[i]->data, axes[along].steps[i] * (packs ? 1 : strips), tensors[i]->dtype,
                      packs && can_pack(*tensors[i], axes, i, lanes)};
    }
    long_strips_ = packs ? length / lanes : length % strips;
    short_lanes_ = static_cast<int>(packs ? length % lanes : length / strips);
    long_lanes_ = packs ? lanes : short_lanes_ + 1;
    for (int axis = 0; axis < axes.rank(); ++axis) {
      typename Layout<N + 1>::Offsets steps;
      for (size_t i = 0; i < N; ++i) steps[i] = axes[axis].steps[i] * (packs && axis == along ? lanes : 1);
      steps[N] = axis == along ? 1 : 0;
      layout_.add_outer(axis == along ? strips : axes[axis].length, steps);
    }
  }

  __host__ __device__ int64_t threads() const { return layout_.count(); }

 private:
  template <size_t, int>
  friend class Strip;

  static constexpr int64_t kMostPackedBytes = 32;

  struct Operand {
    uint8_t* data;
    int64_t lane_step;
    Dtype dtype;
    bool is_packed;
  };

  static bool can_pack(const Tensor& tensor, const Axes<N>& axes, size_t operand, int lanes) {
    const int64_t size = bytes_of(tensor.dtype);
    auto bits = reinterpret_cast<int64_t>(tensor.data);
    for (int axis = 1; axis < axes.rank(); ++axis) bits |= axes[axis].steps[operand];
    return axes[0].steps[operand] == size && (bits & (std::min<int64_t>(size * lanes, 16) - 1)) == 0;
  }

  static int longest(const Axes<N>& axes) {
    return static_cast<int>(std::ranges::max_element(axes, {}, &Axes<N>::Axis::length) - axes.begin());
  }

  Operand operands_[N];
  int64_t long_strips_;  // the first along their axis
  int long_lanes_, short_lanes_;
  Layout<N + 1> layout_;  // the last offset is the strip's number along its axis
};

// The running thread's part of a sweep that was made for so many lanes. Lanes that it lacks are loaded as zeros.
template <size_t N, int lanes>
class Strip {
 public:
  template <typename T>
  using Lanes = Pack<T, lanes>;

  __device__ explicit Strip(const Sweep<N>& sweep) : sweep_(sweep), offsets_(sweep.layout_.offsets(thread_index())) {
    count_ = offsets_[N] < sweep.long_strips_ ? sweep.long_lanes_ : sweep.short_lanes_;
  }

  __device__ bool has(int lane) const { return lane < count_; }
  __device__ Dtype dtype(int operand) const { return sweep_.operands_[operand].dtype; }
  __device__ int64_t offset(int operand, int lane) const {
    return offsets_[operand] + lane * sweep_.operands_[operand].lane_step;
  }
  __device__ uint8_t* address(int operand, int lane) const {
    return sweep_.operands_[operand].data + offset(operand, lane);
  }

  template <typename T>
  __device__ Lanes<T> load(int operand) const {
    // The two ways meet in whole registers. Otherwise the first would wait for its load, to take it apart.
    Words<T> words;
    if (is_packed(operand)) {
      words = Words<T>::load(reinterpret_cast<const uint32_t*>(address(operand, 0)));
    } else {
      Lanes<T> elements = {};
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) {
        if (has(lane)) elements[lane] = *reinterpret_cast<const T*>(address(operand, lane));
      }
      words = same_bits<Words<T>>(elements);
    }
    return same_bits<Lanes<T>>(words);
  }

  // To the output.
  template <typename T>
  __device__ void store(const Lanes<T>& elements) const {
    if (is_packed(0)) return same_bits<Words<T>>(elements).store(reinterpret_cast<uint32_t*>(address(0, 0)));
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      if (has(lane)) *reinterpret_cast<T*>(address(0, lane)) = elements[lane];
    }
  }

  template <typename To, typename From>
  __device__ static Lanes<To> converted(const Lanes<From>& elements) {
    Lanes<To> results;
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) results[lane] = convert<To>(elements[lane]);
    return results;
  }

  // These two convert from and to whichever of the types the operand has.
  template <typename T, class Types>
  __device__ Lanes<T> load_any(int operand) const {
    Lanes<T> values = {};
    Types::with(dtype(operand), [&]<typename From>(From) { values = converted<T>(load<From>(operand)); });
    return values;
  }
  template <class Types, typename T>
  __device__ void store_any(const Lanes<T>& values) const {
    Types::with(dtype(0), [&]<typename To>(To) { store(converted<To>(values)); });
  }

 private:
  template <typename T>
  using Words = Pack<uint32_t, lanes * sizeof(T) / 4>;

  __device__ bool is_packed(int operand) const { return sweep_.operands_[operand].is_packed && count_ == lanes; }

  const Sweep<N>& sweep_;
  typename Layout<N + 1>::Offsets offsets_;
  int count_;
};

}  // namespace uncanny::cuda::maps
