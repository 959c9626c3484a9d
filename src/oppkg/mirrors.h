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

  // Whether a place was outside the tiling data. SetDataPtr itself has no way to fail.
  bool has_refused() const { return has_refused_; }

 private:
  struct Mirror {
    const void* structure;
    std::span<std::byte> place;
  };

  std::span<std::byte> tiling_data_;
  std::vector<Mirror> mirrors_;
  Mirrors* outer_;
  bool has_refused_ = false;
};

}  // namespace uncanny::oppkg
