// The functions of acl_rt_kernel.h.
#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <vector>

#include "acl/acl.h"
#include "aicore/kernel_binary.h"
#include "api/status.h"
#include "runtime/context.h"
#include "runtime/memory.h"
#include "runtime/per_process.h"

namespace uncanny::api {
namespace {

using runtime::Handle;
using Bytes = std::vector<std::byte>;

// Owns the handles made from it: CANN has no call that frees a function or an argument list.
struct Binary {
  static constexpr const char* kKind = "kernel binary";
  std::shared_ptr<kernel_binary::Library> library;
  std::mutex mutex;
  std::map<std::string, Handle> functions;
  std::vector<Handle> argument_lists;
};

struct KernelFunction {
  static constexpr const char* kKind = "kernel function";
  std::shared_ptr<Binary> binary;
  const isa::KernelSignature* signature;
};

struct Argument {
  size_t offset;
  size_t bytes;
  bool is_placeholder;
  Bytes buffer;  // what a placeholder points to
};

struct ArgumentList {
  static constexpr const char* kKind = "kernel argument list";
  std::shared_ptr<KernelFunction> function;
  Bytes packed;
  std::map<Handle, Argument> arguments;
  bool is_final = false;

  // Each value begins at the kernel's next parameter, so one value may also hold several of them.
  Handle append(const void* value, size_t bytes, bool is_placeholder) {
    require(!is_final, Status::invalid_parameter, "the argument list is already finalized");
    require(bytes != 0, Status::invalid_parameter, "paramSize is 0");
    const std::span offsets(function->signature->parameter_offsets, function->signature->parameter_count);
    const auto next = std::ranges::lower_bound(offsets, packed.size());
    const size_t offset = next != offsets.end() ? *next : packed.size();
    packed.resize(offset);
    packed.insert(packed.end(), static_cast<const std::byte*>(value), static_cast<const std::byte*>(value) + bytes);
    return arguments.emplace(runtime::new_handle(), Argument{offset, bytes, is_placeholder, {}}).first->first;
  }

  Argument& at(Handle handle) {
    const auto found = arguments.find(handle);
    require(found != arguments.end(), Status::rt_invalid_handle, "{} is no parameter of this argument list", handle);
    return found->second;
  }
};

template <typename T>
runtime::HandleTable<T>& table() {
  return runtime::per_process<runtime::HandleTable<T>>();
}

// The other attributes tune a card's scheduler.
void check_attributes(const aclrtLaunchKernelCfg* config) {
  if (config == nullptr || config->numAttrs == 0) return;
  for (const aclrtLaunchKernelAttr& attribute : std::span(not_null(config->attrs, "cfg->attrs"), config->numAttrs)) {
    require(attribute.id != ACL_RT_LAUNCH_KERNEL_ATTR_BLOCKDIM_OFFSET || attribute.value.blockDimOffset == 0,
            Status::rt_unsupported, "ACL_RT_LAUNCH_KERNEL_ATTR_BLOCKDIM_OFFSET is not implemented");
  }
}

// The stream holds on to the code and to `in_use` until the kernel has run, so the binary may be unloaded at once.
int launch(const KernelFunction& function, uint32_t blocks, Handle stream, std::span<const std::byte> arguments,
           std::vector<std::shared_ptr<void>> in_use) {
  const isa::KernelSignature& signature = *function.signature;
  require(arguments.size() >= signature.argument_bytes, Status::invalid_parameter,
          "the kernel {} takes {} bytes of arguments, but was given {}", signature.kernel->name,
          signature.argument_bytes, arguments.size());
  const int status = uncanny_launch(signature.kernel, blocks, stream, arguments.data(), signature.argument_bytes);
  in_use.push_back(function.binary->library);
  if (status == 0) runtime::find_stream(stream)->enqueue([held = std::move(in_use)] {});
  return status;
}

}  // namespace
}  // namespace uncanny::api

using namespace uncanny;
using namespace uncanny::api;

aclError aclrtBinaryLoadFromFile(const char* path, aclrtBinaryLoadOptions* options, aclrtBinHandle* handle) {
  return guarded([&] {
    for (size_t index = 0; options != nullptr && index < options->numOpt; ++index) {
      require(not_null(options->options, "options->options")[index].type != ACL_RT_BINARY_LOAD_OPT_CPU_KERNEL_MODE,
              Status::rt_unsupported, "AI CPU kernels are not implemented");
    }
    not_null(handle, "binHandle");
    auto binary = std::make_shared<Binary>();
    binary->library = std::make_shared<kernel_binary::Library>(not_null(path, "binPath"));
    *handle = table<Binary>().add(std::move(binary));
  });
}

aclError aclrtBinaryGetFunction(aclrtBinHandle handle, const char* name, aclrtFuncHandle* function) {
  return guarded([&] {
    const std::shared_ptr<Binary> binary = table<Binary>().at(handle);
    const isa::KernelSignature& signature = binary->library->kernel(not_null(name, "kernelName"));
    const std::scoped_lock lock(binary->mutex);
    Handle& known = binary->functions[name];
    if (known == nullptr) known = table<KernelFunction>().add(std::make_shared<KernelFunction>(binary, &signature));
    *not_null(function, "funcHandle") = known;
  });
}

