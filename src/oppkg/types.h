#pragma once

#include <string_view>

#include "graph/types.h"

namespace uncanny::oppkg {

// As packages spell it, such as "float32".
std::string_view stored_name(ge::DataType dtype);

}  // namespace uncanny::oppkg
