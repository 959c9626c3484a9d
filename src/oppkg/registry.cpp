#include "oppkg/registry.h"

#include <dlfcn.h>

#include <mutex>

#include "base/error.h"
#include "oppkg/statuses.h"

namespace uncanny::oppkg {
namespace {

struct State {
  std::recursive_mutex mutex;
  HostLibrary programs_own;
  std::map<std::filesystem::path, HostLibrary> loaded;
  std::map<std::string, size_t, std::less<>> struct_sizes;
};

// Libraries register before and after static objects live.
State& state() {
  static auto& state = *new State;
  return state;
}

thread_local HostLibrary* loading = nullptr;

HostLibrary& current_library() { return loading != nullptr ? *loading : state().programs_own; }

bool have_same_fields(const tiling::Structure& a, const tiling::Structure& b) {
  return std::ranges::equal(a.fields, b.fields, [](const tiling::Field& x, const tiling::Field& y) {
    return std::string_view(x.name) == y.name && std::string_view(x.type) == y.type && x.count == y.count;
  });
}

void warn_of_clash(const char* name, std::string_view between) {
  if (!current_library().clashing_names.insert(name).second) return;
  fmt::println(stderr,
               "uncanny: warning: two different tiling structs are named {}, {}. With CANN both would get the layout "
               "of one; rename either",
               name, between);
}

void add_all(Functions& functions, ge::graphStatus (Functions::*add)(size_t), std::initializer_list<int32_t> indices) {
  for (const int32_t index : indices) (functions.*add)(index);
}

}  // namespace

const HostLibrary& host_library(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(file, error);
  require(!error, kInvalidOperatorFile, "cannot load {}: {}", file.string(), error.message());
  const std::scoped_lock lock(state().mutex);
  if (const auto found = state().loaded.find(path); found != state().loaded.end()) return found->second;
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) return state().programs_own;
  HostLibrary* const outer = std::exchange(loading, &state().loaded[path]);
  const bool has_loaded = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr;
  const HostLibrary& library = *std::exchange(loading, outer);
  if (has_loaded) return library;
  state().loaded.erase(path);
  fail(kInvalidOperatorFile, "cannot load {}", dlerror());
}

const HostLibrary& programs_own_library() { return state().programs_own; }

Registered& register_operator(std::string_view type, host::Guard guard) {
  const std::scoped_lock lock(state().mutex);
  Registered& registered = current_library().operators[std::string(type)];
  registered.guard = guard;
  return registered;
}

void fill_gaps(Functions& functions, const Functions& other) {
  const auto fill = [&](auto... fields) { ((functions.*fields = functions.*fields ?: other.*fields), ...); };
  fill(&Functions::infer_shape, &Functions::infer_shape_range, &Functions::infer_datatype, &Functions::tiling,
       &Functions::tiling_parse, &Functions::compile_info_creator, &Functions::compile_info_deleter,
       &Functions::op_execute_func, &Functions::op_execute_prepare_func, &Functions::op_execute_launch_func,
       &Functions::max_tiling_data_size, &Functions::inputs_dependency, &Functions::host_inputs,
       &Functions::tiling_dependency, &Functions::tiling_dependency_placements,
       &Functions::output_shape_depend_compute);
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

}  // namespace uncanny::oppkg

using namespace uncanny::oppkg;

int uncanny::tiling::register_structure(const char* name, const Structure& structure) {
  const std::scoped_lock lock(state().mutex);
  for (const auto& [other_name, other] : current_library().tilings) {
    if (other.name == std::string_view(structure.name) && !have_same_fields(other, structure)) {
      warn_of_clash(structure.name, fmt::format("those of {} and {}", other_name, name));
    }
  }
  current_library().tilings.emplace(name, structure);
  state().struct_sizes.emplace(structure.name, structure.bytes);
  return 0;
}

