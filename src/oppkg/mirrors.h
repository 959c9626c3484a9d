// SetDataPtr. A tiling struct is nothing but its fields, so the thread keeps the place that each is to be copied to.
#pragma once

#include <span>
#include <vector>

namespace uncanny::oppkg {

// Lives while a tiling function runs.
class Mirrors {
 public:
  explicit Mirrors(std::span<std::byte> tiling_data);
  Mirrors(const Mirrors&) = delete;
  ~Mirrors();

  void add(const void* structure, size_t bytes, void* place);
  void end(const void* structure);

 private:
  struct Mirror {
    const void* structure;
    std::span<std::byte> place;
  };

  std::span<std::byte> tiling_data_;
  std::vector<Mirror> mirrors_;
  Mirrors* outer_;
};

}  // namespace uncanny::oppkg
