// Puts a core's events on its tape. An instruction is priced when it is first seen, and after that only looked up.
#include <bit>

#include "profile/pricing.h"
#include "profile/recording.h"

namespace uncanny::profile {
namespace {

using aicore::kFirstDoorbell;
using aicore::Operand;
using aicore::StatementView;

uint64_t key_of(const void* pointer, uint64_t more) { return mix(reinterpret_cast<uintptr_t>(pointer), more); }
constexpr uint64_t pair_of(uint64_t high, uint64_t low) { return high << 32 ^ low; }

uint64_t key_of(Site site, const StatementView& statement) {
  uint64_t key = key_of(site, reinterpret_cast<uintptr_t>(statement.name) ^ uint64_t{statement.interlocks} << 48);
  for (const Operand& operand : statement.operands) {
    if (operand.is_empty()) continue;
    const aicore::Selection& lanes = operand.selection;
    const uint64_t place = operand.memory == isa::Memory::global ? 0 : operand.address;
    const uint64_t form = static_cast<uint64_t>(operand.memory) << 56 ^ static_cast<uint64_t>(operand.use) << 60 ^
                          uint64_t { operand.lane_bits } << 24;
    key = std::rotl(key, 7) + mix(pair_of(lanes.repeats, place) ^ form, pair_of(lanes.lanes, lanes.last_lanes)) +
          mix(operand.repeat_stride, operand.block_stride);
  }
  return key;
}

// The step of each key. A short cut has a key of its own for the same step.
class Words {
 public:
  StepName find(uint64_t key) const {
    for (size_t i = key & mask_;; i = (i + 1) & mask_) {
      if (slots_[i].key == key || !slots_[i].step.is_known()) return slots_[i].step;
    }
  }

  void add(uint64_t key, StepName step) {
    if (4 * ++count_ > slots_.size()) {
      const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
      mask_ = slots_.size() - 1;
      for (const Slot& slot : old) {
        if (slot.step.is_known()) place(slot);
      }
    }
    place({key, step});
  }

  void clear() {
    slots_.assign(kFirstSlots, {});
    mask_ = kFirstSlots - 1;
    count_ = 0;
  }

 private:
  static constexpr size_t kFirstSlots = 128;
  struct Slot {
    uint64_t key = 0;
    StepName step;
  };

  void place(Slot slot) {
    size_t i = slot.key & mask_;
    while (slots_[i].step.is_known()) i = (i + 1) & mask_;
    slots_[i] = slot;
  }

  std::vector<Slot> slots_;
  size_t mask_ = 0, count_ = 0;
};

class Recorder final : public aicore::CoreObserver {
 public:
  void begins(aicore::LaunchObserver& launch, const isa::CoreState& core, Memories /*memories*/) override {
    recording_ = &static_cast<Recording&>(launch);
    if (std::exchange(serial_, recording_->serial) != recording_->serial) {
      // The thread may have helped with a launch that is still being modelled.
      if (tape_.use_count() != 1) tape_ = std::make_shared<Tape>();
      recording_->add(tape_);
      words_.clear();
    }
    block_ = &recording_->blocks[core.block_index / core.sub_block_count];
    member_ = core.is_cube ? 0 : 1 + core.sub_block_index;
    block_->tracks[member_] = {tape_.get(), tape_->size()};
    missed_site_ = queue_site_ = nullptr;
    after_barrier_ = SIZE_MAX;
  }
  void ends(bool finished) override {
    // A block's end waits for every pipe anyway, so its TPipe's last barrier would only be noise.
    block_->tracks[member_].end = tape_->size() - (after_barrier_ == tape_->size() ? 1 : 0);
    block_->tracks[member_].is_whole = finished;
    block_->tracks[member_].fingerprint = tape_->take_fingerprint();
  }

  void executes(Site site, const StatementView& statement, const aicore::Work& work) override {
    add(site, statement, work.is_librarys);
    work.run();
  }

  // A short cut does not say enough to be priced. So the first time it is refused, and its statement follows.
  bool passes_vector(Site site, isa::Local dst, isa::Local a, isa::Local b, aicore::VectorBytes bytes,
                     uint32_t operation) override {
    const uint64_t sizes = uint64_t{bytes.dst} << 20 | bytes.a;
    const uint64_t sources = uint64_t{operation} << 48 | uint64_t{a.offset} << 24 | b.offset;
    const StepName step = find(site, key_of(site, sources) + mix(sizes << 24 | dst.offset, 0));
    if (step.is_known()) tape_->add(step);
    return step.is_known();
  }
  bool passes_load(Site site, isa::Local dst, isa::Global src, uint32_t bytes) override {
    return passes_copy(site, key_of(site, pair_of(bytes, dst.offset)), src);
  }
  bool passes_store(Site site, isa::Global dst, isa::Local src, uint32_t bytes) override {
    return passes_copy(site, key_of(site, ~pair_of(bytes, src.offset)), dst);
  }

  void* touches(Site site, const Operand& operand, isa::Touch /*touch*/, void* place) override {
    if (!operand.is_empty()) add(site, aicore::Statement<1>{"scalar code", Pipe::s, {operand}}, false);
    return place;
  }

