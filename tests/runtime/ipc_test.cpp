#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <vector>

#include "runtime/fixture.h"

namespace {

using Key = std::array<char, 65>;
constexpr uint64_t kForAnyone = ACL_RT_IPC_MEM_EXPORT_FLAG_DISABLE_PID_VALIDATION;

// Another process, on device 1, with a pipe each way.
class Peer {
 public:
  explicit Peer(const std::function<void(Peer&)>& body) {
    int down[2], up[2];
    EXPECT_EQ(pipe(down) | pipe(up), 0);
    std::fflush(nullptr);
    process = fork();
    const bool is_child = process == 0;
    in_ = is_child ? down[0] : up[0];
    out_ = is_child ? up[1] : down[1];
    close(is_child ? down[1] : up[1]);
    close(is_child ? up[0] : down[0]);
    if (!is_child) return;
    EXPECT_OK(aclrtSetDevice(1));
    body(*this);
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  }
  ~Peer() {
    close(in_);
    close(out_);
    int status = 0;
    if (process != 0) waitpid(process, &status, 0);
    EXPECT_EQ(status, 0);
  }

  template <typename T = char>
  void send(const T& value = {}) {
    EXPECT_EQ(write(out_, &value, sizeof value), ssize_t{sizeof value});
  }
  template <typename T = char>
  T receive() {
    T value{};
    EXPECT_EQ(read(in_, &value, sizeof value), ssize_t{sizeof value});
    return value;
  }
  void end_abruptly() {
    kill(process, SIGKILL);
    waitpid(std::exchange(process, 0), nullptr, 0);
  }

  pid_t process;

 private:
  int in_, out_;
};

class SharedMemory : public OnDevice {
 protected:
  static Key exported(void* memory, size_t bytes, uint64_t flags = kForAnyone) {
    Key key = {};
    EXPECT_OK(aclrtIpcMemGetExportKey(memory, bytes, key.data(), key.size(), flags));
    return key;
  }
  static uint8_t* imported(const Key& key, uint64_t flags = 0) {
    void* memory = nullptr;
    EXPECT_OK(aclrtIpcMemImportByKey(&memory, key.data(), flags));
    return static_cast<uint8_t*>(memory);
  }

  // Descriptors and mappings.
  static int traces_of_sharing() {
    int count = 0;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      count += std::filesystem::read_symlink(entry, ignored).native().starts_with("/memfd:uncanny") ? 1 : 0;
    }
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) count += line.find("memfd:uncanny") != line.npos ? 1 : 0;
    return count;
  }
};

}  // namespace

