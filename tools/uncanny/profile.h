#pragma once

#include "commands.h"

namespace uncanny::tool {

struct ProfileOptions {
  Arguments command;
  std::string json, trace, html;  // files to write, where they are not empty
  std::string launch_count;

  // Makes the folder, and has all three written there.
  void write_into(const std::string& folder);
  void set_launch_count(const std::string& text);
};

// Returns the command's status.
int run_profiled(const ProfileOptions& options);

}  // namespace uncanny::tool