namespace optiling {

StructSizeInfoBase& StructSizeInfoBase::GetInstance() {
  static StructSizeInfoBase instance;
  return instance;
}

void StructSizeInfoBase::SetStructSize(const char* name, size_t bytes) {
  const std::scoped_lock lock(state().mutex);
  const size_t first = state().struct_sizes.emplace(name, bytes).first->second;
  if (first != bytes) warn_of_clash(name, fmt::format("of {} and {} bytes", first, bytes));
}

size_t StructSizeInfoBase::GetStructSize(const char* name) {
  const std::scoped_lock lock(state().mutex);
  const auto found = state().struct_sizes.find(std::string_view(name));
  return found != state().struct_sizes.end() ? found->second : 0;
}

}  // namespace optiling

namespace gert {

using Register = OpImplRegisterV2;

Register::OpImplRegisterV2(const char* type, uncanny::host::Guard guard)
    : registered_(&register_operator(type, guard)) {}

Register& Register::InferShape(InferShapeKernelFunc function) {
  registered_->functions.infer_shape = function;
  return *this;
}
Register& Register::InferShapeRange(InferShapeRangeKernelFunc function) {
  registered_->functions.infer_shape_range = function;
  return *this;
}
Register& Register::InferDataType(InferDataTypeKernelFunc function) {
  registered_->functions.infer_datatype = function;
  return *this;
}
Register& Register::Tiling(TilingKernelFunc function, size_t maxTilingDataSize) {
  registered_->functions.tiling = function;
  registered_->functions.max_tiling_data_size = maxTilingDataSize;
  return *this;
}
Register& Register::OpExecuteFunc(OpImplKernelRegistry::OpExecuteFunc function) {
  registered_->functions.op_execute_func = function;
  return *this;
}
Register& Register::Op2StageExecuteFuncs(OpExecPrepareFunc prepare, OpExecLaunchFunc launch) {
  registered_->functions.op_execute_prepare_func = prepare;
  registered_->functions.op_execute_launch_func = launch;
  return *this;
}
Register& Register::set_tiling_parse(KernelFunc function, CompileInfoCreatorFunc create,
                                     CompileInfoDeleterFunc destroy) {
  registered_->functions.tiling_parse = function;
  registered_->functions.compile_info_creator = create;
  registered_->functions.compile_info_deleter = destroy;
  return *this;
}

Register& Register::InputsDataDependency(std::initializer_list<int32_t> inputs) {
  add_all(registered_->functions, &Functions::SetInputDataDependency, inputs);
  return *this;
}
Register& Register::HostInputs(std::initializer_list<int32_t> inputs) {
  add_all(registered_->functions, &Functions::SetHostInputs, inputs);
  return *this;
}
Register& Register::TilingInputsDataDependency(std::initializer_list<int32_t> inputs,
                                               std::initializer_list<TilingPlacement> placements) {
  add_all(registered_->functions, &Functions::SetTilingInputDataDependency, inputs);
  for (const TilingPlacement placement : placements) registered_->functions.SetTilingDependencyPlacement(placement);
  return *this;
}
Register& Register::OutputShapeDependOnCompute(std::initializer_list<int32_t> outputs) {
  add_all(registered_->functions, &Functions::SetOutputShapeDependOnCompute, outputs);
  return *this;
}

#define PRIVATE_ATTRIBUTE(Type)                                       \
  Register& Register::PrivateAttr(const char* /*name*/, Type value) { \
    registered_->private_attributes.emplace_back(value);              \
    return *this;                                                     \
  }
PRIVATE_ATTRIBUTE(int64_t)
PRIVATE_ATTRIBUTE(float)
PRIVATE_ATTRIBUTE(bool)
PRIVATE_ATTRIBUTE(const char*)
PRIVATE_ATTRIBUTE(const std::vector<int64_t>&)
PRIVATE_ATTRIBUTE(const std::vector<float>&)

Register& Register::PrivateAttr(const char* /*name*/) {
  registered_->private_attributes.emplace_back();
  return *this;
}

}  // namespace gert
