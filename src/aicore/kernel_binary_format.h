// A kernel binary is a header and then a shared library. The compiler driver writes it; the runtime loads it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace uncanny::kernel_binary {

inline constexpr std::array<char, 12> kMagic = {'U', 'N', 'C', 'A', 'N', 'N', 'Y', '-', 'B', 'I', 'N', '\n'};
inline constexpr uint32_t kFormatVersion = 1;

struct Header {
  std::array<char, 12> magic;
  uint32_t version;
  uint64_t library_bytes;
  uint64_t library_checksum;
};

// FNV-1a.
inline uint64_t checksum(std::string_view bytes) {
  uint64_t sum = 0xcbf29ce484222325;
  for (const char byte : bytes) sum = (sum ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return sum;
}

inline std::string wrap(std::string_view library) {
  const Header header = {kMagic, kFormatVersion, library.size(), checksum(library)};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(library);
}

}  // namespace uncanny::kernel_binary
