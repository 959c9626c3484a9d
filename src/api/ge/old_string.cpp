// For programs that were built against CANN's headers with the old std::string, which this file alone uses.
#include <string>

#include "acl/acl.h"

namespace ge {

// Never the empty string that a library shares: the caller has another library, and would free ours.
[[gnu::visibility("default")]] std::string GEGetErrorMsg() {
  std::string text;
  text.reserve(1);
  if (const char* message = aclGetRecentErrMsg()) text += message;
  return text;
}

}  // namespace ge
