#pragma once

#include <optional>
#include <string>

#include "acl/acl_op_compiler.h"

namespace uncanny::api {

// Whether ACL_OPT_DETERMINISTIC is set, for this thread's context or else for the process.
bool is_deterministic();

// What aclSetCompileopt last set.
std::optional<std::string> compile_option(aclCompileOpt option);

}  // namespace uncanny::api
