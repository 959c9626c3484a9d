#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace uncanny::tool {

// "-" is standard input.
std::string read_file(const std::string& path);

// Writes all of the file or none of it. "-" is standard output.
void write_file(const std::string& path, std::string_view bytes);

// Stops unless `write_file` could make the file.
void require_writable(const std::string& path);

// A temporary folder that is removed with this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  ~Scratch();

  // A path that no other call has given, and that ends in the name.
  std::string path(std::string_view name);

 private:
  std::filesystem::path folder_;
  int count_ = 0;
};

}  // namespace uncanny::tool
