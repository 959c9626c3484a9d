// The macros that declare tiling data. They make a plain struct with accessors, and a list of its fields from which
// the build writes the same struct for the kernel.
#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "graph/ascend_string.h"
#include "tiling/stored.h"

// Where two files give their structs one name, the linker keeps one file's functions for both. Inlining keeps them
// apart, so that the clash can be seen and reported.
#define UNCANNY_OWN __attribute__((always_inline)) inline

namespace uncanny {
namespace tiling {

struct Structure;

struct Field {
  const char* name;
  const char* type;
  size_t count;  // of an array's elements, or else 0
  bool is_struct;
  Structure (*structure)();  // for a struct that these macros declared
};

struct Structure {
  const char* name;
  size_t bytes;
  std::vector<Field> fields;
};

// A type by a name that the kernel has too, whatever the host calls it.
template <typename T>
constexpr const char* name_of_number() {
  static_assert(std::is_arithmetic<T>::value || std::is_enum<T>::value, "use TILING_DATA_FIELD_DEF_STRUCT");
  return std::is_same<T, bool>::value       ? "bool"
         : std::is_floating_point<T>::value ? (sizeof(T) == 4 ? "float" : "double")
         : sizeof(T) == 1                   ? (std::is_signed<T>::value ? "int8_t" : "uint8_t")
         : sizeof(T) == 2                   ? (std::is_signed<T>::value ? "int16_t" : "uint16_t")
         : sizeof(T) == 4                   ? (std::is_signed<T>::value ? "int32_t" : "uint32_t")
                                            : (std::is_signed<T>::value ? "int64_t" : "uint64_t");
}

template <typename T>
auto structure_of(int /*preferred*/) -> decltype(&T::uncanny_structure) {
  return &T::uncanny_structure;
}
template <typename T>
auto structure_of(long /*otherwise*/) -> Structure (*)() {
  return nullptr;
}

template <int index>
using Place = std::integral_constant<int, index>;

template <typename T>
UNCANNY_OWN void list_fields(std::vector<Field>& /*fields*/, Place<0> /*last*/) {}
template <typename T, int last>
UNCANNY_OWN void list_fields(std::vector<Field>& fields, Place<last> place) {
  list_fields<T>(fields, Place<last - 1>());
  fields.push_back(T::uncanny_field(place));
}

// In a tiling function, has a struct copied to its place in the tiling data when the struct or the function ends.
__attribute__((visibility("default"))) void mirror(const void* structure, size_t bytes, void* place);
__attribute__((visibility("default"))) void end_mirror(const void* structure);

// `name` is an operator's type, or that and a tiling key, as in "Add_1".
__attribute__((visibility("default"))) int register_structure(const char* name, const Structure& structure);

}  // namespace tiling
}  // namespace uncanny

namespace optiling {

// The sizes of the registered structs, by their names.
class __attribute__((visibility("default"))) StructSizeInfoBase {
 public:
  static StructSizeInfoBase& GetInstance();

  // The first size of a name stays. Another gets a warning.
  void SetStructSize(const char* name, size_t bytes);
  // 0 for an unknown name.
  size_t GetStructSize(const char* name);
};

}  // namespace optiling

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BEGIN_TILING_DATA_DEF(Name)                                                                    \
  struct Name {                                                                                        \
    using UncannySelf = Name;                                                                          \
    enum { kUncannyStart = __COUNTER__ };                                                              \
    UNCANNY_OWN explicit Name(void* place) { SetDataPtr(place); }                                      \
    UNCANNY_OWN ~Name() { ::uncanny::tiling::end_mirror(this); }                                       \
    UNCANNY_OWN void SetDataPtr(void* place) { ::uncanny::tiling::mirror(this, sizeof(Name), place); } \
    UNCANNY_OWN Name() {}                                                                              \
    static const char* GetTilingClassName() { return #Name; }                                          \
    UNCANNY_OWN size_t GetDataSize() const { return sizeof(Name); }                                    \
    UNCANNY_OWN void SaveToBuffer(void* buffer, size_t capacity) const {                               \
      ::uncanny::tiling::save(this, sizeof(Name), buffer, capacity);                                   \
    }

#define UNCANNY_NEXT_FIELD(...)                                                                                      \
  UNCANNY_OWN static ::uncanny::tiling::Field uncanny_field(::uncanny::tiling::Place<__COUNTER__ - kUncannyStart>) { \
    return {__VA_ARGS__};                                                                                            \
  }

#define TILING_DATA_FIELD_DEF(Type, name)                                                 \
 public:                                                                                  \
  UNCANNY_OWN void set_##name(Type uncanny_value) { name##_ = uncanny_value; }            \
  UNCANNY_OWN Type get_##name() const { return name##_; }                                 \
  UNCANNY_NEXT_FIELD(#name, ::uncanny::tiling::name_of_number<Type>(), 0, false, nullptr) \
  Type name##_ = {};

#define TILING_DATA_FIELD_DEF_ARR(Type, count, name)                                                                 \
 public:                                                                                                             \
  UNCANNY_OWN void set_##name(const Type* uncanny_values) { std::memmove(name##_, uncanny_values, sizeof name##_); } \
  UNCANNY_OWN Type* get_##name() { return name##_; }                                                                 \
  UNCANNY_NEXT_FIELD(#name, ::uncanny::tiling::name_of_number<Type>(), count, false, nullptr)                        \
  Type name##_[count] = {};

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name)                                      \
 public:                                                                              \
  UNCANNY_NEXT_FIELD(#name, #Type, 0, true, ::uncanny::tiling::structure_of<Type>(0)) \
  alignas(8) Type name;

#define END_TILING_DATA_DEF                                                                                   \
 public:                                                                                                      \
  UNCANNY_OWN static ::uncanny::tiling::Structure uncanny_structure() {                                       \
    std::vector<::uncanny::tiling::Field> uncanny_fields;                                                     \
    ::uncanny::tiling::list_fields<UncannySelf>(uncanny_fields,                                               \
                                                ::uncanny::tiling::Place<__COUNTER__ - kUncannyStart - 1>()); \
    return {GetTilingClassName(), sizeof(UncannySelf), uncanny_fields};                                       \
  }                                                                                                           \
  }                                                                                                           \
  ;

#define REGISTER_TILING_DATA_CLASS(name, Struct)                              \
  static const int uncanny_tiling_##name##_##Struct __attribute__((unused)) = \
      ::uncanny::tiling::register_structure(#name, Struct::uncanny_structure());
// NOLINTEND(bugprone-macro-parentheses)
