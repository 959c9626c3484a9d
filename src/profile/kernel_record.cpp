#include "profile/kernel_record.h"

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "aicore/loaded_code.h"
#include "aicore/names.h"

namespace uncanny::profile {
namespace {

using nlohmann::json;

constexpr std::array kKindNames = {"load", "store", "scalar", "scalar", "on_chip", "barrier", "signal", "wait"};

// Names sites by their source lines, and keeps those files: a build may remove them before the command ends.
class Sources {
 public:
  const json& frames_of(Site site) {
    const auto [entry, is_new] = frames_.try_emplace(site, json::array());
    if (!is_new) return entry->second;
    for (const aicore::Frame& frame : aicore::user_frames({site})) {
      entry->second.push_back({{"file", frame.file}, {"line", frame.line}});
      if (frame.line == 0 || texts.contains(frame.file)) continue;
      std::ostringstream text;
      text << std::ifstream(frame.file).rdbuf();
      texts[frame.file] = text.str();
    }
    return entry->second;
  }

  json texts = json::object();

 private:
  std::map<Site, json> frames_;
};

// The steps of one instruction in the source.
struct Line {
  const Step* first = nullptr;
  const Step* follows = nullptr;
  Tally tally;
  uint64_t overhead = 0, conflict_cycles = 0, bytes = 0, operations = 0, rows = 0;
  uint8_t conflicts = 0;
  std::set<Extent> written, read;
  size_t number = 0;