// Small allocations share pages, and the exports overlap.
TEST_F(SharedMemory, EachSideSeesTheOthersWritesInAnyRange) {
  struct Offer {
    Key key;
    size_t bytes;
  };
  constexpr int kOffers = 40;
  Peer peer([](Peer& parent) {
    for (int i = 0; i < kOffers; ++i) {
      const auto [key, bytes] = parent.receive<Offer>();
      uint8_t* memory = imported(key);
      for (size_t at = 0; at < bytes; ++at) memory[at] = memory[at] * 3 + 1;
      EXPECT_OK(aclrtIpcMemClose(key.data()));
      parent.send();
    }
    EXPECT_EQ(traces_of_sharing(), 0);
  });
  std::mt19937 random(1);
  std::vector<std::pair<uint8_t*, std::vector<uint8_t>>> blocks;
  for (const size_t bytes : {1, 100, 700, 5000, 40, 70'000, 3 << 20}) {
    auto& [memory, expected] = blocks.emplace_back(device_bytes(bytes), bytes);
    // With stretches of zeros, which are not copied.
    for (size_t at = 0; at < bytes; ++at) memory[at] = expected[at] = at >> 17 & 1 ? 0 : random();
  }
  std::vector<Key> keys;
  for (int i = 0; i < kOffers; ++i) {
    auto& [memory, expected] = blocks[random() % blocks.size()];
    const size_t first = random() % expected.size();
    const size_t bytes = 1 + random() % (expected.size() - first);
    peer.send(Offer{keys.emplace_back(exported(memory + first, bytes)), bytes});
    for (size_t at = first; at < first + bytes; ++at) expected[at] = expected[at] * 3 + 1;
    peer.receive();
    if (const auto closed = keys.begin() + random() % keys.size(); random() % 2 == 0) {
      EXPECT_OK(aclrtIpcMemClose(closed->data()));
      keys.erase(closed);
    }
  }
  for (const auto& [memory, expected] : blocks) {
    EXPECT_TRUE(std::equal(expected.begin(), expected.end(), memory)) << expected.size();
    EXPECT_OK(aclrtFree(memory));
  }
  EXPECT_EQ(traces_of_sharing(), 0);
}

TEST_F(SharedMemory, AnImportIsTheExportersDeviceMemoryAndHasBounds) {
  Peer peer([](Peer& parent) {
    const Key key = parent.receive<Key>();
    uint8_t* memory = imported(key);
    uint8_t* own = device_bytes(1000);
    EXPECT_EQ(imported(key), memory);
    EXPECT_FAILS(aclrtMemcpy(own, 1000, memory, 64, ACL_MEMCPY_DEVICE_TO_DEVICE), ACL_ERROR_RT_PARAM_INVALID, "Peer");
    imported(key, ACL_RT_IPC_MEM_IMPORT_FLAG_ENABLE_PEER_ACCESS);
    EXPECT_OK(aclrtMemcpy(own, 1000, memory, 64, ACL_MEMCPY_DEVICE_TO_DEVICE));
    EXPECT_EQ(own[63], 7);
    EXPECT_FAILS(aclrtMemset(memory, 1000, 0, 1000), ACL_ERROR_RT_PARAM_INVALID, "overruns");
    EXPECT_FAILS(aclrtFree(memory), ACL_ERROR_RT_PARAM_INVALID, "aclrtIpcMemClose");
    for (int i = 0; i < 3; ++i) EXPECT_OK(aclrtIpcMemClose(key.data()));
    EXPECT_FAILS(aclrtIpcMemClose(key.data()), ACL_ERROR_RT_PARAM_INVALID, "closed already");
    EXPECT_FAILS(aclrtMemset(memory, 1, 0, 1), ACL_ERROR_RT_PARAM_INVALID, "not allocated");
    parent.send();
  });
  uint8_t* memory = device_bytes(1000);
  ASSERT_OK(aclrtMemset(memory, 1000, 7, 1000));
  peer.send(exported(memory, 64));
  peer.receive();
  EXPECT_OK(aclrtFree(memory));
}

TEST_F(SharedMemory, OnlyListedProcessesImport) {
  Peer peer([](Peer& parent) {
    const Key key = parent.receive<Key>();
    void* memory = nullptr;
    EXPECT_FAILS(aclrtIpcMemImportByKey(&memory, key.data(), 0), ACL_ERROR_RT_PARAM_INVALID, "SetImportPid");
    int32_t own = 0;
    EXPECT_OK(aclrtDeviceGetBareTgid(&own));
    EXPECT_FAILS(aclrtIpcMemSetImportPid(key.data(), &own, 1), ACL_ERROR_RT_PARAM_INVALID, "has not exported");
    parent.send(own);
    parent.receive();
    *imported(key) = 5;
    parent.send();
  });
  uint8_t* memory = device_bytes(1);
  const Key key = exported(memory, 1, ACL_RT_IPC_MEM_EXPORT_FLAG_DEFAULT);
  int32_t process = getpid();
  EXPECT_OK(aclrtIpcMemSetImportPid(key.data(), &process, 1));
  peer.send(key);
  process = peer.receive<int32_t>();
  EXPECT_OK(aclrtIpcMemSetImportPid(key.data(), &process, 1));
  peer.send();
  peer.receive();
  EXPECT_EQ(*memory, 5);
  EXPECT_OK(aclrtFree(memory));
}

TEST_F(SharedMemory, AnImportOutlivesItsExporterButTheKeyDoesNot) {
  Peer peer([](Peer& parent) {
    uint8_t* memory = device_bytes(10'000);
    memory[9999] = 42;
    parent.send(exported(memory, 10'000));
    parent.receive();
  });
  const Key key = peer.receive<Key>();
  const uint8_t* memory = imported(key);
  peer.end_abruptly();
  EXPECT_EQ(memory[9999], 42);
  EXPECT_OK(aclrtIpcMemClose(key.data()));
  void* again = nullptr;
  EXPECT_FAILS(aclrtIpcMemImportByKey(&again, key.data(), 0), ACL_ERROR_RT_PARAM_INVALID, "has ended");
  EXPECT_EQ(traces_of_sharing(), 0);
}

TEST_F(SharedMemory, AForkedChildWritesToItOnlyThroughAnImport) {
  uint8_t* memory = device_bytes(64);
  memory[0] = memory[1] = 1;
  const Key key = exported(memory, 64);
  {
    const Peer peer([&](Peer& /*parent*/) {
      memory[0] = 2;
      imported(key)[1] = 2;
    });
  }
  EXPECT_THAT(std::vector(memory, memory + 2), testing::ElementsAre(1, 2));
  EXPECT_OK(aclrtFree(memory));
}

TEST_F(SharedMemory, NoWriteIsLostWhilePagesMove) {
  constexpr size_t kBytes = 1 << 20;
  uint8_t* memory = device_bytes(kBytes);
  ASSERT_OK(aclrtMemset(memory, kBytes, 1, kBytes));
  auto* counter = reinterpret_cast<volatile uint64_t*>(memory);
  *counter = 0;
  std::atomic<bool> stop = false;
  std::atomic<uint64_t> added = 0;
  std::thread writer([&] {
    for (; !stop; ++added) *counter = *counter + 1;
  });
  spin_until([&] { return added != 0; });
  for (int i = 0; i < 50; ++i) EXPECT_OK(aclrtIpcMemClose(exported(memory, kBytes).data()));
  stop = true;
  writer.join();
  EXPECT_EQ(uint64_t{*counter}, added);
  EXPECT_OK(aclrtFree(memory));
}

TEST_F(SharedMemory, Refusals) {
  uint8_t* memory = device_bytes(64);
  Key key = {};
  void* found = nullptr;
  EXPECT_FAILS(aclrtIpcMemGetExportKey(memory, 64, key.data(), 64, 0), ACL_ERROR_INVALID_PARAM, "len is 64");
  EXPECT_FAILS(aclrtIpcMemGetExportKey(memory, 0, key.data(), 65, 0), ACL_ERROR_INVALID_PARAM, "size is 0");
  EXPECT_FAILS(aclrtIpcMemGetExportKey(memory, 999, key.data(), 65, 0), ACL_ERROR_RT_PARAM_INVALID, "overruns");
  EXPECT_FAILS(aclrtIpcMemGetExportKey(&key, 8, key.data(), 65, 0), ACL_ERROR_RT_PARAM_INVALID, "not device memory");
  EXPECT_FAILS(aclrtIpcMemGetExportKey(memory, 64, key.data(), 65, 2), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "0x2");
  for (const char* text : {"", "key", "uncanny1zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz"}) {
    EXPECT_FAILS(aclrtIpcMemImportByKey(&found, text, 0), ACL_ERROR_RT_PARAM_INVALID, "is no key");
  }
  key = exported(memory, 64);
  EXPECT_EQ(imported(key), memory);
  EXPECT_OK(aclrtFree(memory));
  EXPECT_FAILS(aclrtIpcMemImportByKey(&found, key.data(), 0), ACL_ERROR_RT_PARAM_INVALID, "has closed the key");
}