  bool passes_step(Site /*site*/, isa::BufferStep step, const isa::Buffer& /*buffer*/, isa::Flag flag) override {
    const bool sets = step == isa::BufferStep::enqueue || step == isa::BufferStep::free;
    tape_->add_flag(word_of(sets ? Tag::set : Tag::wait, number_of(flag)));
    return true;
  }
  void steps_buffer(Site site, isa::BufferStep /*step*/, const isa::Buffer& /*buffer*/) override { queue_site_ = site; }
  void creates_buffer(Site site, const isa::Buffer& buffer) override {
    const Extent extent = Extent::of(buffer.memory, buffer.place.offset, buffer.place.extent);
    const uint64_t key = mix(key_of(site, 0), pair_of(extent.begin, extent.end));
    if (words_.find(key).is_known() || recording_->budget.is_exceeded()) return;
    words_.add(key, {0, key});
    tape_->buffers.insert({extent, site});
  }

  void sets_flag(Site site, isa::Flag flag, bool /*is_doubled*/) override {
    tape_->add_flag(word_of(Tag::set, number_of(flag)));
    if (site == queue_site_) return;
    HandSet& sets = tape_->hand_sets[number_of(flag) / isa::kEventIds];
    if (sets.count++ == 0) sets.site = site;
  }
  void awaited_flag(Site /*site*/, isa::Flag flag) override { tape_->add_flag(word_of(Tag::wait, number_of(flag))); }

  void barrier(Site site, Pipe pipe) override {
    if (pipe != Pipe::all) return tape_->add_flag(word_of(Tag::barrier, static_cast<uint32_t>(pipe)));
    add_sync({.kind = Step::Kind::barrier, .site = site, .name = "PipeBarrier<PIPE_ALL>"});
    after_barrier_ = tape_->size();
  }

  void sets_cross_flag(Site site, isa::CrossCoreMode mode, Pipe pipe, uint32_t id) override {
    if (id >= kFirstDoorbell) ++block_->rings[id - kFirstDoorbell][member_];
    add_sync({.kind = Step::Kind::cross_set,
              .pipe = pipe,
              .mode = mode,
              .flag = static_cast<uint8_t>(id),
              .site = site,
              .name = "CrossCoreSetFlag"});
  }
  // One answer goes for every ring so far.
  void awaited_cross_flag(Site site, uint32_t id) override {
    Step wait{.kind = Step::Kind::cross_wait, .flag = static_cast<uint8_t>(id), .site = site};
    wait.name = id >= kFirstDoorbell ? "a wait for Matmul" : "a wait for other cores";
    if (id < kFirstDoorbell) return add_sync(wait);
    for (; wait.ringer < kMembers; ++wait.ringer) {
      for (uint32_t& rings = block_->rings[member_][wait.ringer]; rings != 0; --rings) add_sync(wait);
    }
  }

 private:
  StepName find(Site site, uint64_t key) {
    const StepName step = words_.find(key);
    if (!step.is_known()) [[unlikely]] {
      missed_site_ = site;
      missed_key_ = key;
    }
    return step;
  }

  bool passes_copy(Site site, uint64_t key, isa::Global global) {
    const StepName step = find(site, key);
    if (step.is_known()) tape_->add(step, reinterpret_cast<uintptr_t>(global.address));
    return step.is_known();
  }

  StepName step_for(uint64_t key, const auto& make_step) {
    StepName step = words_.find(key);
    if (!step.is_known() && !recording_->budget.is_exceeded()) [[unlikely]] {
      step = {tape_->add_step(make_step()), key};
      words_.add(key, step);
    }
    return step;
  }

  void add(Site site, const StatementView& statement, bool is_librarys) {
    const StepName name = step_for(key_of(site, statement), [&] {
      Step step = price(costs_of(current_chip()), statement, recording_->kernel.auto_sync);
      step.site = site;
      step.is_librarys = is_librarys;
      return step;
    });
    if (std::exchange(missed_site_, nullptr) == site && name.is_known()) words_.add(missed_key_, name);
    for (const Operand& operand : statement.operands) {
      if (operand.memory == isa::Memory::global && !operand.is_empty()) return tape_->add(name, operand.address);
    }
    tape_->add(name);
  }

  void add_sync(const Step& step) {
    const uint8_t fields[] = {static_cast<uint8_t>(step.kind),
                              static_cast<uint8_t>(step.pipe),
                              static_cast<uint8_t>(step.mode),
                              step.flag,
                              step.ringer,
                              0,
                              0,
                              1};
    tape_->add(step_for(key_of(step.site, std::bit_cast<uint64_t>(fields)), [&] { return step; }));
  }

  std::shared_ptr<Tape> tape_;
  Words words_;
  Site missed_site_ = nullptr, queue_site_ = nullptr;
  uint64_t missed_key_ = 0;
  size_t after_barrier_ = 0;
  Recording* recording_ = nullptr;
  uint64_t serial_ = 0;
  BlockRecord* block_ = nullptr;
  uint32_t member_ = 0;
};

}  // namespace

std::unique_ptr<aicore::CoreObserver> make_recorder() { return std::make_unique<Recorder>(); }

}  // namespace uncanny::profile
