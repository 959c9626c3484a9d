#include "data/matrices.h"

using namespace model;
using namespace AscendC;

namespace {

template <typename T>
void check_broadcast() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const Sides sides(trial, 9000);
    const uint32_t form = trial.between(0, 3);
    const uint32_t to[] = {form == 3 ? 1 : sides.rows, sides.columns};
    const uint32_t from[] = {form == 0 ? to[0] : 1, form == 1 ? to[1] : 1};
    const uint32_t src = trial.ub.take(from[0] * from[1] * sizeof(T));
    const uint32_t dst = trial.ub.take(to[0] * to[1] * sizeof(T));
    const uint32_t scratch = trial.ub.take(kBlock);
    trial.note("form:", {form});
    trial.run([&] {
      if (form == 1) return BroadCast<T, 2, 0>(local<T>(dst), local<T>(src), to, from, local<uint8_t>(scratch));
      if (form == 3) return Broadcast<T, 1, 0>(local<T>(dst), local<T>(src), to + 1, from + 1);
      Broadcast<T, 2, 1>(local<T>(dst), local<T>(src), to, from);
    });
    for (uint32_t i = 0; i < to[0] * to[1]; ++i) {
      trial.ub.set(dtype<T>, dst, i, trial.ub.get(dtype<T>, src, i / to[1] % from[0] * from[1] + i % from[1]));
    }
  });
}

template <typename T>
void check_progression() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const Dtype& type = dtype<T>;
    // Quarters and small integers, so that only the result is rounded.
    const Real unit = type.is_float() ? 0.25 : 1;
    const Real first = (trial.between(0, 2000) - 1000.0) * unit;
    const Real step = (trial.between(0, 40) - 5.0) * unit;
    const int32_t count = trial.between(0, trial.among({20, 5000}));
    const uint32_t dst = trial.ub.take(count * sizeof(T));
    trial.run([&] {
      (count % 2 ? Arange<T> : ArithProgression<T>)(local<T>(dst), from_bits<T>(type.encode(first)),
                                                    from_bits<T>(type.encode(step)), count);
    });
    for (int32_t i = 0; i < count; ++i)
      trial.ub.set_result(type, dst, i, type.encode(type.result(first + i * step)), {0, true});
  });
}

template <typename T>
void check_pad() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const Dtype& type = dtype<T>;
    const auto [rows, width] = Sides(trial, 9000, trial.among({1U, per_block(type)}));
    const uint32_t new_width = padded(type, width);
    const uint32_t valid = new_width == width ? width - trial.between(1, per_block(type) - 1) : width;
    const uint32_t left = trial.between(0, new_width - width);
    PadParams params(left, new_width - valid - left, static_cast<int32_t>(trial.between(0, 200)) - 100);
    optiling::PadTiling tiling;
    PadTilingFunc(shape_of({rows, width}), shape_of({rows, valid}), 0, sizeof(T), tiling);
    const uint32_t src = trial.ub.take(rows * width * sizeof(T));
    const uint32_t dst = new_width == width && trial.one_in(3) ? src : trial.ub.take(rows * new_width * sizeof(T));
    trial.run([&] { Pad(local<T>(dst), local<T>(src), params, tiling); });
    for (uint32_t i = 0; i < rows * new_width; ++i) {
      const uint32_t column = i % new_width - left;
      trial.ub.set(
          type, dst, i,
          column < valid ? trial.ub.get(type, src, i / new_width * width + column) : type.encode(params.padValue));
    }
  });
}

template <typename T>
void check_unpad() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const auto [rows, width] = Sides(trial, 9000, per_block(dtype<T>));
    const uint32_t right = trial.between(0, per_block(dtype<T>));
    UnPadParams params(trial.one_in(3) ? trial.between(0, width - right) : 0, right);
    const uint32_t kept = width - params.leftPad - params.rightPad;
    optiling::UnPadTiling tiling;
    UnPadTilingFunc(shape_of({rows, width}), 0, sizeof(T), tiling);
    const uint32_t src = trial.ub.take(rows * width * sizeof(T));
    const uint32_t dst = trial.one_in(3) ? src : trial.ub.take(rows * kept * sizeof(T));
    trial.run([&] { UnPad(local<T>(dst), local<T>(src), params, tiling); });
    for (uint32_t i = 0; i < rows * kept; ++i) {
      trial.ub.set(dtype<T>, dst, i, trial.ub.get(dtype<T>, src, i / kept * width + params.leftPad + i % kept));
    }
  });
}

