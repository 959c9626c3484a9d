// The arguments of INFER_SHAPE and ADD_TO_LAUNCHER_LIST_AICORE. Their layouts are part of a package's format.
#pragma once

#include <string>
#include <vector>

#include "aclnn/opdev/common_types.h"
#include "aclnn/opdev/op_def.h"

namespace uncanny {
namespace opdev {

// NOLINTBEGIN(google-explicit-constructor)
struct Value {
  enum class Kind : uint32_t { absent, tensor, tensors, scalar, ints, floats, bools, text, integer, real };

  Value(std::nullptr_t = nullptr) {}
  Value(const aclTensor* tensor) : kind(Kind::tensor), object(tensor) {}
  Value(const aclTensorList* list) : kind(Kind::tensors), object(list) {}
  Value(const aclScalar* scalar) : kind(Kind::scalar), object(scalar) {}
  Value(const aclIntArray* array) : kind(Kind::ints), object(array) {}
  Value(const aclFloatArray* array) : kind(Kind::floats), object(array) {}
  Value(const aclBoolArray* array) : kind(Kind::bools), object(array) {}
  Value(const char* text) : kind(Kind::text), object(text) {}
  Value(const std::string& text) : Value(text.c_str()) {}
  Value(double number) : kind(Kind::real), real(number) {}
  template <typename T, typename = typename std::enable_if<std::is_integral<T>::value || std::is_enum<T>::value>::type>
  Value(T number) : kind(Kind::integer), integer(static_cast<int64_t>(number)) {}

  Kind kind = Kind::absent;
  const void* object = nullptr;
  int64_t integer = 0;
  double real = 0;
};

struct Group {
  enum class Role : uint32_t { unused, inputs, outputs, attributes, names, workspace, out_shape };

  Group(std::nullptr_t = nullptr) {}
  Group(Role purpose, std::initializer_list<Value> members) : role(purpose), values(members) {}

  Role role = Role::unused;
  std::vector<Value> values;
};
// NOLINTEND(google-explicit-constructor)

inline Group attribute_names(std::initializer_list<Value> names = {}) { return {Group::Role::names, names}; }
inline Group out_shape(std::initializer_list<Value> tensor_and_index) {
  return {Group::Role::out_shape, tensor_and_index};
}
inline Group out_shape(const aclTensor* tensor, int64_t index) { return out_shape({tensor, index}); }

}  // namespace opdev
}  // namespace uncanny

#define UNCANNY_GROUP(role, ...) ::uncanny::opdev::Group(::uncanny::opdev::Group::Role::role, {__VA_ARGS__})

// One argument for each parameter of the definition, in order. Optional ones may be null, or left off the end.
#define OP_INPUT(...) UNCANNY_GROUP(inputs, __VA_ARGS__)
#define OP_OUTPUT(...) UNCANNY_GROUP(outputs, __VA_ARGS__)
#define OP_ATTR(...) UNCANNY_GROUP(attributes, __VA_ARGS__)
#define OP_EMPTY_ARG nullptr

#define OP_ATTR_NAMES(...) ::uncanny::opdev::attribute_names(__VA_ARGS__)
// A tensor for the kernel's workspace, in place of the one that tiling asks for.
#define OP_WORKSPACE(...) UNCANNY_GROUP(workspace, __VA_ARGS__)
#define OP_OUTSHAPE(...) ::uncanny::opdev::out_shape(__VA_ARGS__)

// A package has one binary for each choice of dtypes, so there is nothing for these to choose.
#define OP_OPTION(...) UNCANNY_GROUP(unused, __VA_ARGS__)
#define OP_MODE(...) UNCANNY_GROUP(unused, __VA_ARGS__)
