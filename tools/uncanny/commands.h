// The subcommands. Each takes the words after its name and returns an exit status.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace uncanny::tool {

using Arguments = std::vector<std::string>;

int cc(const Arguments& arguments);
int run(const Arguments& arguments);
int check(const Arguments& arguments);
int profile(const Arguments& arguments);
int test(const Arguments& arguments);
int msprof(const Arguments& arguments);
int msopgen(const Arguments& arguments);
int op_build(const Arguments& arguments);
int opc(const Arguments& arguments);

// A command of python/uncanny, in the environment's Python, which no setting of the user's reaches.
int run_python_tool(const char* name, const Arguments& arguments);

// Ends the command with the message and status 1.
template <typename... Args>
[[noreturn]] void stop(fmt::format_string<Args...> text, Args&&... args) {
  throw std::runtime_error(fmt::format(text, std::forward<Args>(args)...));
}

inline void append(Arguments& to, const Arguments& more) { to.insert(to.end(), more.begin(), more.end()); }

}  // namespace uncanny::tool
