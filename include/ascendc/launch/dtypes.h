// The codes of element types, with which a kernel compares the ORIG_DTYPE_* macros that its build defines.
#pragma once

#include "graph/types.h"

using ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_INT8, ge::DT_INT32, ge::DT_UINT8, ge::DT_INT16, ge::DT_UINT16, ge::DT_UINT32,
    ge::DT_INT64, ge::DT_UINT64, ge::DT_DOUBLE, ge::DT_BOOL, ge::DT_COMPLEX64, ge::DT_BF16, ge::DT_UNDEFINED,
    ge::DT_INT4, ge::DT_COMPLEX32, ge::DT_HIFLOAT8, ge::DT_FLOAT8_E5M2, ge::DT_FLOAT8_E4M3FN, ge::DT_FLOAT8_E8M0,
    ge::DT_FLOAT4_E2M1, ge::DT_FLOAT4_E1M2;

// Macros would break other enums with these names, so the driver asks for them only if an #if names one. There an
// identifier is 0, like DT_FLOAT; and the sum can follow `ge::`.
#ifdef UNCANNY_DTYPE_MACROS
namespace ge {
constexpr DataType operator+(DataType type, int step) { return static_cast<DataType>(static_cast<int>(type) + step); }
}  // namespace ge

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DT_FLOAT DT_FLOAT
#define DT_FLOAT16 DT_FLOAT + 1
#define DT_INT8 DT_FLOAT + 2
#define DT_INT32 DT_FLOAT + 3
#define DT_UINT8 DT_FLOAT + 4
#define DT_INT16 DT_FLOAT + 6
#define DT_UINT16 DT_FLOAT + 7
#define DT_UINT32 DT_FLOAT + 8
#define DT_INT64 DT_FLOAT + 9
#define DT_UINT64 DT_FLOAT + 10
#define DT_DOUBLE DT_FLOAT + 11
#define DT_BOOL DT_FLOAT + 12
#define DT_COMPLEX64 DT_FLOAT + 16
#define DT_BF16 DT_FLOAT + 27
#define DT_UNDEFINED DT_FLOAT + 28
#define DT_INT4 DT_FLOAT + 29
#define DT_COMPLEX32 DT_FLOAT + 33
#define DT_HIFLOAT8 DT_FLOAT + 34
#define DT_FLOAT8_E5M2 DT_FLOAT + 35
#define DT_FLOAT8_E4M3FN DT_FLOAT + 36
#define DT_FLOAT8_E8M0 DT_FLOAT + 37
#define DT_FLOAT4_E2M1 DT_FLOAT + 40
#define DT_FLOAT4_E1M2 DT_FLOAT + 41
// NOLINTEND(bugprone-macro-parentheses)
#endif
