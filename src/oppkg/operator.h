#pragma once

#include <atomic>
#include <mutex>

#include "aicore/kernel_binary.h"
#include "base/error.h"
#include "oppkg/packages.h"
#include "oppkg/registry.h"
#include "oppkg/signature.h"

namespace uncanny::oppkg {

// A custom operator of one package, for the chip that the process runs as. It lasts as long as the process.
class Operator {
 public:
  struct Kernel {
    const isa::KernelSignature& code;
    size_t tiling_bytes;
  };

  // From the package's folder, or else from the first installed one that has it. Throws if none has.
  static const Operator& find(const std::string& type, const char* package = nullptr);

  // Whether a package had it when this was first asked. It is quick, since every built-in operator asks.
  static bool is_installed(std::string_view type);
  // The last of the type that was found, in whatever package, or else null.
  static const Operator* in_use(std::string_view type);

  Operator(const Package& package, const std::string& type, Registered registered);

  const std::string& type() const { return registered_.definition->type; }
  const Signature& signature() const { return signature_; }
  const Functions& functions() const { return registered_.functions; }
  const std::vector<AttributeValue>& private_attributes() const { return registered_.private_attributes; }

  // Whether it has host functions that run it in place of its kernel, where it is called by its type.
  bool executes_itself() const {
    return functions().op_execute_func != nullptr || functions().op_execute_prepare_func != nullptr;
  }

  // Runs a host function. Throws `status` if that fails or throws; `what` names it, as in "tiling".
  template <typename Context>
  void call(UINT32 (*function)(Context*), void* context, Status status, const char* what) const {
    call_any(reinterpret_cast<UINT32 (*)(void*)>(function), context, status, what);
  }

  // What `make` gave the first time that it did not throw.
  template <typename Make>
  void* compile_info(const Make& make) const {
    if (void* info = compile_info_.load(std::memory_order_acquire)) return info;
    const std::scoped_lock lock(mutex_);
    if (compile_info_ == nullptr) compile_info_ = make();
    return compile_info_;
  }

  // Loads it the first time. Throws if the package has none for this variant and key.
  Kernel kernel(size_t variant, uint64_t tiling_key) const;

 private:
  struct Binary {
    StoredBinary stored;
    std::unique_ptr<std::atomic<const isa::KernelSignature*>[]> loaded;
  };

  void call_any(UINT32 (*function)(void*), void* context, Status status, const char* what) const;
  const Binary* binary_for(size_t variant, bool compares_optional) const;

  std::filesystem::path folder_;
  Registered registered_;
  Signature signature_;
  std::vector<Binary> binaries_;
  std::vector<const Binary*> binary_of_variant_;
  mutable std::mutex mutex_;
  mutable std::deque<kernel_binary::Library> libraries_;
  mutable std::atomic<void*> compile_info_ = nullptr;
};

}  // namespace uncanny::oppkg
