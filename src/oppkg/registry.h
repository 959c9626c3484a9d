// What operators' host libraries register as they load.
#pragma once

#include <filesystem>
#include <set>

#include "oppkg/definition.h"
#include "register/tilingdata_base.h"

namespace uncanny::oppkg {

struct Registered {
  std::optional<Definition> definition;
  Functions functions;
  std::vector<AttributeValue> private_attributes;
  host::Guard guard = nullptr;
};

// A library is never unloaded, and neither is this.
struct HostLibrary {
  std::map<std::string, Registered, std::less<>> operators;
  std::map<std::string, tiling::Structure> tilings;  // by the name that each was registered under
  std::set<std::string> clashing_names;
};

// Loads the file, once. Throws if it cannot.
const HostLibrary& host_library(const std::filesystem::path& file);

// What the program has registered by linking host code, and not through host_library.
const HostLibrary& programs_own_library();

// In the library that this thread is loading, or else in the program's own.
Registered& register_operator(std::string_view type, host::Guard guard);

// Takes from `other` what `functions` lacks.
void fill_gaps(Functions& functions, const Functions& other);

std::string lower_case(std::string text);

}  // namespace uncanny::oppkg