// Matrices one after another, in ND or NZ.
struct Stack {
  uint32_t count, height, width;
  bool is_nz;

  uint32_t side(uint32_t length) const { return is_nz ? divide_up(length, 16) * 16 : length; }
  uint32_t size() const { return count * side(height) * side(width); }
  uint32_t at(uint32_t matrix, uint32_t row, uint32_t column) const {
    const uint32_t within = is_nz ? (column / 16 * side(height) + row) * 16 + column % 16 : row * width + column;
    return matrix * side(height) * side(width) + within;
  }
};

template <typename T>
void check_regrouping() {
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const uint32_t type = trial.between(1, 6);
    const uint32_t batches = trial.between(1, 2);
    const uint32_t heads = trial.among({1U, 3U, type == 2 ? 17U : 4U});
    const uint32_t rows = type == 2 ? trial.among({5, 16}) : trial.among({5, 16, 32});
    const uint32_t columns = heads == 17 ? trial.among({8, 16}) : trial.among({8, 16, 21, 32});
    trial.note("type, B, N, S, H/N:", {type, batches, heads, rows, columns});
    const bool to_nz = type == 2 || type == 3 || type == 6;
    const bool splits = type == 3 || type == 4;
    const auto apart = [&](bool is_nz) { return Stack{batches * heads, rows, columns, is_nz}; };
    const auto joined = [&](bool is_nz) { return Stack{batches, rows, heads * columns, is_nz}; };
    const Stack from = splits ? joined(true) : apart(true);
    const Stack to = type <= 2 ? Stack{batches * rows, heads, columns, to_nz} : splits ? apart(to_nz) : joined(to_nz);
    optiling::ConfusionTransposeTiling tiling;
    GetTransposeTilingInfo(shape_of({batches, heads, rows, columns}), 0, sizeof(T), type, tiling);
    const uint32_t src = trial.ub.take(from.size() * sizeof(T));
    const uint32_t dst = trial.ub.take(to.size() * sizeof(T));
    trial.run([&] { ConfusionTranspose(local<T>(dst), local<T>(src), static_cast<TransposeType>(type), tiling); });
    for (uint32_t i = 0; i < to.size(); ++i) trial.ub.set(dtype<T>, dst, i, 0);
    for (uint32_t i = 0; i < batches * heads * rows * columns; ++i) {
      const uint32_t d = i % columns, s = i / columns % rows, n = i / columns / rows % heads,
                     b = i / columns / rows / heads;
      const auto in = [&](const Stack& stack, bool is_joined) {
        return is_joined ? stack.at(b, s, n * columns + d) : stack.at(b * heads + n, s, d);
      };
      trial.ub.set(dtype<T>, dst, type <= 2 ? to.at(b * rows + s, n, d) : in(to, !splits),
                   trial.ub.get(dtype<T>, src, in(from, splits)));
    }
  });
}

template <typename T, typename U>
void check_select() {
  for_all_trials(std::string(dtype<T>.name) + dtype<U>.name, [](Trial& trial) {
    const auto [rows, columns] = Sides(trial, 6000, per_block(dtype<T>));
    const uint32_t pitch = trial.one_in(2) ? columns : divide_up(columns + trial.between(0, 40), 32) * 32;
    const uint32_t src = trial.ub.take(rows * columns * sizeof(T));
    const uint32_t dst = trial.one_in(3) ? src : trial.ub.take(rows * columns * sizeof(T));
    const uint32_t mask = trial.ub.take(rows * pitch * sizeof(U));
    const uint32_t scratch = trial.ub.take(kBlock);
    for (uint32_t i = 0; i < rows * pitch; ++i)
      trial.ub.set(dtype<U>, mask, i, Bits{trial.one_in(2)} << trial.between(0, dtype<U>.bits - 1));
    const Bits scalar = trial.value(dtype<T>, Values::ordered);
    const bool scalar_is_first = trial.one_in(2);
    trial.run([&] {
      const SelectWithBytesMaskShapeInfo shape{.firstAxis = rows, .srcLastAxis = columns, .maskLastAxis = pitch};
      if (scalar_is_first)
        return Select(local<T>(dst), from_bits<T>(scalar), local<T>(src), local<U>(mask), local<uint8_t>(scratch),
                      shape);
      SelectWithBytesMask(local<T>(dst), local<T>(src), from_bits<T>(scalar), local<U>(mask), local<uint8_t>(scratch),
                          shape);
    });
    for (uint32_t i = 0; i < rows * columns; ++i) {
      const bool takes_first = trial.ub.get(dtype<U>, mask, i / columns * pitch + i % columns) == 0;
      trial.ub.set(dtype<T>, dst, i, takes_first == scalar_is_first ? scalar : trial.ub.get(dtype<T>, src, i));
    }
  });
}

