// Matmul's own flags, as the checker sees them.
#include <sys/mman.h>

#include <fstream>

#include "check/checker.h"
#include "matmul/matrices.h"

namespace model {

std::string launch_watched(uint32_t blocks, const std::function<void()>& body, KernelMetaType type) {
  const int file = memfd_create("findings", 0);
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  uncanny::aicore::set_observer(&uncanny::check::kernel_checker(path.c_str()));
  std::string faults = launch(blocks, body, type);
  uncanny::aicore::set_observer(nullptr);
  std::ifstream log(path);
  for (std::string line; faults.empty() && std::getline(log, line);) {
    if (line.find("\"kind\"") != std::string::npos) faults = line;
  }
  close(file);
  return faults;
}

namespace {

TEST(Hazards, AreFound) {
  const Buffer buffer(dtype<float>, 8);
  const auto racy = [&] {
    DataCopy(local<float>(0), buffer.tensor<float>(), 8);
    DataCopy(buffer.tensor<float>(), local<float>(0), 8);
  };
  EXPECT_THAT(launch_watched(1, racy), HasSubstr("pipe-race"));
}

}  // namespace
}  // namespace model
