// Hands each event of a core to the checks that it concerns.
#include "check/core/core_checker.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "check/core/flags.h"
#include "check/core/global_memory.h"
#include "check/core/rehearsal.h"

namespace uncanny::check {
namespace {

using aicore::bit_of;
using aicore::StatementView;
using aicore::Work;
using isa::Touch;

// What --cce-auto-sync orders, besides the vector pipe with itself.
constexpr uint32_t added_by_compiler(Pipe pipe) {
  constexpr uint32_t kWithScalar = bit_of(Pipe::v) | bit_of(Pipe::mte2) | bit_of(Pipe::mte3);
  return pipe == Pipe::s ? kWithScalar : (bit_of(pipe) & kWithScalar) != 0 ? bit_of(Pipe::s) : 0;
}

class CoreChecker final : public aicore::CoreObserver {
 public:
  void begins(aicore::LaunchObserver& launch, const isa::CoreState& core, Memories memories) override {
    context_.launch = &static_cast<LaunchChecker&>(launch);
    context_.core = &core;
    context_.rank =
        core.block_index / core.sub_block_count * kBlockRanks + (core.is_cube ? 0 : 1 + core.sub_block_index);
    context_.shows_pointers = false;
    auto_sync_ = context_.launch->kernel.auto_sync;
    context_.clocks.begin_block(auto_sync_);
    std::ranges::copy(memories, memories_.begin());
    buffers_.begin_block();
    global_.begin_block();
    chip_.begin_block();
    wait_ = {context_.rank, nullptr, 0};
    reference_.reset();
  }

  void ends(bool finished) override {
    if (finished) settle();
    if (finished && context_.core->registers.atomic != isa::Atomic::none) report_atomic_mode();
    flags_.end_block(finished);
    global_.end_block();
    if (!finished) context_.launch->take(wait_);
  }

