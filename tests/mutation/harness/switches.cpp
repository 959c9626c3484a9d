// MUTANT lists the calls to delete, each as "SITE CHANNEL TURN", where -1 stands for any. A call's turn is how many
// calls of its role and channel its core has made before. With MUTANT_TRACE, each call is printed to stderr.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

namespace {

struct Deletion {
  int site, channel, turn;
};

std::vector<Deletion> read_deletions() {
  const char* text = std::getenv("MUTANT");
  std::istringstream words(text == nullptr ? "" : text);
  std::vector<Deletion> deletions;
  for (Deletion next{}; words >> next.site >> next.channel >> next.turn;) deletions.push_back(next);
  return deletions;
}

struct CoreRecord {
  std::map<std::pair<int, int>, int> turns;
  std::map<const void*, int> queues;
  std::map<int, std::deque<std::string>> tensors;
};

CoreRecord& record_of(int core) {
  static std::mutex mutex;
  static std::map<int, CoreRecord> records;
  const std::scoped_lock lock(mutex);
  return records[core];
}

}  // namespace

extern "C" bool mutation_keeps(int core, int site, int role, int channel) {
  static const std::vector<Deletion> deletions = read_deletions();
  static const bool traces = std::getenv("MUTANT_TRACE") != nullptr;
  const int turn = record_of(core).turns[{role, channel}]++;
  if (traces) std::fprintf(stderr, "call %d %d %d %d %d\n", core, site, role, channel, turn);
  const auto fits = [](int wanted, int value) { return wanted == -1 || wanted == value; };
  return std::none_of(deletions.begin(), deletions.end(), [&](const Deletion& deletion) {
    return fits(deletion.site, site) && fits(deletion.channel, channel) && fits(deletion.turn, turn);
  });
}

// Addresses differ from run to run, and the order of first use does not.
extern "C" int mutation_number_of_queue(int core, const void* queue) {
  auto& queues = record_of(core).queues;
  return queues.try_emplace(queue, queues.size()).first->second;
}

extern "C" void mutation_push(int core, int channel, const void* tensor, size_t bytes) {
  record_of(core).tensors[channel].emplace_back(static_cast<const char*>(tensor), bytes);
}

extern "C" bool mutation_pop(int core, int channel, void* tensor, size_t bytes) {
  auto& tensors = record_of(core).tensors[channel];
  if (tensors.empty()) return false;
  std::memcpy(tensor, tensors.front().data(), bytes);
  tensors.pop_front();
  return true;
}
