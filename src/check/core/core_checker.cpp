// Hands each event of a core to the checks that it concerns.
#include "check/core/core_checker.h"

#include <fmt/format.h>

#include "check/core/chosen_bytes.h"
#include "check/core/flags.h"
#include "check/core/global_memory.h"
#include "check/core/misuse.h"
#include "check/core/rehearsal.h"
#include "check/core/scalar_accesses.h"

namespace uncanny::check {
namespace {

using aicore::StatementView;
using aicore::Work;
using isa::Touch;

class CoreChecker final : public aicore::CoreObserver {
 public:
  void begins(aicore::LaunchObserver& launch, const isa::CoreState& core, Memories memories) override {
    context_.launch = &static_cast<LaunchChecker&>(launch);
    context_.core = &core;
    context_.rank =
        core.block_index / core.sub_block_count * kBlockRanks + (core.is_cube ? 0 : 1 + core.sub_block_index);
    context_.shows_pointers = false;
    context_.auto_sync = context_.launch->kernel.auto_sync;
    context_.clocks.begin_block(context_.auto_sync);
    std::ranges::copy(memories, memories_.begin());
    buffers_.begin_block();
    global_.begin_block();
    chip_.begin_block();
    wait_ = {context_.rank, nullptr, 0};
    scalars_.begin_block();
  }

  void ends(bool finished) override {
    if (finished) scalars_.settle();
    if (finished && context_.core->registers.atomic != isa::Atomic::none) report_atomic_mode(context_, atomic_site_);
    flags_.end_block(finished);
    global_.end_block();
    if (!finished) context_.launch->take(wait_);
  }

  void executes(Site site, const StatementView& statement, const Work& work) override {
    scalars_.settle();
    const Act act{site, statement.name, statement.pipe, statement.interlocks | context_.interlocks_of(statement.pipe),
                  context_.clocks.tick()};
    const Operand* global = nullptr;
    const Operand* local = nullptr;
    bool is_constant = true;
    for (const Operand& operand : statement.operands) {
      if (operand.is_empty()) continue;
      if (operand.memory == Memory::global) {
        global = &operand;
        is_constant &= operand.use != Use::read;
        continue;
      }
      if (local == nullptr) local = &operand;
      if (aicore::is_chosen(operand.use)) chosen_.gather(work, context_.core->capacity[index_of(operand.memory)]);
      if (!aicore::writes(operand.use))
        visit(act, operand, work, [&](Range range) { is_constant &= chip_.read(act, operand, range); });
    }
    // Backwards, since temporary space comes last and may share its bytes with a result.
    for (size_t i = statement.operands.size(); i-- > 0;) {
      const Operand& operand = statement.operands[i];
      if (operand.is_empty() || operand.memory == Memory::global || !aicore::writes(operand.use)) continue;
      visit(act, operand, work, [&](Range range) { chip_.write(act, operand, range, is_constant); });
      if (operand.filler_bytes != 0) taint_filler(act, operand);
    }
    const Walk* walk = global != nullptr && local != nullptr ? begin_copy(act, *global, *local, is_constant) : nullptr;
    if (!chip_.undefined.empty()) [[unlikely]] {
      follow_undefined(act, statement, work, global == nullptr, walk != nullptr);
    }
    work.run();
    if (walk != nullptr && walk->deed == Deed::read)
      global_.end_load(act, *walk, *global, *local, memories_[index_of(local->memory)]);
  }

  bool passes_vector(Site site, isa::Local dst, isa::Local a, isa::Local b, aicore::VectorBytes bytes,
                     uint32_t /*operation*/) override {
    const Act act{site, nullptr, Pipe::v, 0, context_.clocks.next()};
    bool is_constant = true;
    if (!scalars_.is_settled() || (bytes.a != 0 && !pass_read(act, a, bytes.a, is_constant))) return false;
    if (bytes.b != 0 && bytes.b_is_scratch == 0 && !pass_read(act, b, bytes.b, is_constant)) return false;
    if (!pass_write(act, dst, bytes.dst, bytes.reads_dst != 0 ? Use::update : Use::write, is_constant)) return false;
    if (bytes.b_is_scratch != 0 && (b.offset != dst.offset || bytes.b > bytes.dst)) {
      if (dst.offset - b.offset < bytes.b || !pass_write(act, b, bytes.b, Use::scratch, false)) return false;
    }
    context_.clocks.tick();
    return true;
  }

