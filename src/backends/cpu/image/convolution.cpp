// What our own methods decline goes to oneDNN, which is fastest with the channels last. Each thread turns a tile that
// way, convolves it alone and turns it back, all within its cache. So there are no large temporaries, and the number of
// threads does not change the sums' order.
#include "primitives/convolution.h"

#include <thread>

#include "backends/cpu/image/methods.h"
#include "backends/cpu/image/tiling.h"
#include "backends/cpu/image/weights.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/onednn.h"
#include "backends/cpu/parts.h"

namespace uncanny::cpu {
namespace {

using dnnl::memory;

Tensor channels_last(const Dims& shape, Dtype dtype, void* data = nullptr) {
  Tensor tensor = {.shape = shape, .strides = shape, .data = static_cast<uint8_t*>(data), .buffer = 0, .dtype = dtype};
  int64_t stride = 1;
  for (const int axis : {1, 4, 3, 2, 0}) tensor.strides[axis] = std::exchange(stride, stride * shape[axis]);
  return tensor;
}

class Convolver {
 public:
  Convolver(const prim::Convolution& whole, Operands inputs, const Tensor& y)
      : x_(inputs[0]),
        weights_(inputs[1]),
        bias_(inputs[2]),
        y_(y),
        tile_(whole, x_.shape, y.shape, /*is_plain=*/false),
        cuts_groups_(whole.groups > 1),
        is_transposed_(whole.transposed) {
    const bool is_bf16 = x_.dtype == Dtype::bf16 && weights_.dtype == Dtype::bf16 && y.dtype == Dtype::bf16;
    dtype_ = is_bf16 ? Dtype::bf16 : Dtype::f32;
    callers_ = &primitive();
    if (is_bf16 && !callers_->is_fast()) {
      dtype_ = Dtype::f32;
      callers_ = &primitive();
    }
    if (!callers_->is_fast()) {
      tile_ = Tiling(whole, x_.shape, y.shape, /*is_plain=*/true);
      callers_ = &primitive();
    }
  }

  void run() const {
    const WeightLayout layout(callers_->layout_of(DNNL_ARG_WEIGHTS), 5 - tile_.axis,
                              /*flips=*/is_transposed_ && !tile_.convolution.transposed);
    const int64_t chunk_bytes = (layout.bytes() + 63) & -int64_t{64};
    const int64_t tiles = tile_.tiles_per_chunk();
    const int64_t tile_cost = tile_.products / 2 + (tile_.x.product() + tile_.y.product()) * 4 * sizeof(float);
    // Weights that one tile uses are best packed just before it.
    const Scratch shared(tiles > 1 ? tile_.chunks * chunk_bytes : 0);
    if (tiles > 1) {
      parallel_for(tile_.chunks, 8 * chunk_bytes, [&](int64_t begin, int64_t end) {
        for (int64_t chunk = begin; chunk < end; ++chunk)
          pack_weights(weights_of(chunk), layout, dtype_, shared.as<uint8_t>() + chunk * chunk_bytes);
      });
    }
    const std::thread::id caller = std::this_thread::get_id();
    parallel_for(tile_.chunks * tiles, tile_cost, [&](int64_t begin, int64_t end) {
      const Scratch own(tiles > 1 ? 0 : chunk_bytes), x(tile_.x.product() * bytes_of(dtype_));
      onednn::Primitive& convolution = std::this_thread::get_id() == caller ? *callers_ : primitive();
      for (int64_t i = begin; i < end; ++i) {
        const Place place = {.chunk = i / tiles, .batch = i % tiles / tile_.bands, .band = i % tile_.bands};
        uint8_t* weights = tiles > 1 ? shared.as<uint8_t>() + place.chunk * chunk_bytes : own.as<uint8_t>();
        if (tiles == 1) pack_weights(weights_of(place.chunk), layout, dtype_, weights);
        if (i == begin || tiles > 1 || cuts_groups_) load_input(place, x.as<uint8_t>());
        convolve(convolution, place, x.as<uint8_t>(), weights);
      }
    });
  }

 private:
  struct Place {
    int64_t chunk, batch, band;
  };

  // Leaves out the trivial dimensions.
  Dims trimmed(const Dims& dims) const { return dims.first(dims.size() - 3) + dims.last(5 - tile_.axis); }
  memory::desc describe(const Tensor& tensor) const {
    return onednn::describe(tensor.restrided(trimmed(tensor.shape), trimmed(tensor.strides)));
  }

  // With the axes of WeightLayout.
  Tensor weights_of(int64_t chunk) const {
    const int64_t groups = cuts_groups_ ? tile_.convolution.groups * tile_.chunks : 1,
                  each = weights_.shape[0] / groups;
    const Dims &shape = weights_.shape, &strides = weights_.strides;
    Tensor all = weights_.restrided({groups, each, shape[1], shape[2], shape[3], shape[4]},
                                    {each * strides[0], strides[0], strides[1], strides[2], strides[3], strides[4]});
    if (is_transposed_) all = all.transposed(WeightLayout::kOutputs, WeightLayout::kInputs);
    const int axis = cuts_groups_ ? WeightLayout::kGroups : WeightLayout::kOutputs;
    const int64_t length = all.shape[axis] / tile_.chunks;
    return all.sliced(axis, chunk * length, length);
  }

