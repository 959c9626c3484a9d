#pragma once

#include <string_view>

namespace uncanny::prim {

// Whether the back end has a kernel for a primitive. It is for those that only do faster what others can.
bool is_offered(std::string_view name);

}  // namespace uncanny::prim
