#include "aicore/matmul/engine.h"

#include "aicore/matmul/sums.h"
#include "ascendc/frame/pipe.h"

namespace uncanny::aicore::matmul {
namespace {

using Start = isa::Mmad::Start;

isa::Local spare_l1() {
  AscendC::LocalTensor<uint8_t> spare;
  AscendC::PopStackBuffer<uint8_t, AscendC::TPosition::A1>(spare);
  return spare.operand();
}

uint32_t capacity_of(Memory memory) { return current_core().capacity[static_cast<size_t>(memory)]; }

// The tiling says how many base blocks one copy brings, and how many L1 holds. A callback brings one.
Feed::Plan plan_feed(const Job& job, bool is_a, const View& source, adv::MatmulCallbacks::CopyIn callback) {
  const auto& t = job.tiling;
  const uint32_t base_outer = is_a ? std::min(t.baseM, t.singleCoreM) : std::min(t.baseN, t.singleCoreN);
  const uint32_t base_k = std::min(t.baseK, t.singleCoreK);
  const int32_t depth = std::clamp<int32_t>(is_a ? t.depthA1 : t.depthB1, 1, capacity_of(Memory::l1) / kFractalBytes);
  const int32_t step = callback != nullptr ? 1 : std::clamp(is_a ? t.stepKa : t.stepKb, 1, depth);
  const auto chunk_k = static_cast<uint32_t>(std::min<uint64_t>(uint64_t{base_k} * step, t.singleCoreK));
  return {&job,
          is_a,
          source,
          callback,
          base_outer,
          base_k,
          static_cast<uint32_t>(t.singleCoreK),
          chunk_k,
          static_cast<uint32_t>(depth / step)};
}

// False if it is as small as can be.
bool shrink(Feed::Plan& plan) {
  if (plan.is_resident() || (plan.slots == 1 && plan.chunk_k == plan.base_k)) return false;
  if (plan.slots > 2 || plan.chunk_k == plan.base_k) {
    plan.slots = divide_up(plan.slots, 2);
  } else {
    plan.chunk_k = divide_up(plan.chunk_k, plan.base_k) / 2 * plan.base_k;
  }
  return true;
}

}  // namespace

bool Engine::run(Job& job, const adv::MatmulCallbacks& callbacks, Request& request, std::vector<Written>* written) {
  check(job);
  callbacks_ = callbacks;
  written_ = written;
  const Product product = product_of(job, request.c);
  if (request.kind == Request::Kind::next) return next(job, product, request.accumulates);
  if (request.kind == Request::Kind::all) {
    write_all(job, product, request);
  } else if (request.kind == Request::Kind::batch) {
    current_core().require(!request.accumulates, "IterateBatch with enPartialSum is not implemented");
    const Request::Batch batch = batch_of(job, request);
    Request each = request;
    each.sequential = false;
    for (uint64_t index = 0; index < uint64_t{batch.loops} * std::max(batch.a, batch.b); ++index) {
      write_all(job, product_in_batch(job, request, batch, index), each);
    }
    const Shape single{static_cast<uint64_t>(job.tiling.singleCoreM), static_cast<uint64_t>(job.tiling.singleCoreN)};
    job.product_bytes = packed_result(job, request.c, single).size(single);
  } else {
    take(job, product, request);
  }
  return true;
}

bool Engine::next(Job& job, const Product& product, bool accumulates) {
  const auto& t = job.tiling;
  const uint64_t down = divide_up(t.singleCoreM, t.baseM);
  const uint64_t across = divide_up(t.singleCoreN, t.baseN);
  const uint64_t steps_of_k = divide_up(t.singleCoreK, t.baseK);
  const uint64_t steps_in_tile = job.yields_each_step_of_k ? steps_of_k : 1;
  if (steps_of_k == 0 || job.steps_done >= down * across * steps_in_tile) {
    job.steps_done = 0;
    return false;
  }
  // The matrices may have changed since the last product, or another user may have had L1.
  if (job.steps_done == 0 || l1_user_ != &job || l1_room_.offset != spare_l1().offset) plan_memories(job, product);
  claim_l0c(job, accumulates);

  const Shape last{job.tile.rows, job.tile.columns};
  const uint64_t offset = job.steps_done == 0 ? 0 : job.tile.packed_offset + packed_result(job, {}, last).size(last);
  const uint64_t index = job.steps_done / steps_in_tile;
  const uint32_t row = (t.iterateOrder == 0 ? index % down : index / across) * t.baseM;
  const uint32_t column = (t.iterateOrder == 0 ? index / down : index % across) * t.baseN;
  job.tile = {row, column, std::min<uint32_t>(t.baseM, t.singleCoreM - row),
              std::min<uint32_t>(t.baseN, t.singleCoreN - column), offset};
  const uint32_t first_k = job.steps_done++ % steps_in_tile * t.baseK;
  multiply(job, product, first_k, job.yields_each_step_of_k ? first_k + 1 : t.singleCoreK, accumulates);
  job.awaits_taking = true;
  untaken_bytes_ = sums_of(job.tile, job.tile.columns).extent;
  return true;
}

void Engine::plan_memories(const Job& job, const Product& product) {
  Core& core = current_core();
  Feed::Plan a = plan_feed(job, true, product.a, callbacks_.a);
  Feed::Plan b = plan_feed(job, false, product.b, callbacks_.b);
  const uint64_t l0a = a.bytes(a.base_k);
  const uint64_t l0b = b.bytes(b.base_k);
  const uint64_t l0c = round_up(a.base_outer, kFractalRows) * b.padded_outer(b.base_outer) * sizeof(float);
  core.require(l0a <= capacity_of(Memory::l0a) && l0b <= capacity_of(Memory::l0b) && l0c <= capacity_of(Memory::l0c),
               "Matmul's base tile of {} x {} x {} needs {} bytes of L0A, {} of L0B and {} of L0C, which is too much",
               a.base_outer, b.base_outer, a.base_k, l0a, l0b, l0c);
  doubles_l0_ = job.tiling.dbL0A != 1 && job.tiling.dbL0B != 1 && 2 * l0a <= capacity_of(Memory::l0a) &&
                2 * l0b <= capacity_of(Memory::l0b);

  l1_user_ = &job;
  l1_room_ = spare_l1();
  const uint64_t table = column_table_bytes(job);
  while (table + a.l1_bytes() + b.l1_bytes() > static_cast<uint64_t>(l1_room_.extent)) {
    const bool shrank = a.l1_bytes() > b.l1_bytes() ? shrink(a) || shrink(b) : shrink(b) || shrink(a);
    core.require(shrank, "Matmul needs {} bytes of L1, and InitBuffer has left {}", table + a.l1_bytes() + b.l1_bytes(),
                 l1_room_.extent);
  }
  a_.begin(a, l1_room_.offset + table);
  b_.begin(b, l1_room_.offset + table + a.l1_bytes());
  isa::hand_over(Pipe::mte1, Pipe::mte2);
  if (!core.has_both_units) isa::hand_over(Pipe::fix, Pipe::mte2);
}

void Engine::claim_l0c(Job& job, bool needs_contents) {
  if (l0c_user_ == &job) return;
  Core& core = current_core();
  uint8_t* l0c = core.memory(Memory::l0c);
  if (l0c_user_ != nullptr) core.pipes.catch_up(core);
  if (untaken_bytes_ != 0) set_aside_[l0c_user_].assign(l0c, l0c + untaken_bytes_);
  l0c_user_ = &job;
  untaken_bytes_ = 0;
  const auto own = set_aside_.find(&job);
  if (own == set_aside_.end()) {
    return core.require(!needs_contents, "L0C holds no tile of this Matmul to take or add to; call Iterate first");
  }
  if (needs_contents) std::ranges::copy(own->second, l0c);
  untaken_bytes_ = own->second.size();
  set_aside_.erase(own);
}

void Engine::multiply(const Job& job, const Product& product, uint32_t first_k, uint32_t end_k, bool accumulates) {
  const Job::Tile& tile = job.tile;
  const isa::CubeRegisters& registers = isa::registers().cube;
  const bool to_zero = job.hf32 ? job.hf32_ties_to_zero : registers.hf32_ties_to_zero;
  isa::Mmad mmad{};
  mmad.dst_type = sum_type(job);
  mmad.a_type = mmad.b_type = job.a.type;
  // One row would make A a plain vector. Whole squares of B make for columns that are computed and never written out.
  mmad.m = a_.plan().is_vector() ? 1 : std::max(tile.rows, 2U);
  mmad.n = b_.plan().square() > kFractalRows ? b_.plan().padded_outer(tile.columns) : tile.columns;
  mmad.dst = local(sums_of(tile, mmad.n));
  mmad.pairs_k_fractals = job.a.transposed && job.a.type == isa::Type::f32;
  mmad.hf32 = !job.hf32 && !registers.hf32 ? isa::Hf32::off : to_zero ? isa::Hf32::to_zero : isa::Hf32::to_even;
  mmad.start = accumulates ? Start::l0c : Start::zero;
  if (job.bias.is_set && !accumulates && first_k == 0) {
    mmad.start = load_bias(job, advanced(product.bias, tile.column * isa::bits_of(job.bias.type) / 8),
                           on_chip(Memory::l1, l1_room_.offset, column_table_bytes(job)));
  }

  const uint32_t base_k = a_.plan().base_k;
  for (uint32_t k = first_k; k < end_k; k += base_k) {
    mmad.k = std::min(base_k, a_.plan().k - k);
    const auto bring = [&](Feed& feed, Memory memory, const Feed::Part& part) {
      const uint64_t bytes = feed.plan().bytes(base_k);
      const Side l0 = on_chip(memory, doubles_l0_ ? k / base_k % 2 * bytes : 0, bytes);
      feed.load(l0, feed.fetch(part), part);
      return local(l0);
    };
    mmad.a = bring(a_, Memory::l0a, {tile.row, tile.rows, k, mmad.k});
    mmad.b = bring(b_, Memory::l0b, {tile.column, tile.columns, k, mmad.k});
    mmad.initial = mmad.start == Start::bias_table ? isa::Local{0, isa::kUnknownLocalExtent} : mmad.dst;
    isa::hand_over(Pipe::mte1, Pipe::m);
    // With two buffers, the next loads need only the product before this one to have ended.
    const bool overlaps = doubles_l0_ && k + base_k < end_k;
    if (overlaps) isa::hand_over(Pipe::m, Pipe::mte1);
    isa::barrier(Pipe::m);
    uncanny_aic_mmad(&mmad);
    if (!overlaps) isa::hand_over(Pipe::m, Pipe::mte1);
    mmad.start = Start::l0c;
  }
}

void Engine::take(Job& job, const Product& product, Request& request) {
  if (request.kind == Request::Kind::take_next && !job.awaits_taking) {
    current_core().require(job.steps_done != 0 && next(job, product, false),
                           "GetTensorC asks for more tiles than Iterate gives");
  }
  claim_l0c(job, true);
  const Job::Tile& tile = job.tile;
  if (request.c.memory == Memory::global && request.c.address == 0) {
    request.c = advanced(job.workspace, static_cast<int64_t>(tile.packed_offset));
  }
  // A tensor on chip is often just large enough for the tile, whatever the call says.
  const Shape single{static_cast<uint64_t>(job.tiling.singleCoreM), static_cast<uint64_t>(job.tiling.singleCoreN)};
  const bool is_alone = request.sequential || (job.c.home != Memory::global && !product.c.holds(single));
  const uint32_t bytes = untaken_bytes_;
  write(job, is_alone ? packed_result(job, request.c, {tile.rows, tile.columns}) : product.c.at(tile.row, tile.column),
        request.atomic);
  if (request.keeps_tile) untaken_bytes_ = bytes;
}

void Engine::write(Job& job, const View& target, uint8_t atomic) {
  const Job::Tile& tile = job.tile;
  if (l1_user_ != &job) l1_user_ = nullptr;  // scales pass through what may be its part of L1
  const isa::Local room = spare_l1();
  drain(job, callbacks_.c, target, atomic, on_chip(Memory::l1, room.offset, room.extent));
  job.awaits_taking = false;
  untaken_bytes_ = 0;
  if (written_ == nullptr) return;
  written_->push_back(target.is_nz() ? Written{target.origin, divide_up(tile.columns, target.strip_columns),
                                               tile.rows * target.bytes(target.strip_columns)}
                                     : Written{target.origin, tile.rows, target.bytes(tile.columns)});
}

void Engine::write_all(Job& job, const Product& product, const Request& request) {
  current_core().require(!job.yields_each_step_of_k, "isPartialOutput works only with Iterate and GetTensorC");
  const Job::Tile& tile = job.tile;
  for (job.steps_done = 0; next(job, product, false);) {
    write(job,
          request.sequential ? packed_result(job, request.c, {tile.rows, tile.columns}).moved(tile.packed_offset)
                             : product.c.at(tile.row, tile.column),
          request.atomic);
  }
}

}  // namespace uncanny::aicore::matmul
