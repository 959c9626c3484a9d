// Declares a kernel's template parameters and the combinations that it is built for, which give its tiling keys.
// GET_TPL_TILING_KEY reads these tables, and an operator's build reads the macros' arguments.
#pragma once

#include <stdint.h>

#include <initializer_list>

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

// How the values of a UINT follow: the number of ranges and each one's ends; a list; or first one and then the other.
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

// The values of ge::DataType, for a parameter that is a type.
enum : uint8_t {
  C_DT_FLOAT = 0,
  C_DT_FLOAT16 = 1,
  C_DT_INT8 = 2,
  C_DT_INT32 = 3,
  C_DT_UINT8 = 4,
  C_DT_INT16 = 6,
  C_DT_UINT16 = 7,
  C_DT_UINT32 = 8,
  C_DT_INT64 = 9,
  C_DT_UINT64 = 10,
  C_DT_DOUBLE = 11,
  C_DT_BOOL = 12,
  C_DT_BF16 = 27,
  C_DT_INT4 = 29
};

namespace uncanny {
namespace tiling {

struct TemplateParameter {
  const char* name;
  bool is_uint;   // its key is the place of its value, not the value
  uint32_t bits;  // of the key, in a declaration
  std::initializer_list<uint64_t> values;
};

using TemplateParameters = std::initializer_list<TemplateParameter>;

// The first parameter takes the lowest bits. Arguments that no selection allows print a message and give ~0.
__attribute__((visibility("default"))) uint64_t encode_key(TemplateParameters declared,
                                                           std::initializer_list<TemplateParameters> selections,
                                                           std::initializer_list<uint64_t> arguments);

template <typename... Arguments>
uint64_t key_for(TemplateParameters declared, std::initializer_list<TemplateParameters> selections,
                 Arguments... arguments) {
  return encode_key(declared, selections, {static_cast<uint64_t>(arguments)...});
}

}  // namespace tiling
}  // namespace uncanny

// clang-format off
#define ASCENDC_TPL_ARGS_DECL(op, ...) \
  [[maybe_unused]] static const uncanny::tiling::TemplateParameters uncanny_template_parameters = {__VA_ARGS__}
#define ASCENDC_TPL_DTYPE_DECL(name, ...) {#name, false, 8, {__VA_ARGS__}}
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) {#name, false, 8, {__VA_ARGS__}}
#define ASCENDC_TPL_FORMAT_DECL(name, ...) {#name, false, 8, {__VA_ARGS__}}
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) {#name, true, bits, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(name, ...) {#name, false, 1, {__VA_ARGS__}}

#define ASCENDC_TPL_SEL(...)                                                                                        \
  [[maybe_unused]] static const std::initializer_list<uncanny::tiling::TemplateParameters> uncanny_template_selections = \
      {__VA_ARGS__}
#define ASCENDC_TPL_ARGS_SEL(...) {__VA_ARGS__}
#define ASCENDC_TPL_DTYPE_SEL(name, ...) {#name, false, 0, {__VA_ARGS__}}
#define ASCENDC_TPL_DATATYPE_SEL(name, ...) {#name, false, 0, {__VA_ARGS__}}
#define ASCENDC_TPL_FORMAT_SEL(name, ...) {#name, false, 0, {__VA_ARGS__}}
#define ASCENDC_TPL_UINT_SEL(name, ...) {#name, true, 0, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_SEL(name, ...) {#name, false, 0, {__VA_ARGS__}}

// These describe a selection to an operator's package, and are no part of its key.
#define ASCENDC_TPL_TILING_STRUCT_SEL(...) {"", false, 0, {}}
#define ASCENDC_TPL_KERNEL_TYPE_SEL(...) {"", false, 0, {}}
#define ASCENDC_TPL_DETERMINISTIC_SEL(...) {"", false, 0, {}}
// clang-format on

#define GET_TPL_TILING_KEY(...) \
  uncanny::tiling::key_for(uncanny_template_parameters, uncanny_template_selections, __VA_ARGS__)
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
