// Adds operators to the executor that is in scope under the name `executor`.
#pragma once

#include "aclnn/opdev/op_dfx.h"
#include "aclnn/opdev/op_executor.h"

#pragma GCC visibility push(default)

namespace uncanny {
namespace opdev {

// One use of an operator's name. A package's operator comes before a built-in one.
struct Site {
  const char* type;
  const void *custom, *built_in;  // null at first
};

aclnnStatus infer_shape(Site& site, aclOpExecutor* executor, std::initializer_list<Group> arguments);
aclnnStatus add_launch(Site& site, aclOpExecutor* executor, std::initializer_list<Group> arguments);

}  // namespace opdev
}  // namespace uncanny

#pragma GCC visibility pop

#define UNCANNY_SITE(type)                                              \
  []() -> ::uncanny::opdev::Site& {                                     \
    static ::uncanny::opdev::Site uncanny_site{type, nullptr, nullptr}; \
    return uncanny_site;                                                \
  }()

#define CREATE_EXECUTOR() UniqueExecutor(__func__)

// Sets the outputs' shapes.
#define INFER_SHAPE(type, ...) ::uncanny::opdev::infer_shape(UNCANNY_SITE(#type), executor, {__VA_ARGS__})

#define ADD_TO_LAUNCHER_LIST_AICORE(type, ...) \
  ::uncanny::opdev::add_launch(UNCANNY_SITE(#type), executor, {__VA_ARGS__})
#define ADD_TO_LAUNCHER_LIST_AICPU(type, ...) ::uncanny::opdev::add_launch(UNCANNY_SITE(#type), executor, {__VA_ARGS__})