template <typename T, uint32_t mode>
void check_drop_out() {
  for_all_trials(dtype<T>.name + std::to_string(mode), [](Trial& trial) {
    const Dtype& type = dtype<T>;
    const auto [rows, columns] = Sides(trial, 6000, per_block(type));
    const bool is_inferred = columns > 40 && trial.one_in(2);
    const Dtype& flag = mode >= DROPOUT_MODE_BIT_ALIGN ? kBit : dtype<uint8_t>;
    const bool is_dense = mode == DROPOUT_MODE_BYTE_ALIGN || mode == DROPOUT_MODE_BIT_ALIGN;
    const uint32_t pitch = is_dense ? columns : padded(flag, columns);
    const float keeps = trial.between(1, 100) / 100.0F;
    const uint32_t src = trial.ub.take(type, rows * columns, Values::moderate);
    const uint32_t dst = trial.ub.take(rows * columns * sizeof(T));
    const uint32_t mask = trial.ub.take(rows * pitch * flag.bits / 8);
    for (uint32_t i = 0; i < rows * pitch; ++i) trial.ub.set(flag, mask, i, trial.one_in(2));
    trial.run([&] {
      const DropOutShapeInfo shape{rows, columns, pitch * flag.bits / 8};
      if (is_inferred) return DropOut(local<T>(dst), local<T>(src), local<uint8_t>(mask), keeps, shape);
      DropOut<T, true, mode>(local<T>(dst), local<T>(src), local<uint8_t>(mask), keeps, shape);
    });
    for (uint32_t i = 0; i < rows * columns; ++i) {
      const bool is_kept = trial.ub.get(flag, mask, i / columns * pitch + i % columns) != 0;
      trial.ub.set_result(type, dst, i, is_kept ? type.encode(trial.ub.value(type, src, i) / keeps) : 0,
                          {is_kept ? 1U : 0U});
    }
  });
}

}  // namespace

TEST(Broadcast, RowsColumnsAndSingleElements) {
  check_broadcast<int8_t>();
  check_broadcast<bfloat16_t>();
  check_broadcast<float>();
}

TEST(Arange, GivesEachTerm) {
  check_progression<half>();
  check_progression<float>();
  check_progression<int16_t>();
  check_progression<int32_t>();
}

TEST(Pad, WidensRowsOrFillsTheirEnds) {
  check_pad<half>();
  check_pad<int32_t>();
}

TEST(UnPad, PacksRows) {
  check_unpad<uint16_t>();
  check_unpad<float>();
}

TEST(Transpose, RegroupsHeads) {
  check_regrouping<half>();
  check_regrouping<float>();
}

TEST(Transpose, SwapsTheAxesOfAMatrix) {
  for_all_trials("float", [](Trial& trial) {
    const uint32_t rows = 16 * trial.between(1, 4), columns = 16 * trial.between(1, 4);
    optiling::ConfusionTransposeTiling tiling;
    GetConfusionTransposeOnlyTilingInfo(shape_of({rows, columns}), 0, sizeof(float), tiling);
    const uint32_t src = trial.ub.take(rows * columns * 4), dst = trial.ub.take(rows * columns * 4);
    trial.run([&] { Transpose(local<float>(dst), local<float>(src), TransposeType::TRANSPOSE_ND2ND_ONLY, tiling); });
    for (uint32_t i = 0; i < rows * columns; ++i) {
      trial.ub.set(dtype<float>, dst, i % columns * rows + i / columns, trial.ub.get(dtype<float>, src, i));
    }
  });
}

TEST(Select, ByAMaskOfElements) {
  check_select<half, uint8_t>();
  check_select<half, int16_t>();
  check_select<half, uint32_t>();
  check_select<float, int8_t>();
  check_select<float, uint16_t>();
  check_select<float, int32_t>();
}

TEST(DropOut, ByBytesAndByBits) {
  check_drop_out<half, DROPOUT_MODE_BYTE_MISALIGN>();
  check_drop_out<float, DROPOUT_MODE_BYTE_ALIGN>();
  check_drop_out<float, DROPOUT_MODE_BIT_ALIGN>();
  check_drop_out<half, DROPOUT_MODE_BIT_MISALIGN>();
}
