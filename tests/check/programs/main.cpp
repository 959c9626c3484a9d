// Runs one case of a program of pairs.
#include <functional>
#include <map>
#include <string>

#include "host_pairs.h"

static auto& Cases() {
  static std::map<std::string, std::function<void(Host&, bool)>> cases;
  return cases;
}

bool Register(const char* name, void (*run)(Host&, bool)) { return Cases().emplace(name, run).second; }

bool Register(const char* name, void (*kernel)(Memory, bool), uint32_t blocks) {
  const auto launch = [=](Host& host, bool bad) { kernel<<<blocks, nullptr, host.stream>>>(host.memory, bad); };
  return Cases().emplace(name, launch).second;
}

int main(int argc, char** argv) {
  if (argc != 3 || !Cases().count(argv[1])) return 2;
  Host host;
  Cases()[argv[1]](host, std::string(argv[2]) == "bad");
  // Not 1, so that the checker's status cannot be taken for the program's.
  return aclrtSynchronizeStream(host.stream) == ACL_SUCCESS ? 0 : 3;
}