  void executes(Site site, const StatementView& statement, const Work& work) override {
    settle();
    const Act act{site, statement.name, statement.pipe, statement.interlocks | interlocks_of(statement.pipe),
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
      if (aicore::is_chosen(operand.use)) choose(operand, work);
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

  bool passes_vector(Site site, isa::Local dst, isa::Local a, isa::Local b, aicore::VectorBytes bytes) override {
    const Act act{site, nullptr, Pipe::v, 0, context_.clocks.next()};
    bool is_constant = true;
    if (reference_ || (bytes.a != 0 && !pass_read(act, a, bytes.a, is_constant))) return false;
    if (bytes.b != 0 && bytes.b_is_scratch == 0 && !pass_read(act, b, bytes.b, is_constant)) return false;
    if (!pass_write(act, dst, bytes.dst, bytes.reads_dst != 0 ? Use::update : Use::write, is_constant)) return false;
    if (bytes.b_is_scratch != 0 && (b.offset != dst.offset || bytes.b > bytes.dst)) {
      if (dst.offset - b.offset < bytes.b || !pass_write(act, b, bytes.b, Use::scratch, false)) return false;
    }
    context_.clocks.tick();
    return true;
  }

  bool passes_load(Site site, isa::Local dst, isa::Global src, uint32_t bytes) override {
    const Act act{site, "a copy", Pipe::mte2, interlocks_of(Pipe::mte2), context_.clocks.next()};
    return !reference_ && global_.pass_copy(act, Deed::read, src, bytes, [&](bool& /*is_constant*/) {
      const auto filler = static_cast<uint32_t>(isa::whole_blocks(bytes) - bytes);
      return pass_write(act, dst, bytes, Use::write, false) &&
             (filler == 0 ||
              chip_.pass_write(act, chip_.ub(), dst.offset + bytes, dst.offset + bytes + filler, Use::scratch, false));
    });
  }

  bool passes_store(Site site, isa::Global dst, isa::Local src, uint32_t bytes) override {
    const Act act{site, "a copy", Pipe::mte3, interlocks_of(Pipe::mte3), context_.clocks.next()};
    return !reference_ && global_.pass_copy(act, Deed::write, dst, bytes,
                                            [&](bool& is_constant) { return pass_read(act, src, bytes, is_constant); });
  }

  void loaded(isa::Local local, const void* global, uint32_t bytes) override {
    const auto address = reinterpret_cast<uintptr_t>(global);
    global_.end_burst({address, address + bytes}, context_.core->ub + local.offset);
  }

  bool passes_step(Site site, isa::BufferStep step, const isa::Buffer& buffer, isa::Flag flag) override {
    if (reference_ || !buffers_.pass_step(site, step, buffer)) return false;
    step == isa::BufferStep::enqueue || step == isa::BufferStep::free ? flags_.set(site, flag) : flags_.await(flag);
    return true;
  }

  void* touches(Site site, const Operand& operand, Touch touch, void* place) override {
    settle();
    if (operand.is_empty()) {
      if (!context_.shows_pointers && operand.memory == Memory::ub)
        chip_.trust(Memory::ub, buffers_.rest_from(Memory::ub, operand.address));
      return place;
    }
    if (touch != Touch::either) return access(site, operand, touch, static_cast<uint8_t*>(place), /*is_done=*/false);
    if (!context_.shows_pointers) {
      lend(site, operand, static_cast<uint8_t*>(place));
    } else if (operand.memory == Memory::ub) {
      buffers_.check({site, "scalar code", Pipe::s, 0, 0}, operand, operand.address + operand.span(),
                     /*was_held=*/false);
    }
    return place;
  }

  void flushes_cache(Site /*site*/, const void* address) override {
    settle();
    global_.flush(address);
  }

  void remarks(Site site, isa::Remark remark, uint64_t value) override {
    switch (remark) {
      case isa::Remark::part_block:
        return context_.report({Kind::part_block, site}, [&] {
          return Finding{
              fmt::format("DataCopy is asked for {} bytes, but moves whole blocks of 32 and drops the last {}", value,
                          value % isa::kBlockBytes),
              "use DataCopyPad, or round the count up if both tensors have room",
              {{"copies", {site}}}};
        });
      case isa::Remark::part_repeat:
        return context_.report({Kind::alignment, site}, [&] {
          return Finding{
              fmt::format("Compare is given {} bytes, and the chip compares only whole repeats of 256", value),
              "round the count up, with buffers to match",
              {{"compares", {site}}}};
        });
      case isa::Remark::unknown_size:
        return context_.report({Kind::unset_size, site}, [&] {
          return Finding{"GetSize is asked of a GlobalTensor that was given no size",
                         "give SetGlobalBuffer the number of elements",
                         {{"asks", {site}}}};
        });
      case isa::Remark::atomic_on:
        atomic_site_ = site;
        return;
      case isa::Remark::shows_pointers:
        context_.shows_pointers = true;
        return;
    }
  }

  void sets_flag(Site site, isa::Flag flag, bool is_doubled) override {
    settle();
    flags_.set(site, flag, is_doubled);
  }
  void awaited_flag(Site /*site*/, isa::Flag flag) override {
    settle();
    flags_.await(flag);
  }
  void barrier(Site /*site*/, Pipe pipe) override {
    settle();
    context_.clocks.barrier(pipe);
  }

  void sets_cross_flag(Site site, isa::CrossCoreMode mode, Pipe pipe, uint32_t id) override {
    settle();
    context_.launch->cross_flags.set(context_.rank, mode, id, site, global_.walks().told_by(pipe, /*is_flag=*/true));
  }
  void begins_cross_wait(Site site, uint32_t id) override {
    settle();
    wait_ = {context_.rank, site, id};
  }
  void awaited_cross_flag(Site /*site*/, uint32_t id) override {
    wait_.site = nullptr;
    context_.launch->cross_flags.await(context_.rank, id, global_.walks().view());
    global_.walks().hear_echoes();
  }

  void creates_buffer(Site site, const isa::Buffer& buffer) override { buffers_.create(site, buffer); }
  void steps_buffer(Site site, isa::BufferStep step, const isa::Buffer& buffer) override {
    settle();
    buffers_.step(site, step, buffer);
  }
  void releases_buffers(Site /*site*/, bool all) override { buffers_.release(all); }

 private:
  // An element that the kernel was given a reference to. Whether it has changed by the next event tells its use.
  struct Reference {
    Site site;
    Operand operand;
    uint8_t* place;
    std::vector<uint8_t> old;
    bool holds_bait;
  };

  // For an element that holds nothing, so that any store shows. Adding to it leaves its high bytes, even as a float: it
  // is NaN.
  static constexpr std::array<uint8_t, 4> kBait = {0x20, 0xa5, 0xc5, 0xff};

  uint32_t interlocks_of(Pipe pipe) const { return auto_sync_ ? added_by_compiler(pipe) : 0; }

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
      for (const Range range : chosen_) visit(range);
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

  void choose(const Operand& operand, const Work& work) {
    const uint64_t capacity = context_.core->capacity[index_of(operand.memory)];
    pieces_.clear();
    chosen_.clear();
    work.choose(pieces_);
    chosen_bytes_.resize(capacity + 1);
    Range hull = Range::none();
    for (const auto [address, bytes] : pieces_) {
      if (address + bytes > capacity) continue;
      std::fill_n(&chosen_bytes_[address], bytes, 1);
      hull.include({address, address + bytes});
    }
    for (uint64_t at = hull.begin; at < hull.end;) {
      uint8_t* const bytes = chosen_bytes_.data();
      uint8_t* const begin = std::find(bytes + at, bytes + hull.end, 1);
      uint8_t* const end = std::find(begin, bytes + hull.end, 0);
      std::fill(begin, end, 0);
      at = end - bytes;
      if (begin != end) chosen_.push_back({static_cast<uint64_t>(begin - bytes), at});
    }
  }

  void follow_undefined(const Act& act, const StatementView& statement, const Work& work, bool stays_on_chip,
                        bool is_stored) {
    const std::vector<Undefined> undefined = std::exchange(chip_.undefined, {});
    for (const Undefined& part : undefined) {
      if (part.operand->use == Use::steer)
        return report_undefined(act, part,
                                fmt::format("{} takes {} from uninitialised data", act.name, part.operand->name));
      if (is_stored && !part.is_plain_copy)
        return report_undefined(act, part, fmt::format("{} stores uninitialised data to global memory", act.name));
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

  void report_undefined(const Act& act, const Undefined& part, const std::string& message) {
    context_.report({Kind::uninitialised, act.site, part.origin}, [&] {
      Finding finding{.message = message,
                      .fix = "write these bytes first (Duplicate, or DataCopyPad's rightPadding), or leave them out",
                      .places = {{"uses it", {act.site}}},
                      .pipe = name_of(act.pipe)};
      if (part.origin != act.site)
        finding.places.push_back(
            {"they began here, as bytes that nothing wrote, padding or temporary space", {part.origin}});
      buffers_.locate(finding, part.operand->memory, part.range);
      return finding;
    });
  }

  // If it `is_done`, `place` holds the bytes from before.
  void* access(Site site, const Operand& operand, Touch touch, uint8_t* place, bool is_done) {
    const Act act{site, "scalar code", Pipe::s, interlocks_of(Pipe::s), context_.clocks.now()};
    const bool is_cached = touch == Touch::read || touch == Touch::write;
    if (operand.memory == Memory::global) {
      if (!isa::writes(touch)) return global_.read_scalar(act, operand, is_cached, !is_done);
      global_.write_scalar(act, operand, is_cached, place);
      return place;
    }
    const Range range{operand.address, operand.address + operand.span()};
    buffers_.check(act, operand, range.end, /*was_held=*/false);
    if (isa::writes(touch)) {
      chip_.write_scalar(act, operand, range);
      return place;
    }
    global_.note_scalar_use();
    chip_.read_scalar(act, operand, range);
    if (chip_.undefined.empty()) return place;
    // A struct's padding is never written.
    const Undefined first = std::exchange(chip_.undefined, {}).front();
    if (range.size() <= sizeof(uint64_t) || first.range.size() == range.size()) {
      report_undefined(act, first, "scalar code reads uninitialised data");
    }
    return place;
  }

  void lend(Site site, const Operand& operand, uint8_t* place) {
    const uint64_t bytes = operand.span();
    const bool is_empty =
        operand.memory == Memory::ub && chip_.holds_nothing(Memory::ub, {operand.address, operand.address + bytes});
    for (uint64_t byte = 0; is_empty && byte < bytes; ++byte) place[byte] = kBait[byte % kBait.size()];
    reference_ = {site, operand, place, {place, place + bytes}, is_empty};
  }

  [[gnu::always_inline]] void settle() {
    if (reference_) [[unlikely]] {
      settle_reference();
    }
  }
  void settle_reference() {
    auto [site, operand, place, old, holds_bait] = *std::exchange(reference_, std::nullopt);
    const bool has_changed = std::memcmp(place, old.data(), old.size()) != 0;
    const bool was_added_to =
        holds_bait && old.size() >= kBait.size() && std::memcmp(place + 1, &old[1], old.size() - 1) == 0;
    if (!has_changed || was_added_to) access(site, operand, Touch::read, old.data(), /*is_done=*/true);
    operand.use = Use::write;
    if (has_changed) access(site, operand, Touch::write, old.data(), /*is_done=*/true);
  }

  void report_atomic_mode() {
    context_.report({Kind::atomic_left_on, atomic_site_}, [&] {
      return Finding{"the kernel ends with an atomic mode on, which the next kernel's stores would obey",
                     "call SetAtomicNone() after the last atomic copy",
                     {{"turns it on", {atomic_site_}}}};
    });
  }

  Context context_;
  bool auto_sync_ = false;
  std::optional<Reference> reference_;
  Buffers buffers_{context_};
  ChipMemory chip_{context_, buffers_};
  GlobalMemory global_{context_, chip_};
  std::array<uint8_t*, isa::kOnChipMemories> memories_ = {};
  LaunchChecker::Stopped wait_ = {};
  Site atomic_site_ = nullptr;
  Rehearsal rehearsal_;
  std::vector<aicore::Piece> pieces_;
  std::vector<uint8_t> chosen_bytes_;
  std::vector<Range> chosen_;
  Flags flags_{context_};
};

}  // namespace

std::unique_ptr<aicore::CoreObserver> make_core_checker() { return std::make_unique<CoreChecker>(); }

}  // namespace uncanny::check