  bool passes_load(Site site, isa::Local dst, isa::Global src, uint32_t bytes) override {
    const Act act{site, "a copy", Pipe::mte2, context_.interlocks_of(Pipe::mte2), context_.clocks.next()};
    return scalars_.is_settled() && global_.pass_copy(act, Deed::read, src, bytes, [&](bool& /*is_constant*/) {
      const auto filler = static_cast<uint32_t>(isa::whole_blocks(bytes) - bytes);
      return pass_write(act, dst, bytes, Use::write, false) &&
             (filler == 0 ||
              chip_.pass_write(act, chip_.ub(), dst.offset + bytes, dst.offset + bytes + filler, Use::scratch, false));
    });
  }

  bool passes_store(Site site, isa::Global dst, isa::Local src, uint32_t bytes) override {
    const Act act{site, "a copy", Pipe::mte3, context_.interlocks_of(Pipe::mte3), context_.clocks.next()};
    return scalars_.is_settled() && global_.pass_copy(act, Deed::write, dst, bytes, [&](bool& is_constant) {
      return pass_read(act, src, bytes, is_constant);
    });
  }

  void loaded(isa::Local local, const void* global, uint32_t bytes) override {
    const auto address = reinterpret_cast<uintptr_t>(global);
    global_.end_burst({address, address + bytes}, context_.core->ub + local.offset);
  }

  bool passes_step(Site site, isa::BufferStep step, const isa::Buffer& buffer, isa::Flag flag) override {
    if (!scalars_.is_settled() || !buffers_.pass_step(site, step, buffer)) return false;
    step == isa::BufferStep::enqueue || step == isa::BufferStep::free ? flags_.set(site, flag) : flags_.await(flag);
    return true;
  }

  void* touches(Site site, const Operand& operand, Touch touch, void* place) override {
    return scalars_.touch(site, operand, touch, static_cast<uint8_t*>(place));
  }

  void flushes_cache(Site /*site*/, const void* address) override {
    scalars_.settle();
    global_.flush(address);
  }

  void remarks(Site site, isa::Remark remark, uint64_t value) override {
    switch (remark) {
      case isa::Remark::part_block:
        return report_part_block(context_, site, value);
      case isa::Remark::part_repeat:
        return report_part_repeat(context_, site, value);
      case isa::Remark::unknown_size:
        return report_unset_size(context_, site);
      case isa::Remark::atomic_on:
        atomic_site_ = site;
        return;
      case isa::Remark::shows_pointers:
        context_.shows_pointers = true;
        return;
    }
  }

  void sets_flag(Site site, isa::Flag flag, bool is_doubled) override {
    scalars_.settle();
    flags_.set(site, flag, is_doubled);
  }
  void awaited_flag(Site /*site*/, isa::Flag flag) override {
    scalars_.settle();
    flags_.await(flag);
  }
  void barrier(Site /*site*/, Pipe pipe) override {
    scalars_.settle();
    context_.clocks.barrier(pipe);
  }

  void sets_cross_flag(Site site, isa::CrossCoreMode mode, Pipe pipe, uint32_t id) override {
    scalars_.settle();
    const Time now = context_.clocks.now();
    context_.launch->cross_flags.set(context_.rank, mode, id,
                                     {global_.walks().told_by(pipe, /*is_flag=*/true), site, now});
  }
  void begins_cross_wait(Site site, uint32_t id) override {
    scalars_.settle();
    wait_ = {context_.rank, site, id};
  }
  void awaited_cross_flag(Site site, uint32_t id) override {
    wait_.site = nullptr;
    const Site overflow = context_.launch->cross_flags.await(context_.rank, id, global_.walks().view());
    global_.walks().hear_echoes();
    if (overflow != nullptr) report_overflow(context_, overflow, site, id);
  }

  void commits(Site site, const aicore::Transfer& transfer) override {
    scalars_.settle();
    context_.launch->transfers.commit(site, transfer, global_.walks().told_by(Pipe::s, /*is_flag=*/true));
  }
  void awaited_transfer(Site /*site*/, aicore::Transfer::Id id) override {
    scalars_.settle();
    context_.launch->transfers.await(id, global_.walks().view());
    global_.walks().hear_echoes();
  }

  void creates_buffer(Site site, const isa::Buffer& buffer) override { buffers_.create(site, buffer); }
  void steps_buffer(Site site, isa::BufferStep step, const isa::Buffer& buffer) override {
    scalars_.settle();
    buffers_.step(site, step, buffer);
  }
  void releases_buffers(Site /*site*/, bool all) override { buffers_.release(all); }

 private:
  [[gnu::always_inline]] bool pass_read(const Act& act, isa::Local at, uint32_t bytes, bool& is_constant) {
    return buffers_.admits(at, bytes) && chip_.pass_read(act, chip_.ub(), at.offset, at.offset + bytes, is_constant);
  }
  [[gnu::always_inline]] bool pass_write(const Act& act, isa::Local at, uint32_t bytes, Use use, bool is_constant) {
    return buffers_.admits(at, bytes) &&
           chip_.pass_write(act, chip_.ub(), at.offset, at.offset + bytes, use, is_constant);
  }

