#include "check/findings.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "runtime/per_process.h"

namespace uncanny::check {
namespace {

using nlohmann::json;

[[clang::no_destroy]] constinit std::string log_path;

struct Seen {
  struct Entry {
    size_t number;
    uint64_t count;
  };
  std::mutex mutex;
  std::map<Identity, Entry> entries;
};

// One write for each line, so that processes can share the file, and a crash loses nothing.
void append(json record) {
  record["process"] = getpid();
  const std::string line = record.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
  const int file = open(log_path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0 || write(file, line.data(), line.size()) != std::ssize(line)) {
    fmt::print(stderr, "uncanny check: cannot write {} ({}), and so loses {}", log_path, std::strerror(errno), line);
  }
  if (file >= 0) close(file);
}

// Read now, since a build may remove its sources before the command ends.
std::string text_of_line(const std::string& path, uint32_t number) {
  std::ifstream file(path);
  std::string line;
  for (uint32_t i = 0; i < number; ++i) {
    if (!std::getline(file, line)) return "";
  }
  return line;
}

json to_json(const Place& place) {
  json frames = json::array();
  for (const auto& [file, line, column, function] : aicore::user_frames(place.trace)) {
    frames.push_back({{"file", file},
                      {"line", line},
                      {"column", column},
                      {"function", function},
                      {"text", text_of_line(file, line)}});
  }
  return {{"role", place.role}, {"frames", frames}};
}

}  // namespace

bool is_new(const Identity& identity) {
  auto& seen = runtime::per_process<Seen>();
  const std::scoped_lock lock(seen.mutex);
  return ++seen.entries.try_emplace(identity, seen.entries.size(), 0).first->second.count == 1;
}

void log_finding(const Identity& identity, const Finding& finding) {
  json places = json::array();
  for (const Place& place : finding.places) places.push_back(to_json(place));
  auto& seen = runtime::per_process<Seen>();
  const std::scoped_lock lock(seen.mutex);
  append({{"number", seen.entries.at(identity).number},
          {"kind", kKinds[static_cast<size_t>(identity.kind)].name},
          {"message", finding.message},
          {"fix", finding.fix},
          {"kernel", finding.kernel},
          {"core", finding.core},
          {"pipe", finding.pipe},
          {"buffer", finding.buffer},
          {"places", places}});
}

const void* fingerprint(const Trace& trace) {
  const std::string_view bytes(reinterpret_cast<const char*>(trace.data()), trace.size() * sizeof(Site));
  return reinterpret_cast<const void*>(std::hash<std::string_view>()(bytes));
}

Tally& tally() { return runtime::per_process<Tally>(); }

void open_log(const char* path) {
  log_path = path;
  runtime::per_process<Seen>().entries.clear();
  append(json::object());
}

void close_log() {
  auto& seen = runtime::per_process<Seen>();
  const std::scoped_lock lock(seen.mutex);
  std::vector<uint64_t> counts(seen.entries.size());
  for (const auto& [identity, entry] : seen.entries) counts[entry.number] = entry.count;
  append({{"launches", tally().launches.load()}, {"tasks", tally().tasks.load()}, {"counts", counts}});
}

}  // namespace uncanny::check
