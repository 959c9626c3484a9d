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

template <int lanes, typename T>
__device__ Pack<T, lanes> repeated(T value) {
  Pack<T, lanes> values;
  for (T& each : values.elements) each = value;
  return values;
}

// Lanes in whole registers. Taking them apart waits for their load, so it is best left until all loads have begun.
template <typename T, int lanes>
using Words = Pack<uint32_t, lanes * sizeof(T) / 4>;

template <typename T, int count>
__device__ Pack<T, count * 4 / sizeof(T)> taken_apart(Pack<uint32_t, count> words) {
  // Keeps the compiler from moving the work back to the load.
  for (uint32_t& word : words.elements) asm("" : "+r"(word));
  return same_bits<Pack<T, count * 4 / sizeof(T)>>(words);
}

template <typename To, typename From, int lanes>
__device__ Pack<To, lanes> converted(const Pack<From, lanes>& elements) {
  if constexpr (is_short_float<To> && lanes % 2 == 0) {
    // Rounding two at once is more than twice as quick.
    Pack<std::conditional_t<std::is_same_v<To, F16>, __half2, __nv_bfloat162>, lanes / 2> pairs;
#pragma unroll
    for (int i = 0; i < lanes / 2; ++i) {
      const float2 pair = {convert<float>(elements[2 * i]), convert<float>(elements[2 * i + 1])};
      if constexpr (std::is_same_v<To, F16>) {
        pairs[i] = __float22half2_rn(pair);
      } else {
        pairs[i] = __float22bfloat162_rn(pair);
      }
    }
    return same_bits<Pack<To, lanes>>(pairs);
  } else {
    Pack<To, lanes> results;
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) results[lane] = convert<To>(elements[lane]);
    return results;
  }
}

// The running thread's part of a sweep that was made for so many lanes. A lane that it lacks stands for its last
// one, since accesses that need no branch can all begin at once.
template <size_t N, int lanes>
class Strip {
 public:
  template <typename T>
  using Lanes = Pack<T, lanes>;

  __device__ explicit Strip(const Sweep<N>& sweep) : sweep_(sweep), offsets_(sweep.layout_.offsets(thread_index())) {
    count_ = offsets_[N] < sweep.long_strips_ ? sweep.long_lanes_ : sweep.short_lanes_;
  }

  __device__ bool has(int lane) const { return unsigned(lane) < count_; }
  __device__ Dtype dtype(int operand) const { return sweep_.operands_[operand].dtype; }
  __device__ int64_t offset(int operand, int lane) const {
    return offsets_[operand] + (lane == 0 ? 0 : min(unsigned(lane), count_ - 1)) * sweep_.operands_[operand].lane_step;
  }
  __device__ uint8_t* address(int operand, int lane) const {
    return sweep_.operands_[operand].data + offset(operand, lane);
  }

  template <typename T>
  __device__ Words<T, lanes> load_words(int operand) const {
    if (is_packed(operand)) return Words<T, lanes>::load(reinterpret_cast<const uint32_t*>(address(operand, 0)));
    Lanes<T> elements;
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) elements[lane] = *reinterpret_cast<const T*>(address(operand, lane));
    return same_bits<Words<T, lanes>>(elements);
  }
  template <typename T>
  __device__ Lanes<T> load(int operand) const {
    return taken_apart<T>(load_words<T>(operand));
  }

  // To the output. The lanes that the strip lacks must repeat its last one.
  template <typename T>
  __device__ void store(const Lanes<T>& elements) const {
    if (is_packed(0)) return same_bits<Words<T, lanes>>(elements).store(reinterpret_cast<uint32_t*>(address(0, 0)));
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) *reinterpret_cast<T*>(address(0, lane)) = elements[lane];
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
  __device__ bool is_packed(int operand) const { return sweep_.operands_[operand].is_packed && count_ == lanes; }

  const Sweep<N>& sweep_;
  typename Layout<N + 1>::Offsets offsets_;
  unsigned count_;
};

}  // namespace uncanny::cuda::maps