  template <typename Visit>
  [[gnu::always_inline]] void for_each_range(const Operand& operand, const Visit& visit) const {
    if (aicore::is_chosen(operand.use)) [[unlikely]] {
      for (const Range range : chosen_.ranges()) visit(range);
    } else {
      for_each_rows(operand, [&](const Rows& rows) { rows.for_each(visit); });
    }
  }

  // Matmul lays out its own buffers.
  template <typename Visit>
  [[gnu::always_inline]] void visit(const Act& act, const Operand& operand, const Work& work, const Visit& visit) {
    uint64_t end = 0;
    for_each_range(operand, [&](Range range) {
      end = std::max(end, range.end);
      visit(range);
    });
    if (end != 0 && !(work.is_librarys && operand.memory != Memory::ub))
      buffers_.check(act, operand, end, work.was_held);
  }

  bool holds_zeros(Memory memory, Range range) const {
    const uint8_t* bytes = memories_[index_of(memory)];
    return std::all_of(bytes + range.begin, bytes + range.end, [](uint8_t byte) { return byte == 0; });
  }

  const Walk* begin_copy(const Act& act, const Operand& global, const Operand& local, bool is_constant) {
    if (global.use == Use::read) return global_.begin_copy(act, global, Deed::read, false);
    if (global.use == Use::write) {
      bool clears = is_constant && act.pipe == Pipe::mte3;
      if (clears) for_each_range(local, [&](Range range) { clears = clears && holds_zeros(local.memory, range); });
      return global_.begin_copy(act, global, clears ? Deed::clear : Deed::write, is_constant);
    }
    // Adding zeros past a tensor's end is the manual's way to store a part block.
    const auto bytes = static_cast<int64_t>(global.span());
    const bool spills = global.selection.repeats == 1 && global.lane_bits == 8 && global.extent > 0 &&
                        global.extent < bytes && bytes - global.extent < isa::kBlockBytes &&
                        context_.core->registers.atomic == isa::Atomic::add;
    if (!spills || !holds_zeros(local.memory, {local.address + global.extent, local.address + bytes})) {
      return global_.begin_copy(act, global, Deed::atomic, is_constant);
    }
    Operand inside = global;
    inside.selection = aicore::Selection::rows(1, global.extent);
    return global_.begin_copy(act, inside, Deed::atomic, is_constant);
  }

  void taint_filler(const Act& act, const Operand& operand) {
    const uint64_t first = operand.address + operand.bytes_of(operand.selection.lanes) - operand.filler_bytes;
    Rows::of(first, operand.filler_bytes, operand.selection.repeats, operand.repeat_stride).for_each([&](Range filler) {
      chip_.taint(operand.memory, filler, act.site);
    });
  }

  void follow_undefined(const Act& act, const StatementView& statement, const Work& work, bool stays_on_chip,
                        bool is_stored) {
    const std::vector<Undefined> undefined = std::exchange(chip_.undefined, {});
    for (const Undefined& part : undefined) {
      if (part.operand->use == Use::steer)
        return chip_.report_undefined(act, part,
                                      fmt::format("{} takes {} from uninitialised data", act.name, part.operand->name));
      if (is_stored && !part.is_plain_copy)
        return chip_.report_undefined(act, part,
                                      fmt::format("{} stores uninitialised data to global memory", act.name));
    }
    if (!stays_on_chip) return;
    std::vector<Written> written;
    for (const Operand& operand : statement.operands) {
      if (operand.is_empty() || !aicore::writes(operand.use) || operand.use == Use::scratch) continue;
      for_each_range(operand, [&](Range range) { written.push_back({&operand, range}); });
    }
    for (const Written& result : rehearsal_.run(work, memories_, undefined, written)) {
      chip_.taint(result.operand->memory, result.range, undefined.front().origin);
    }
  }

  Context context_;
  Buffers buffers_{context_};
  ChipMemory chip_{context_, buffers_};
  GlobalMemory global_{context_, chip_};
  std::array<uint8_t*, isa::kOnChipMemories> memories_ = {};
  LaunchChecker::Stopped wait_ = {};
  Site atomic_site_ = nullptr;
  Rehearsal rehearsal_;
  ChosenBytes chosen_;
  ScalarAccesses scalars_{context_, buffers_, chip_, global_};
  Flags flags_{context_};
};

}  // namespace

std::unique_ptr<aicore::CoreObserver> make_core_checker() { return std::make_unique<CoreChecker>(); }

}  // namespace uncanny::check