aclError aclrtBinaryUnLoad(aclrtBinHandle handle) {
  return guarded([&] {
    const std::shared_ptr<Binary> binary = table<Binary>().remove(handle);
    const std::scoped_lock lock(binary->mutex);
    for (const auto& [name, function] : binary->functions) table<KernelFunction>().remove(function);
    for (Handle list : binary->argument_lists) table<ArgumentList>().remove(list);
  });
}

aclError aclrtKernelArgsInit(aclrtFuncHandle function, aclrtArgsHandle* handle) {
  return guarded([&] {
    not_null(handle, "argsHandle");
    const auto list = std::make_shared<ArgumentList>();
    list->function = table<KernelFunction>().at(function);
    Binary& binary = *list->function->binary;
    const std::scoped_lock lock(binary.mutex);
    *handle = binary.argument_lists.emplace_back(table<ArgumentList>().add(list));
  });
}

aclError aclrtKernelArgsAppend(aclrtArgsHandle list, void* value, size_t bytes, aclrtParamHandle* handle) {
  return guarded([&] {
    not_null(handle, "paramHandle");
    *handle = table<ArgumentList>().at(list)->append(not_null(value, "param"), bytes, false);
  });
}

aclError aclrtKernelArgsAppendPlaceHolder(aclrtArgsHandle list, aclrtParamHandle* handle) {
  return guarded([&] {
    not_null(handle, "paramHandle");
    const uintptr_t no_address = 0;
    *handle = table<ArgumentList>().at(list)->append(&no_address, sizeof no_address, true);
  });
}

aclError aclrtKernelArgsGetPlaceHolderBuffer(aclrtArgsHandle list, aclrtParamHandle handle, size_t bytes,
                                             void** buffer) {
  return guarded([&] {
    Argument& argument = table<ArgumentList>().at(list)->at(handle);
    require(argument.is_placeholder, Status::invalid_parameter, "the parameter is not a placeholder");
    require(bytes != 0, Status::invalid_parameter, "dataSize is 0");
    argument.buffer.resize(bytes);
    *not_null(buffer, "bufferAddr") = argument.buffer.data();
  });
}

aclError aclrtKernelArgsParaUpdate(aclrtArgsHandle handle, aclrtParamHandle parameter, void* value, size_t bytes) {
  return guarded([&] {
    const std::shared_ptr<ArgumentList> list = table<ArgumentList>().at(handle);
    const Argument& argument = list->at(parameter);
    require(!argument.is_placeholder, Status::invalid_parameter, "a placeholder is updated through its buffer");
    require(bytes == argument.bytes, Status::invalid_parameter, "paramSize is {}, but the parameter has {} bytes",
            bytes, argument.bytes);
    std::memcpy(&list->packed[argument.offset], not_null(value, "param"), bytes);
  });
}

aclError aclrtKernelArgsFinalize(aclrtArgsHandle list) {
  return guarded([&] { table<ArgumentList>().at(list)->is_final = true; });
}

aclError aclrtLaunchKernelWithConfig(aclrtFuncHandle function, uint32_t blocks, aclrtStream stream,
                                     aclrtLaunchKernelCfg* config, aclrtArgsHandle handle, void* /*reserve*/) {
  int launched = 0;
  const int refused = guarded([&] {
    check_attributes(config);
    const std::shared_ptr<ArgumentList> list = table<ArgumentList>().at(handle);
    require(list->is_final, Status::invalid_parameter, "call aclrtKernelArgsFinalize before the launch");
    Bytes packed = list->packed;
    std::vector<std::shared_ptr<void>> copies;
    for (const auto& [parameter, argument] : list->arguments) {
      if (argument.buffer.empty()) continue;
      void* copy = runtime::allocate_device(runtime::find_stream(stream)->device(), argument.buffer.size());
      copies.emplace_back(copy, runtime::free_device);
      std::ranges::copy(argument.buffer, static_cast<std::byte*>(copy));
      std::memcpy(&packed[argument.offset], static_cast<const void*>(&copy), sizeof copy);
    }
    launched = launch(*table<KernelFunction>().at(function), blocks, stream, packed, std::move(copies));
  });
  return refused != 0 ? refused : launched;
}

aclError aclrtLaunchKernel(aclrtFuncHandle function, uint32_t blocks, const void* arguments, size_t bytes,
                           aclrtStream stream) {
  int launched = 0;
  const int refused = guarded([&] {
    if (bytes != 0) runtime::check_range(not_null(arguments, "argsData"), bytes, "argsData");
    const std::span packed(static_cast<const std::byte*>(arguments), bytes);
    launched = launch(*table<KernelFunction>().at(function), blocks, stream, packed, {});
  });
  return refused != 0 ? refused : launched;
}
