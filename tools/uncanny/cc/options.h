// A compiler command line, in the words of gcc and of CANN's compilers.
#pragma once

#include <cstdint>
#include <optional>

#include "ascendc/isa/kernel.h"
#include "base/chip.h"
#include "commands.h"

namespace uncanny::tool {

// How far to go. An earlier stage wins.
enum class Stage : uint8_t { help, query, preprocess, dependencies, syntax, assembly, object, link };

enum class Product : uint8_t { program, static_library, kernel_binary };

enum class Cores : uint8_t { both, vector, cube };

struct Source {
  std::string path;
  std::string language;  // empty for Ascend C, or else as clang's -x names it
  size_t link_position;  // the word of Options::link_words that its object replaces
};

struct DependencyOptions {
  bool wanted = false;
  bool system_headers = true;
  bool phony_targets = false;
  std::string file;
  Arguments targets;  // quoted for make
};

struct Options {
  Stage stage = Stage::link;
  Product product = Product::program;
  std::vector<Source> sources;
  Arguments compile_flags;
  Arguments link_words;  // inputs and flags, in their order
  Arguments link_inputs;
  std::string output;
  DependencyOptions dependencies;

  isa::Family family = isa::Family::ascend910b;
  Cores cores = Cores::both;  // a core that has both units counts as a vector core
  bool auto_sync = true;
  bool shows_pointers = false;
  bool for_gpu = false;               // also make PTX of vector kernels
  std::string debug_level = "lines";  // or "none" or "full"
  std::string launcher_folder;        // for aclrtlaunch_*.h
  std::string operator_entry;         // the kernel that an operator's package calls
  KernelMetaType kernel_type = KERNEL_TYPE_MAX;
  bool workspace_parameter = false;  // HAVE_WORKSPACE and HAVE_TILING say which parameter is the workspace
  bool has_workspace = false;
  bool has_tiling = false;
  bool verbose = false;
};

Options parse_options(const Arguments& arguments);

// The index of the first source file, or the count of arguments if there is none.
size_t first_source(const Arguments& arguments);

}  // namespace uncanny::tool
