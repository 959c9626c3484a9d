// The names and sizes of data types and formats.
#include "oppkg/types.h"

#include <algorithm>

#include "graph/utils/type_utils.h"

namespace ge {
namespace {

struct Type {
  DataType dtype;
  std::string_view name, stored_name;
  int bits;
};

// clang-format off
#define TYPE(name, stored_name, bits) {name, #name, stored_name, bits}
constexpr Type kTypes[] = {
    TYPE(DT_UNDEFINED, "undefined", 0), TYPE(DT_FLOAT, "float32", 32), TYPE(DT_FLOAT16, "float16", 16),
    TYPE(DT_BF16, "bfloat16", 16), TYPE(DT_DOUBLE, "double", 64), TYPE(DT_BOOL, "bool", 8),
    TYPE(DT_INT8, "int8", 8), TYPE(DT_INT16, "int16", 16), TYPE(DT_INT32, "int32", 32), TYPE(DT_INT64, "int64", 64),
    TYPE(DT_UINT8, "uint8", 8), TYPE(DT_UINT16, "uint16", 16), TYPE(DT_UINT32, "uint32", 32),
    TYPE(DT_UINT64, "uint64", 64), TYPE(DT_INT4, "int4", 4), TYPE(DT_UINT1, "uint1", 1), TYPE(DT_INT2, "int2", 2),
    TYPE(DT_UINT2, "uint2", 2), TYPE(DT_COMPLEX32, "complex32", 32), TYPE(DT_COMPLEX64, "complex64", 64),
    TYPE(DT_COMPLEX128, "complex128", 128), TYPE(DT_QINT8, "qint8", 8), TYPE(DT_QINT16, "qint16", 16),
    TYPE(DT_QINT32, "qint32", 32), TYPE(DT_QUINT8, "quint8", 8), TYPE(DT_QUINT16, "quint16", 16),
    TYPE(DT_STRING, "string", 0), TYPE(DT_STRING_REF, "string_ref", 0), TYPE(DT_RESOURCE, "resource", 64),
    TYPE(DT_VARIANT, "variant", 64), TYPE(DT_DUAL, "dual", 40), TYPE(DT_DUAL_SUB_INT8, "dual_sub_int8", 8),
    TYPE(DT_DUAL_SUB_UINT8, "dual_sub_uint8", 8), TYPE(DT_HIFLOAT8, "hifloat8", 8),
    TYPE(DT_FLOAT8_E5M2, "float8_e5m2", 8), TYPE(DT_FLOAT8_E4M3FN, "float8_e4m3fn", 8),
    TYPE(DT_FLOAT8_E8M0, "float8_e8m0", 8), TYPE(DT_FLOAT6_E3M2, "float6_e3m2", 6),
    TYPE(DT_FLOAT6_E2M3, "float6_e2m3", 6), TYPE(DT_FLOAT4_E2M1, "float4_e2m1", 4),
    TYPE(DT_FLOAT4_E1M2, "float4_e1m2", 4)};

struct NamedFormat {
  Format format;
  std::string_view name;
};

#define FORMAT(name) {FORMAT_##name, #name}
constexpr NamedFormat kFormats[] = {
    FORMAT(RESERVED), FORMAT(ND), FORMAT(NCHW), FORMAT(NHWC), FORMAT(NC1HWC0), FORMAT(FRACTAL_Z), FORMAT(NC1C0HWPAD),
    FORMAT(NHWC1C0), FORMAT(C1HWNC0), FORMAT(NC1HWC0_C04), FORMAT(FRACTAL_Z_C04), FORMAT(CHWN), FORMAT(HWCN),
    FORMAT(C1HWNCoC0), FORMAT(NDHWC), FORMAT(FRACTAL_ZZ), FORMAT(FRACTAL_NZ), FORMAT(NCDHW), FORMAT(DHWCN),
    FORMAT(NDC1HWC0), FORMAT(FRACTAL_Z_3D), FORMAT(CN), FORMAT(NC), FORMAT(DHWNC), FORMAT(FRACTAL_ZN_LSTM), FORMAT(ALL),
    FORMAT(NULL), FORMAT(ND_RNN_BIAS), FORMAT(FRACTAL_ZN_RNN), FORMAT(NCL)};
// clang-format on

// The first row stands for what is not in the table.
template <typename Row, size_t rows, typename Key>
const Row& row_of(const Row (&table)[rows], Key Row::* column, std::type_identity_t<Key> key) {
  const Row* found = std::ranges::find(table, key, column);
  return found != std::end(table) ? *found : table[0];
}

const Type& type_of(DataType dtype) { return row_of(kTypes, &Type::dtype, dtype); }

}  // namespace

int GetSizeByDataType(DataType type) {
  const int bits = type_of(type).bits;
  return bits == 0 ? -1 : bits < 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}

int64_t GetSizeInBytes(int64_t count, DataType type) {
  const int bits = type_of(type).bits;
  const __int128 bytes = (static_cast<__int128>(count) * bits + 7) / 8;
  return count < 0 || bits == 0 || bytes > INT64_MAX ? -1 : static_cast<int64_t>(bytes);
}

// Each name is a whole literal, so it ends in a null.
// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage)
const char* GetFormatName(Format format) {
  return row_of(kFormats, &NamedFormat::format, static_cast<Format>(GetPrimaryFormat(format))).name.data();
}

AscendString TypeUtils::DataTypeToAscendString(DataType type) { return type_of(type).name.data(); }
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

bool TypeUtils::GetDataTypeLength(DataType type, uint32_t& length) {
  const int size = GetSizeByDataType(type);
  if (size > 0) length = size;
  return size > 0;
}

DataType TypeUtils::AscendStringToDataType(const AscendString& name) {
  return row_of(kTypes, &Type::name, name.GetString()).dtype;
}

Format TypeUtils::AscendStringToFormat(const AscendString& name) {
  return row_of(kFormats, &NamedFormat::name, name.GetString()).format;
}

}  // namespace ge

std::string_view uncanny::oppkg::stored_name(ge::DataType dtype) { return ge::type_of(dtype).stored_name; }
