#include "ascendc/lanewise.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace model {
namespace {

uint32_t lanes_per_repeat(const Lanewise& function) {
  return kRepeat * 8 / std::max(function.dst.bits, function.src.bits);
}

// Four-bit elements come in pairs.
void make_even(Lanes& lanes) {
  constexpr Bits kEvenLanes = 0x5555555555555555;
  lanes.count += lanes.count % 2;
  for (Bits& word : lanes.bits) word = ((word | word >> 1) & kEvenLanes) * 3;
}

// Each repeat reads all of its operands before it writes.
void apply(const Lanewise& function, const Call& call, Image& ub) {
  struct Write {
    uint32_t index;
    Bits pattern;
    bool either_zero;
  };
  const Real scalar = (function.scalar_type != nullptr ? *function.scalar_type : function.src).decode(call.scalar);
  std::vector<Write> writes;
  for (uint32_t repeat = 0; repeat < call.lanes.repeats; ++repeat) {
    writes.clear();
    for (uint32_t lane = 0; lane < call.lanes.per_repeat; ++lane) {
      if (!call.lanes.is_on(repeat, lane)) continue;
      const auto read = [&](const Operand& operand, bool is_used) {
        return is_used ? ub.value(operand.type, operand.address, operand.index(repeat, lane)) : 0;
      };
      Lane values{read(call.a, function.sources >= 1),
                  read(call.b, function.sources == 2),
                  scalar,
                  read(call.dst, function.reads_dst),
                  repeat * call.lanes.per_repeat + lane,
                  function.dst,
                  function.src};
      const Bits result = function.dst.encode(function.formula(values), function.rounding);
      writes.push_back({call.dst.index(repeat, lane), result, values.zeros_tied});
    }
    for (const Write& write : writes) {
      ub.set_result(function.dst, call.dst.address, write.index, write.pattern, {function.ulps, write.either_zero});
    }
  }
}

void run(const Lanewise& function, Call call, Trial& trial, Values kind) {
  call.mode = function.mode;
  call.scalar = function.scalar != nullptr ? function.scalar(trial, function.src) : trial.value(function.src, kind);
  trial.note("scalar:", {call.scalar});
  trial.run([&] {
    call.lanes.set_registers();
    function.call(call);
  });
  apply(function, call, trial.ub);
}

// Whether no two lanes share an element.
bool is_spread_out(const Operand& operand, const Lanes& lanes) {
  const uint32_t blocks = lanes.per_repeat / operand.per_block();
  return operand.block_stride != 0 &&
         (lanes.repeats <= 1 || operand.repeat_stride > (blocks - 1) * operand.block_stride);
}

Call random_call(const Lanewise& function, Trial& trial, Values kind) {
  Lanes lanes = Lanes::random(trial, lanes_per_repeat(function), function.forms);
  if (function.dst.bits == 4 || function.src.bits == 4) make_even(lanes);
  const bool accumulates = function.accumulates && !lanes.is_count_form && trial.one_in(4);
  Operand dst = random_operand(trial, function.dst, lanes);
  if (accumulates) dst.repeat_stride = 0;
  if (accumulates || function.reads_dst) dst.block_stride = std::max<uint16_t>(dst.block_stride, 1);
  dst = placed(trial, dst, lanes, kind);
  const auto source = [&] { return placed(trial, random_operand(trial, function.src, lanes), lanes, kind); };

  Call call{lanes, dst, dst, dst};
  if (function.sources == 0) return call;
  if (accumulates) {
    call.a = source();
    return call;
  }
  const bool may_share = function.dst.bits == function.src.bits && is_spread_out(dst, lanes);
  call.a.type = call.b.type = function.src;
  if (!may_share || !(trial.one_in(4) || (lanes.is_long() && function.sources == 2))) call.a = source();
  if (function.sources == 2 && (!may_share || !trial.one_in(6))) call.b = trial.one_in(8) ? call.a : source();
  trial.note("addresses of a and b:", {call.a.address, call.b.address});
  return call;
}

// Kernels narrow a tensor where it lies, and widen one from the end of its destination. One repeat may widen in place.
void check_resizing_in_place(const Lanewise& function, Trial& trial) {
  const uint32_t per_repeat = lanes_per_repeat(function);
  const Lanes lanes = Lanes::first(trial.among({1, 1, 2, 5}) * per_repeat, per_repeat);
  Call call{lanes, dense_operand(function.dst, lanes), dense_operand(function.src, lanes), {}};
  call.dst.address = call.a.address = trial.ub.take(lanes.repeats * kRepeat);
  if (function.dst.bits > function.src.bits && lanes.repeats > 1) {
    call.a.address += lanes.repeats * (kRepeat - call.a.repeat_stride * kBlock);
  }
  trial.ub.fill(function.src, call.a.address, lanes.count, Values::any);
  trial.note("count, dst and src:", {lanes.count, call.dst.address, call.a.address});
  run(function, call, trial, Values::any);
}

void check_boundaries(const Lanewise& function, const std::string& name) {
  constexpr uint32_t kChunk = 4096;
  const std::vector<Bits> inputs = boundary_values(function.src);
  for (uint32_t done = 0; done < inputs.size(); done += kChunk) {
    Trial trial(done);
    const Lanes lanes = Lanes::first(std::min<uint32_t>(kChunk, inputs.size() - done), lanes_per_repeat(function));
    Call call{lanes, dense_operand(function.dst, lanes), dense_operand(function.src, lanes), {}};
    call.dst.address = trial.ub.take(kChunk * function.dst.bits / 8);
    call.a.address = trial.ub.take(kChunk * function.src.bits / 8);
    if (function.sources == 2) call.b = placed(trial, call.a, lanes, Values::any);
    for (uint32_t i = 0; i < lanes.count; ++i) trial.ub.set(function.src, call.a.address, i, inputs[done + i]);
    trial.note("dst, and the bits of the first input:", {call.dst.address, inputs[done]});
    run(function, call, trial, Values::ordered);
    if (const std::string failure = trial.failure(); !failure.empty()) FAIL() << name << ": " << failure;
  }
}

}  // namespace

void check(const Lanewise& function) {
  const std::string name = function.name + " from " + function.src.name + " to " + function.dst.name;
  for_all_trials(name, [&](Trial& trial) {
    if (function.sources == 1 && function.dst.bits != function.src.bits && !function.reads_dst && trial.one_in(12)) {
      check_resizing_in_place(function, trial);
      return;
    }
    const Values kind = trial.among({Values::moderate, Values::few, Values::any, Values::any});
    run(function, random_call(function, trial, kind), trial, kind);
  });
  if (function.sources != 0) check_boundaries(function, name);
}

}  // namespace model
