// oneDNN is fastest with the channels last. Each thread turns a tile that way, convolves it alone and turns it back,
// all within its cache. So there are no large temporaries, and the number of threads does not change the sums' order.
#include "primitives/convolution.h"

#include "backends/cpu/image/tiling.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/onednn.h"
#include "backends/cpu/sweep.h"

namespace uncanny::cpu {
namespace {

using dnnl::memory;

// Unlike Tensor::sliced, this moves the address.
Tensor part_of(Tensor tensor, int axis, int64_t start, int64_t length) {
  tensor.data += start * tensor.strides[axis] * bytes_of(tensor.dtype);
  tensor.shape[axis] = length;
  return tensor;
}

void copy(const Tensor& from, const Tensor& to) {
  const Sweep<2> sweep({&to, &from});
  sweep.run(sizeof(float),
            [](const auto& planes, int64_t rows, int64_t columns) { copy_plane(planes[0], planes[1], rows, columns); });
}

Tensor dense(const Dims& shape, Dtype dtype, void* data = nullptr) {
  return {.shape = shape,
          .strides = dense_strides(shape),
          .data = static_cast<uint8_t*>(data),
          .buffer = 0,
          .dtype = dtype};
}

Tensor channels_last(const Dims& shape, Dtype dtype, void* data = nullptr) {
  return dense(shape.without(1) + Dims{shape[1]}, dtype, data).moved(shape.size() - 1, 1);
}

class Convolver {
 public:
  Convolver(const prim::Convolution& whole, Operands inputs, const Tensor& y)
      : x_(inputs[0]),
        weights_(inputs[1]),
        bias_(inputs[2]),
        y_(y),
        tile_(whole, x_.shape, y.shape),
        cuts_groups_(whole.groups > 1) {
    const bool is_bf16 = x_.dtype == Dtype::bf16 && weights_.dtype == Dtype::bf16 && y.dtype == Dtype::bf16;
    dtype_ = is_bf16 ? Dtype::bf16 : Dtype::f32;
    if (is_bf16 && !primitive().is_fast()) dtype_ = Dtype::f32;
  }

  void run() const {
    const int64_t chunk_bytes = (primitive().layout_of(DNNL_ARG_WEIGHTS).get_size() + 63) & -size_t{64};
    const int64_t tiles = tile_.tiles_per_chunk();
    const int64_t tile_cost = tile_.products / 2 + (tile_.x.product() + tile_.y.product()) * 4 * sizeof(float);
    // Weights that one tile uses are best packed just before it.
    const Scratch shared(tiles > 1 ? tile_.chunks * chunk_bytes : 0);
    if (tiles > 1) {
      parallel_for(tile_.chunks, 8 * chunk_bytes, [&](int64_t begin, int64_t end) {
        for (int64_t chunk = begin; chunk < end; ++chunk)
          pack_weights(chunk, shared.as<uint8_t>() + chunk * chunk_bytes);
      });
    }
    parallel_for(tile_.chunks * tiles, tile_cost, [&](int64_t begin, int64_t end) {
      const Scratch own(tiles > 1 ? 0 : chunk_bytes);
      onednn::Primitive& convolution = primitive();
      for (int64_t i = begin; i < end; ++i) {
        const int64_t chunk = i / tiles;
        if (tiles == 1) pack_weights(chunk, own.as<uint8_t>());
        convolve(convolution, tiles > 1 ? shared.as<uint8_t>() + chunk * chunk_bytes : own.as<uint8_t>(), chunk,
                 i % tiles / tile_.bands, i % tile_.bands);
      }
    });
  }

 private:
  // Leaves out the trivial dimensions.
  Dims trimmed(const Dims& dims) const { return dims.first(dims.size() - 3) + dims.last(5 - tile_.axis); }
  memory::desc describe(const Tensor& tensor) const {
    return onednn::describe(tensor.restrided(trimmed(tensor.shape), trimmed(tensor.strides)));
  }

  Tensor weights_of(int64_t chunk) const {
    const int axis = tile_.convolution.transposed && !cuts_groups_ ? 1 : 0;
    const int64_t length = weights_.shape[axis] / tile_.chunks;
    return part_of(weights_, axis, chunk * length, length);
  }

  // As oneDNN orders them: groups if there are several, outputs, inputs.
  Tensor by_groups(Tensor weights) const {
    if (const int64_t groups = tile_.convolution.groups; groups > 1) {
      const int64_t each = weights.shape[0] / groups;
      weights = weights.restrided(weights.shape.with(0, each).inserted(0, groups),
                                  weights.strides.inserted(0, each * weights.strides[0]));
    }
    return tile_.convolution.transposed ? weights.transposed(-5, -4) : weights;
  }

