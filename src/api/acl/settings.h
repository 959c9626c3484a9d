#pragma once

namespace uncanny::api {

// Whether ACL_OPT_DETERMINISTIC is set, for this thread's context or else for the process.
bool is_deterministic();

}  // namespace uncanny::api