  dnnl::primitive_desc_base describe_convolution() const {
    memory::dims strides, gaps, before, after;
    for (const prim::Window& window : std::span(tile_.convolution.windows).subspan(tile_.axis - 2)) {
      strides.push_back(window.stride);
      gaps.push_back(window.dilation - 1);
      before.push_back(window.before);
      after.push_back(window.after);
    }
    Dims shape = trimmed(weights_of(0).shape);
    if (tile_.convolution.groups == 1) shape = shape.without(WeightLayout::kGroups);
    const memory::desc weights({shape.begin(), shape.end()}, onednn::type_of(dtype_), memory::format_tag::any);
    const memory::desc bias = bias_ ? onednn::describe(dense({tile_.y[1]}, Dtype::f32)) : memory::desc();
    const auto make = [&]<typename Description>(dnnl::algorithm algorithm) -> dnnl::primitive_desc_base {
      return Description(onednn::engine(), dnnl::prop_kind::forward_inference, algorithm,
                         describe(channels_last(tile_.x, dtype_)), weights, bias,
                         describe(channels_last(tile_.y, dtype_)), strides, gaps, before, after, onednn::attributes(),
                         /*allow_empty=*/true);
    };
    return tile_.convolution.transposed
               ? make.operator()<dnnl::deconvolution_forward::primitive_desc>(dnnl::algorithm::deconvolution_direct)
               : make.operator()<dnnl::convolution_forward::primitive_desc>(dnnl::algorithm::convolution_direct);
  }

  // In BFLOAT16, oneDNN 3.13 gives wrong sums for a depth of 1 under a deeper window, and for an odd number of inputs
  // in a kernel older than those on batched products, whose names start with "br".
  bool is_sound(const dnnl::primitive_desc_base& description) const {
    if (dtype_ != Dtype::bf16) return true;
    const bool is_too_shallow = tile_.x[2] == 1 && tile_.convolution.windows[0].size > 1;
    return !is_too_shallow && std::string_view(description.impl_info_str()).starts_with("br");
  }

  // The calling thread's.
  onednn::Primitive& primitive() const {
    const auto fields = [&](int axis) {
      const prim::Window& window = tile_.convolution.windows[axis];
      return Dims{window.size, window.stride, window.dilation, window.before, window.after};
    };
    const Dims options = {tile_.convolution.groups, tile_.convolution.transposed, static_cast<int64_t>(dtype_),
                          static_cast<bool>(bias_), tile_.axis};
    const onednn::Key key("convolution", tile_.x, tile_.y, fields(0), fields(1), fields(2), options);
    return onednn::serial_primitive_for(key, [this] {
      const dnnl::primitive_desc_base found = describe_convolution();
      return found && is_sound(found) ? found : dnnl::primitive_desc_base();
    });
  }

  void load_input(Place place, uint8_t* memory) const {
    const int64_t images = tile_.x[0], inputs = tile_.x[1];
    Tensor from = x_.sliced(0, place.batch * images, images).sliced(1, cuts_groups_ ? place.chunk * inputs : 0, inputs);
    Tensor to = channels_last(tile_.x, dtype_, memory);
    for (int axis = 2; axis < 5; ++axis) {
      const int64_t start = tile_.origin[axis - 2] + (axis == tile_.axis ? place.band * tile_.advance : 0);
      const int64_t spread = tile_.spread[axis - 2], first = std::max<int64_t>(ceiling_of(start, spread), 0);
      const int64_t end =
          std::clamp(ceiling_of(start + to.shape[axis], spread), first, std::max(first, from.shape[axis]));
      from = from.sliced(axis, first, end - first);
      to = to.sliced(axis, first * spread - start, end - first);
      to.strides[axis] *= spread;
    }
    // Most often only rows at the ends are missing.
    uint8_t* const end = memory + tile_.x.product() * bytes_of(dtype_);
    const int64_t bytes = to.count() * bytes_of(dtype_);
    if (bytes != 0 && to.end_byte() == bytes) {
      std::fill(memory, to.data, 0);
      std::fill(to.data + bytes, end, 0);
    } else {
      std::fill(memory, end, 0);
    }
    if (bytes != 0) copy(from, to);
  }

  void convolve(onednn::Primitive& convolution, Place place, const uint8_t* x, const uint8_t* weights) const {
    const int axis = tile_.axis;
    const int64_t images = tile_.y[0], outputs = tile_.y[1];
    const Scratch memory(tile_.y.product() * bytes_of(dtype_)), bias(outputs * sizeof(float));
    const Tensor y = channels_last(tile_.y, dtype_, memory.as<void>());
    if (bias_) copy(bias_.sliced(0, place.chunk * outputs, outputs), dense({outputs}, Dtype::f32, bias.as<void>()));
    convolution.run({{DNNL_ARG_SRC, x},
                     {DNNL_ARG_WEIGHTS, weights},
                     {DNNL_ARG_BIAS, bias_ ? bias.as<void>() : nullptr},
                     {DNNL_ARG_DST, y.data}});
    const int64_t done = place.band * y.shape[axis], kept = std::min(y.shape[axis], y_.shape[axis] - done);
    const Tensor target = y_.sliced(0, place.batch * images, images).sliced(1, place.chunk * outputs, outputs);
    copy(y.sliced(axis, 0, kept), target.sliced(axis, done, kept));
  }

  const Tensor &x_, &weights_, &bias_, &y_;
  Tiling tile_;
  bool cuts_groups_, is_transposed_;
  Dtype dtype_;                 // that oneDNN computes on
  onednn::Primitive* callers_;  // each thread has its own
};

void run(const prim::Convolution& convolution, Operands inputs, Operands outputs) {
  if (winograd::convolve(convolution, inputs, outputs[0]) || convolve_patches(convolution, inputs, outputs[0])) return;
  Convolver(convolution, inputs, outputs[0]).run();
}

}  // namespace

UNCANNY_IMPLEMENT(Convolution);

}  // namespace uncanny::cpu
