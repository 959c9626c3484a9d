// Runs a formula's loop straight on the operands that suit it, and on tiles that stand in for the others.
#include "backends/cpu/kernel.h"
#include "backends/cpu/map/formulas.h"
#include "backends/cpu/sweep.h"

namespace uncanny::cpu {
namespace {

// Shorter rows would leave too many lanes idle, so a tile of them is laid end to end.
constexpr int64_t kLeastColumns = 16;

const Definition& definition_of(prim::Formula formula) {
  static const FormulaTable table = [] {
    FormulaTable all;
    for (const auto define : {define_arithmetic, define_choices, define_functions, define_special, define_wholes,
                              define_activations, define_gradients, define_losses, define_updates}) {
      define(all);
    }
    return all;
  }();
  return table[static_cast<size_t>(formula)];
}

class Mapper {
 public:
  Mapper(const prim::Map& map, Operands inputs, Dtype out)
      : definition_(definition_of(map.formula)), compute_(map.compute) {
    const FormulaTraits& traits = definition_.traits;
    const Operands numbers = inputs.subspan(traits.selects ? 1 : 0);
    Dtype stored = traits.decides ? inputs[0].dtype : out;
    const bool is_direct = bits_of(stored) < 32 && compute_ == (kReals.has(stored) ? Dtype::f32 : Dtype::i32) &&
                           definition_.loop_for(stored) != nullptr &&
                           std::ranges::all_of(numbers, [&](const Tensor& input) { return input.dtype == stored; });
    if (!is_direct) stored = compute_;
    loop_ = definition_.loop_for(stored);
    require(loop_ != nullptr, Status::op_internal, "formula {} cannot be computed in {}", fmt::underlying(map.formula),
            compute_);

    dtypes_.fill(stored);
    if (traits.decides) dtypes_[0] = Dtype::boolean;
    if (traits.selects) dtypes_[1] = Dtype::boolean;
    for (int k = 0; k < traits.tensors + traits.scalars; ++k) {
      if ((map.tensor_bits >> k & 1) != 0) {
        places_[count_++] = 1 + k;
      } else {
        scalars_[k].set(map.scalars[k], compute_);
      }
    }
  }

  int64_t element_cost() const { return definition_.traits.cost + bytes_of(compute_) * count_ / 2; }

  // Takes the planes of the output and of the inputs.
  void visit(const Plane* given, int64_t rows, int64_t columns, bool streams) const {
    MapPlanes planes;
    for (int k = 0; k < prim::Map::kMostOperands; ++k) planes[1 + k] = scalars_[k].plane(compute_);
    const bool flattens = columns < kLeastColumns && rows > 1;
    unsigned staged = 0;
    for (int i = 0; i < count_; ++i) {
      planes[places_[i]] = given[i].from(0, 0);  // by fields, as they were stored: a wide load would stall
      if (!suits(places_[i], given[i], flattens ? columns : 0)) staged |= 1U << places_[i];
    }
    if (staged == 0)
      return flattens ? loop_(planes, 1, rows * columns, streams) : loop_(planes, rows, columns, streams);
    visit_tiles(planes, staged, flattens, rows, columns, streams);
  }

 private:
  union Number {
    void set(const Scalar& scalar, Dtype dtype) {
      if (dtype == Dtype::f32) f32 = static_cast<float>(scalar.real);
      if (dtype == Dtype::f64) f64 = scalar.real;
      if (dtype == Dtype::i32) i32 = static_cast<int32_t>(scalar.integer);
      if (dtype == Dtype::i64) i64 = scalar.integer;
    }
    Plane plane(Dtype dtype) const { return {reinterpret_cast<uint8_t*>(const_cast<Number*>(this)), dtype}; }

    float f32;
    double f64;
    int32_t i32;
    int64_t i64;
  };

  // With `flat_columns`, each row must also follow on from the last.
  bool suits(int place, const Plane& plane, int64_t flat_columns) const {
    if (plane.dtype != dtypes_[place] || (flat_columns != 0 && plane.row_step != plane.step * flat_columns))
      return false;
    return plane.has_dense_rows() || (plane.step == 0 && !always_varies(definition_.traits, place - 1));
  }

  [[gnu::noinline]] void visit_tiles(const MapPlanes& planes, unsigned staged, bool flattens, int64_t rows,
                                     int64_t columns, bool streams) const {
    struct Tile {
      const uint8_t* source = nullptr;
      int64_t rows, columns;
      alignas(64) uint8_t bytes[kTileElements * 8];
    } tiles[4];
    const bool squarish = std::ranges::any_of(planes, &Plane::has_dense_columns);
    for_each_tile(rows, columns, squarish, [&](int64_t row, int64_t column, int64_t height, int64_t width) {
      MapPlanes near = planes;
      for (int i = 0; i < count_; ++i) {
        const int place = places_[i];
        const Plane far = near[place] = planes[place].from(row, column);
        if ((staged >> place & 1) == 0) continue;
        Tile& tile = tiles[i];
        near[place] = Plane::dense(tile.bytes, dtypes_[place], width);
        // A broadcast input often gives the same tile again.
        if (i == 0 || (tile.source == far.data && tile.rows == height && tile.columns == width)) continue;
        copy_plane(near[place], far, height, width);
        tile.source = far.data;
        tile.rows = height;
        tile.columns = width;
      }
      const bool scatters = (staged & 1) != 0;
      loop_(near, flattens ? 1 : height, flattens ? height * width : width, streams && !scatters);
      if (scatters) copy_plane(planes[0].from(row, column), near[0], height, width, streams);
    });
  }

  const Definition& definition_;
  MapLoop loop_;
  Dtype compute_;
  std::array<Dtype, MapPlanes().size()> dtypes_;  // that the loop takes, by place
  std::array<int, 4> places_ = {};                // in MapPlanes, of the output and each input
  int count_ = 1;
  std::array<Number, prim::Map::kMostOperands> scalars_;
};

template <size_t N>
void sweep_with(const Mapper& mapper, const std::array<const Tensor*, N>& tensors) {
  const Sweep<N> sweep(tensors);
  sweep.run(mapper.element_cost(), [&](const auto& planes, int64_t rows, int64_t columns) {
    mapper.visit(planes.data(), rows, columns, sweep.streams());
  });
}

void run(const prim::Map& map, Operands inputs, Operands outputs) {
  const Mapper mapper(map, inputs, outputs[0].dtype);
  const Tensor* in = inputs.data();
  if (inputs.size() == 1) return sweep_with<2>(mapper, {outputs.data(), in});
  if (inputs.size() == 2) return sweep_with<3>(mapper, {outputs.data(), in, in + 1});
  sweep_with<4>(mapper, {outputs.data(), in, in + 1, in + 2});
}

}  // namespace

UNCANNY_IMPLEMENT(Map);

}  // namespace uncanny::cpu
