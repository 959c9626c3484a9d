// What the checked processes found.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace uncanny::tool {

struct Frame {
  std::string file;  // the program or library, if the line is 0
  uint32_t line, column;
  std::string function, text;
};

struct Place {
  std::string role;
  std::vector<Frame> frames;  // innermost first
};

struct Finding {
  std::string kind, message, fix, kernel, core, pipe, buffer;
  std::vector<Place> places;  // the first is the line to blame
  uint64_t count = 1;
};

struct Log {
  std::vector<Finding> findings;
  uint64_t processes = 0, launches = 0, tasks = 0;
};

// Findings of one kind at the same lines become one.
Log read_log(const std::string& path);

// Relative to the working folder, if it is inside that.
std::string shortened(const std::string& path);

}  // namespace uncanny::tool
