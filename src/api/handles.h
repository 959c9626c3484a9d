// For the C faces whose objects are handles.
#pragma once

#include "api/status.h"
#include "runtime/handle_table.h"
#include "runtime/per_process.h"

namespace uncanny::api {

template <typename T>
runtime::HandleTable<T>& table_of() {
  return runtime::per_process<runtime::HandleTable<T>>();
}

// For the functions that give a value and no status.
template <typename T, typename Body>
T value_or(T on_failure, const Body& body, const char* function = __builtin_FUNCTION()) {
  guarded([&] { on_failure = static_cast<T>(body()); }, function);
  return on_failure;
}

template <typename Handle, typename T, typename... Args>
Handle* create(const char* function, const Args&... args) {
  return value_or<Handle*>(nullptr, [&] { return table_of<T>().add(std::make_shared<T>(args...)); }, function);
}

template <typename T>
int destroy(const void* handle, const char* function = __builtin_FUNCTION()) {
  return guarded([&] { table_of<T>().remove(handle); }, function);
}

}  // namespace uncanny::api
