// DataCopy and DataCopyPad on one core, with and without an atomic mode.
#include <gtest/gtest.h>

#include "ascendc/atomics.h"
#include "ascendc/trial.h"

using namespace model;

namespace {

constexpr uint32_t kGlobalBytes = 128 << 10;

enum class Route : uint8_t { in, out, on_chip };

// All in bytes. A gap runs from the end of one burst, with any padding, to the start of the next.
struct Copy {
  Route route;
  uint32_t dst = 0, src = 0;
  uint32_t bursts = 1, bytes = 0;
  uint32_t src_gap = 0, dst_gap = 0;
  bool is_short_form = false;  // with a count, or with DataCopyParams in place of DataCopyExtParams
  uint32_t left = 0, right = 0;
  bool is_pad = false;
  Bits pad_value = 0, earlier_pad_value = 0;
};

uint32_t whole_blocks(uint32_t bytes) { return divide_up(bytes, kBlock) * kBlock; }

void place(Trial& trial, const Dtype& type, Copy& c) {
  const auto take = [&](bool is_global, uint32_t gap) {
    const uint32_t bytes = c.bursts * (whole_blocks(c.left + c.bytes + c.right) + gap) + 64;
    return is_global ? trial.gm.take(bytes) + trial.between(0, 64 / type.bytes()) * type.bytes() : trial.ub.take(bytes);
  };
  c.src = take(c.route == Route::in, c.src_gap);
  c.dst = take(c.route == Route::out, c.dst_gap);
  trial.note("route, short form, dst, src:", {static_cast<uint64_t>(c.route), c.is_short_form, c.dst, c.src});
  trial.note("bursts, bytes, gaps:", {c.bursts, c.bytes, c.src_gap, c.dst_gap});
}

template <typename T>
void copy_blocks(const Copy& c, const DeviceBuffer& device) {
  const AscendC::DataCopyParams params(c.bursts, c.bytes / kBlock, c.src_gap / kBlock, c.dst_gap / kBlock);
  const auto copy = [&](const auto& dst, const auto& src) {
    c.is_short_form ? AscendC::DataCopy(dst, src, c.bytes / sizeof(T)) : AscendC::DataCopy(dst, src, params);
  };
  if (c.route == Route::in) copy(local<T>(c.dst), device.at<T>(c.src));
  if (c.route == Route::out) copy(device.at<T>(c.dst), local<T>(c.src));
  if (c.route == Route::on_chip) copy(local<T>(c.dst), local<T>(c.src));
}

template <typename T>
void copy_padded(const Copy& c, const DeviceBuffer& device) {
  const bool loads = c.route == Route::in;
  const uint32_t src_gap = loads ? c.src_gap : c.src_gap / kBlock;
  const uint32_t dst_gap = loads ? c.dst_gap / kBlock : c.dst_gap;
  const AscendC::DataCopyParams params(c.bursts, c.bytes, src_gap, dst_gap);
  const AscendC::DataCopyExtParams ext(c.bursts, c.bytes, src_gap, dst_gap, 0);
  const auto left = static_cast<uint8_t>(c.left / sizeof(T));
  const auto right = static_cast<uint8_t>(c.right / sizeof(T));
  AscendC::SetPadValue(from_bits<T>(c.earlier_pad_value));
  if (!loads) {
    c.is_short_form ? AscendC::DataCopyPad(device.at<T>(c.dst), local<T>(c.src), params)
                    : AscendC::DataCopyPad(device.at<T>(c.dst), local<T>(c.src), ext);
  } else if (c.is_short_form) {
    AscendC::DataCopyPad(local<T>(c.dst), device.at<T>(c.src), params, {c.is_pad, left, right, c.pad_value});
  } else {
    AscendC::DataCopyPad(local<T>(c.dst), device.at<T>(c.src), ext, {c.is_pad, left, right, from_bits<T>(c.pad_value)});
  }
}

using CopyCall = void (*)(const Copy&, const DeviceBuffer&);

void check_blocks(const Dtype& type, CopyCall call) {
  const auto body = [&](Trial& trial) {
    Copy c{trial.among({Route::in, Route::out, Route::on_chip})};
    c.is_short_form = trial.one_in(2);
    if (c.is_short_form) {
      c.bytes = trial.between(0, trial.among({40, 700, 60000}) / type.bytes()) * type.bytes();
    } else {
      c.bursts = trial.among({0U, 1U, trial.between(2, 20), trial.between(2, 20), 300U});
      c.bytes = trial.between(0, c.bursts > 20 ? 3 : 70) * kBlock;
      c.src_gap = trial.among({0, 0, 1, 5}) * kBlock;
      c.dst_gap = trial.among({0, 0, 1, 5}) * kBlock;
    }
    place(trial, type, c);
    trial.run([&] { call(c, trial.device); });
    Image& to = c.route == Route::out ? trial.gm : trial.ub;
    for (uint32_t i = 0; i < c.bursts; ++i) {
      to.copy(c.dst + i * (c.bytes + c.dst_gap), c.route == Route::in ? trial.gm : trial.ub,
              c.src + i * (c.bytes + c.src_gap), c.bytes / kBlock * kBlock);
    }
  };
  for_all_trials(std::string("DataCopy ") + type.name, body, kGlobalBytes);
}

Copy random_padded(Trial& trial, const Dtype& type, Route route) {
  Copy c{route};
  const uint32_t size = type.bytes();
  c.is_short_form = trial.one_in(2);
  c.bursts = trial.among({1U, 1U, trial.between(2, 5), trial.between(0, 20), 300U});
  c.bytes = trial.between(1, (c.bursts > 20 ? 64 : trial.among({40, 300, 3000})) / size) * size;
  if (trial.one_in(5)) c.bytes = whole_blocks(c.bytes);
  const uint32_t global_gap = trial.among({0U, trial.between(0, 100 / size)}) * size;
  const uint32_t local_gap = trial.among({0, 0, 1, 3}) * kBlock;
  c.src_gap = route == Route::in ? global_gap : local_gap;
  c.dst_gap = route == Route::in ? local_gap : global_gap;
  if (route == Route::in) {
    c.left = trial.one_in(3) ? trial.between(0, kBlock / size) * size : 0;
    c.right = trial.one_in(2) ? trial.between(0, kBlock / size) * size : 0;
    c.is_pad = !trial.one_in(3);
    // The manual allows 64-bit types no other padding than 0.
    c.pad_value = type.bits == 64 ? 0 : trial.value(type, Values::ordered);
    c.earlier_pad_value = type.bits == 64 ? 0 : trial.value(type, Values::ordered);
    trial.note("left, right, isPad, values:", {c.left, c.right, c.is_pad, c.pad_value, c.earlier_pad_value});
  }
  place(trial, type, c);
  return c;
}

void expect_loaded(Trial& trial, const Dtype& type, const Copy& c) {
  const uint32_t padded = whole_blocks(c.left + c.bytes + c.right);
  for (uint32_t burst = 0; burst < c.bursts; ++burst) {
    const uint32_t dst = c.dst + burst * (padded + c.dst_gap);
    const uint32_t src = c.src + burst * (c.bytes + c.src_gap);
    const Bits chosen = c.is_pad ? c.pad_value : c.earlier_pad_value;
    const Bits filler = c.left + c.right == 0 ? trial.gm.get(type, src) : chosen;
    for (uint32_t i = 0; i < padded / type.bytes(); ++i) trial.ub.set(type, dst, i, filler);
    trial.ub.copy(dst + c.left, trial.gm, src, c.bytes);
  }
}

uint32_t stored_from(const Copy& c, uint32_t burst) { return c.src + burst * (whole_blocks(c.bytes) + c.src_gap); }
uint32_t stored_at(const Copy& c, uint32_t burst) { return c.dst + burst * (c.bytes + c.dst_gap); }

void check_padded(const Dtype& type, CopyCall call) {
  const auto load = [&](Trial& trial) {
    const Copy c = random_padded(trial, type, Route::in);
    trial.run([&] { call(c, trial.device); });
    expect_loaded(trial, type, c);
  };
  const auto store = [&](Trial& trial) {
    const Copy c = random_padded(trial, type, Route::out);
    trial.run([&] { call(c, trial.device); });
    for (uint32_t i = 0; i < c.bursts; ++i) trial.gm.copy(stored_at(c, i), trial.ub, stored_from(c, i), c.bytes);
  };
  for_all_trials(std::string("DataCopyPad loading ") + type.name, load, kGlobalBytes);
  for_all_trials(std::string("DataCopyPad storing ") + type.name, store, kGlobalBytes);
}

void check_atomic(const Dtype& type, void (*set)(Atomic), CopyCall call) {
  const auto body = [&](Trial& trial) {
    const Copy c = random_padded(trial, type, Route::out);
    const Atomic atomic = trial.among({Atomic::add, Atomic::max, Atomic::min});
    const uint32_t count = c.bytes / type.bytes();
    for (uint32_t i = 0; i < c.bursts; ++i) {
      trial.ub.fill(type, stored_from(c, i), count, Values::any);
      trial.gm.fill(type, stored_at(c, i), count, Values::any);
    }
    const uint32_t plain = trial.gm.take(kBlock);
    trial.note("atomic:", {static_cast<uint64_t>(atomic)});
    trial.run([&] {
      set(atomic);
      call(c, trial.device);
      AscendC::SetAtomicNone();
      AscendC::DataCopy(trial.device.at<uint8_t>(plain), local<uint8_t>(0), kBlock);
    });
    trial.gm.copy(plain, trial.ub, 0, kBlock);
    for (uint32_t burst = 0; burst < c.bursts; ++burst) {
      for (uint32_t i = 0; i < count; ++i) {
        const Bits result = combine(atomic, type, trial.gm.get(type, stored_at(c, burst), i),
                                    trial.ub.get(type, stored_from(c, burst), i));
        trial.gm.set_result(type, stored_at(c, burst), i, result, {.either_zero = atomic != Atomic::add});
      }
    }
  };
  for_all_trials(std::string("atomic ") + type.name, body, kGlobalBytes);
}

template <typename... Types>
struct ForTypes {
  static void blocks() { (check_blocks(dtype<Types>, copy_blocks<Types>), ...); }
  static void padded() { (check_padded(dtype<Types>, copy_padded<Types>), ...); }
  static void atomics() { (check_atomic(dtype<Types>, set_atomic<Types>, copy_padded<Types>), ...); }
};
using Elements = ForTypes<int8_t, uint8_t, int16_t, uint16_t, half, bfloat16_t, int32_t, uint32_t, float, int64_t>;

}  // namespace

TEST(Copy, WholeBlocks) { Elements::blocks(); }
TEST(Copy, WithPadding) { Elements::padded(); }
TEST(Copy, Atomically) { ForTypes<int8_t, int16_t, int32_t, half, bfloat16_t, float>::atomics(); }

// Public kernels set only the length.
static_assert(AscendC::DataCopyParams().blockCount == 1 && AscendC::DataCopyExtParams().blockCount == 1);