  void add(const Step& step) {
    const auto& [count, busy, waited, contended, traffic, missed] = step.tally;
    if (first == nullptr) first = &step;
    if (step.follows != nullptr) follows = step.follows;
    tally = {tally.count + count,         tally.busy + busy,       tally.waited + waited,
             tally.contended + contended, tally.traffic + traffic, tally.missed + missed};
    overhead += count * step.overhead;
    conflict_cycles += count * step.conflict_cycles;
    bytes += count * step.bytes;
    operations += count * step.operations;
    rows += count * step.rows.count;
    conflicts |= step.conflicts;
    if (!step.written.is_empty()) written.insert(step.written);
    for (const Extent extent : step.read) {
      if (!extent.is_empty()) read.insert(extent);
    }
  }
};

auto identity_of(const Step& step) {
  return std::tuple(step.site, std::string_view(step.name), step.pipe, step.kind, step.written.memory());
}

json to_json(Extent extent) {
  return {aicore::name_of(extent.memory()), extent.offset(), extent.offset() + extent.end - extent.begin};
}

// Extents that overlap become one. So do those that touch if there are many, as when a loop goes along a buffer.
json merged(const std::set<Extent>& extents) {
  constexpr size_t kFew = 16;
  std::vector<Extent> runs;
  for (const Extent extent : extents) {
    if (runs.empty() || extent.begin >= runs.back().end + (extents.size() > kFew ? isa::kBlockBytes + 1 : 0)) {
      runs.push_back(extent);
    }
    runs.back().end = std::max(runs.back().end, extent.end);
  }
  json list = json::array();
  for (const Extent run : runs) list.push_back(to_json(run));
  return list;
}

json to_json(const Line& line, Sources& sources) {
  const Step& step = *line.first;
  return {{"frames", sources.frames_of(step.site)},
          {"name", step.name},
          {"kind", kKindNames[static_cast<size_t>(step.kind)]},
          {"pipe", aicore::name_of(step.pipe)},
          {"is_assumed", step.is_assumed},
          {"is_librarys", step.is_librarys},
          {"count", line.tally.count},
          {"busy", line.tally.busy},
          {"waited", line.tally.waited},
          {"contended", line.tally.contended},
          {"traffic", line.tally.traffic},
          {"missed", line.tally.missed},
          {"overhead", line.overhead},
          {"conflict_cycles", line.conflict_cycles},
          {"reads_conflict", (line.conflicts & kReadRead) != 0},
          {"write_conflicts", (line.conflicts & kReadWrite) != 0},
          {"stride_conflicts", (line.conflicts & kStride) != 0},
          {"bytes", line.bytes},
          {"rows", line.rows},
          {"operations", line.operations},
          {"written", merged(line.written)},
          {"read", merged(line.read)}};
}

json to_json(const Chip& chip) {
  return {{"name", chip.name},
          {"clock_mhz", chip.clock_mhz},
          {"cube_cores", chip.cube_cores},
          {"vector_cores", chip.vector_cores},
          {"memory_bytes_per_second", chip.memory_bytes_per_second},
          {"l2_bytes_per_second", chip.l2_bytes_per_second},
          {"is_calibrated", costs_of(chip).is_calibrated},
          {"capacities",
           {{"UB", chip.ub_bytes},
            {"L1", chip.l1_bytes},
            {"L0A", chip.l0a_bytes},
            {"L0B", chip.l0b_bytes},
            {"L0C", chip.l0c_bytes}}}};
}

// As if a call had returned there.
Site entry_of(const Recording& recording) {
  const isa::KernelCode* code = recording.shape.cube_cores != 0 ? recording.kernel.cube : recording.kernel.vector;
  return reinterpret_cast<const char*>(code->entry) + 1;
}

json buffers_of(const Recording& recording, Sources& sources) {
  std::set<Declared> all;
  for (const auto& tape : recording.tapes) all.insert(tape->buffers.begin(), tape->buffers.end());
  json list = json::array();
  for (const auto& [extent, site] : all)
    list.push_back({{"extent", to_json(extent)}, {"frames", sources.frames_of(site)}});
  return list;
}

json hand_sets_of(const Recording& recording, Sources& sources) {
  json pairs = json::object();
  for (uint32_t flag = 0; flag < kFlagNumbers; flag += isa::kEventIds) {
    HandSet all{};
    for (const auto& tape : recording.tapes) {
      const HandSet& own = tape->hand_sets[flag / isa::kEventIds];
      if (own.count != 0) all = {all.count == 0 ? own.site : std::min(all.site, own.site), all.count + own.count};
    }
    if (all.count == 0) continue;
    pairs[fmt::format("{}_{}", aicore::name_of(setter_of(flag)), aicore::name_of(waiter_of(flag)))] = {
        {"count", all.count}, {"frames", sources.frames_of(all.site)}};
  }
  return pairs;
}

}  // namespace

KernelRecord record_of(const Recording& recording, const Estimate& estimate, const Chip& chip) {
  std::map<decltype(identity_of({})), Line> lines;
  for (const auto& tape : recording.tapes) {
    for (const Step& step : tape->steps) lines[identity_of(step)].add(step);
  }
  size_t count = 0;
  for (auto& [identity, line] : lines) line.number = count++;
  const auto number_of = [&](const Step* step) -> int64_t {
    return step != nullptr ? static_cast<int64_t>(lines.at(identity_of(*step)).number) : -1;
  };

  Sources sources;
  json facts{{"name", recording.kernel.name},
             {"frames", sources.frames_of(entry_of(recording))},
             {"blocks", recording.blocks.size()},
             {"slots", recording.shape.resident_limit()},
             {"cycles", estimate.cycles},
             {"chip", to_json(chip)},
             {"buffers", buffers_of(recording, sources)},
             {"hand_sets", hand_sets_of(recording, sources)},
             {"lines", json::array()}};
  for (const auto& [identity, line] : lines) {
    facts["lines"].push_back(to_json(line, sources));
    facts["lines"].back()["follows"] = number_of(line.follows);
  }
  for (const auto& [slot, member, end, contended, busy] : estimate.cores) {
    facts["cores"].push_back(
        {{"slot", slot}, {"member", member}, {"end", end}, {"contended", contended}, {"busy", busy}});
  }
  facts["sources"] = std::move(sources.texts);

  KernelRecord record{facts.dump(-1, ' ', false, json::error_handler_t::replace), {}};
  for (const auto& [step, core, pipe, start, end, busy] : estimate.spans) {
    record.spans.insert(record.spans.end(),
                        {core, static_cast<int64_t>(pipe), number_of(step), static_cast<int64_t>(start),
                         static_cast<int64_t>(end), static_cast<int64_t>(busy)});
  }
  return record;
}

}  // namespace uncanny::profile
