#pragma once

namespace opcommon {
enum ViewErrorCode { VECTOR_INNER_ERROR = 89999 };
}