  dnnl::primitive_desc_base describe_convolution() const {
    memory::dims strides, gaps, before, after;
    for (const prim::Window& window : std::span(tile_.convolution.windows).subspan(tile_.axis - 2)) {
      strides.push_back(window.stride);
      gaps.push_back(window.dilation - 1);
      before.push_back(window.before);
      after.push_back(window.after);
    }
    const Dims shape = trimmed(by_groups(weights_of(0)).shape);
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

  template <typename... Parts>
  onednn::Key key(const char* kind, const Parts&... parts) const {
    const auto fields = [&](int axis) {
      const prim::Window& window = tile_.convolution.windows[axis];
      return Dims{window.size, window.stride, window.dilation, window.before, window.after};
    };
    const Dims options = {tile_.convolution.groups, tile_.convolution.transposed, static_cast<int64_t>(dtype_),
                          static_cast<bool>(bias_), tile_.axis};
    return onednn::Key(kind, tile_.x, tile_.y, fields(0), fields(1), fields(2), options, parts...);
  }

  // The calling thread's.
  onednn::Primitive& primitive() const {
    return onednn::primitive_for(key("convolution"), [this] { return describe_convolution(); });
  }

  void pack_weights(int64_t chunk, uint8_t* packed) const {
    Tensor weights = weights_of(chunk);
    const bool needs_copy = weights.dtype != dtype_ || !weights_.is_contiguous();
    const Scratch scratch(needs_copy ? weights.count() * bytes_of(dtype_) : 0);
    if (needs_copy) {
      weights = dense(weights.shape, dtype_, scratch.as<void>());
      copy(weights_of(chunk), weights);
    } else {
      weights.strides = dense_strides(weights_.shape);
    }
    const auto describe_reorder = [&] {
      return dnnl::reorder::primitive_desc(onednn::engine(), describe(by_groups(weights)), onednn::engine(),
                                           primitive().layout_of(DNNL_ARG_WEIGHTS), onednn::attributes());
    };
    onednn::primitive_for(key("convolution's weights", weights), describe_reorder)
        .run({{DNNL_ARG_FROM, weights.data}, {DNNL_ARG_TO, packed}});
  }

  void convolve(onednn::Primitive& convolution, const uint8_t* weights, int64_t chunk, int64_t batch,
                int64_t band) const {
    const int axis = tile_.axis;
    const int64_t images = tile_.x[0], outputs = tile_.y[1], x_bytes = tile_.x.product() * bytes_of(dtype_);
    const Scratch x_memory(x_bytes), y_memory(tile_.y.product() * bytes_of(dtype_)), bias(outputs * sizeof(float));
    const Tensor x = channels_last(tile_.x, dtype_, x_memory.as<void>());
    const Tensor y = channels_last(tile_.y, dtype_, y_memory.as<void>());

    const int64_t start = tile_.origin + band * tile_.advance, first = std::max<int64_t>(start, 0);
    const int64_t length = std::min(start + x.shape[axis], x_.shape[axis]) - first;
    if (length < x.shape[axis]) std::memset(x.data, 0, x_bytes);
    if (length > 0) {
      const Tensor source =
          part_of(part_of(x_, 0, batch * images, images), 1, cuts_groups_ ? chunk * x.shape[1] : 0, x.shape[1]);
      copy(part_of(source, axis, first, length), part_of(x, axis, first - start, length));
    }
    if (bias_) copy(part_of(bias_, 0, chunk * outputs, outputs), dense({outputs}, Dtype::f32, bias.as<void>()));

    convolution.run({{DNNL_ARG_SRC, x.data},
                     {DNNL_ARG_WEIGHTS, weights},
                     {DNNL_ARG_BIAS, bias_ ? bias.as<void>() : nullptr},
                     {DNNL_ARG_DST, y.data}});

    const int64_t done = band * y.shape[axis], kept = std::min(y.shape[axis], y_.shape[axis] - done);
    const Tensor target = part_of(part_of(y_, 0, batch * images, images), 1, chunk * outputs, outputs);
    copy(part_of(y, axis, 0, kept), part_of(target, axis, done, kept));
  }

  const Tensor &x_, &weights_, &bias_, &y_;
  Tiling tile_;
  bool cuts_groups_;
  Dtype dtype_;  // that oneDNN computes on
};

void run(const prim::Convolution& convolution, Operands inputs, Operands outputs) {
  Convolver(convolution, inputs, outputs[0]).run();
}

}  // namespace

UNCANNY_IMPLEMENT(Convolution);

}  // namespace uncanny::cpu
