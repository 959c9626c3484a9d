// The functions of the operators in a list of libraries.
#pragma once

#include <memory>
#include <vector>

#include "graph/ascend_string.h"
#include "register/op_impl_kernel_registry.h"

#pragma GCC visibility push(default)

namespace gert {

enum class OppImplVersionTag { kOpp = 0, kOppKernel = 1, kVersionEnd = 20 };

class OppSoDesc {
 public:
  OppSoDesc(std::vector<ge::AscendString> paths, ge::AscendString package)
      : paths_(std::move(paths)), package_(std::move(package)) {}

  std::vector<ge::AscendString> GetSoPaths() const { return paths_; }
  ge::AscendString GetPackageName() const { return package_; }

 private:
  std::vector<ge::AscendString> paths_;
  ge::AscendString package_;
};

class OpImplSpaceRegistryV2 {
 public:
  OpImplSpaceRegistryV2();
  OpImplSpaceRegistryV2(const OpImplSpaceRegistryV2&) = delete;
  ~OpImplSpaceRegistryV2();

  // Loads the libraries. A function that the registry already has stays. A failure says why on stderr.
  ge::graphStatus AddSoToRegistry(const OppSoDesc& libraries);

  // Null for an operator that it lacks.
  const OpImplKernelRegistry::OpImplFunctionsV2* GetOpImpl(const char* type) const;
  OpImplKernelRegistry::OpImplFunctionsV2* CreateOrGetOpImpl(const char* type);

 private:
  friend class OppPackageUtils;
  struct Contents;
  Contents* contents_;
};

class DefaultOpImplSpaceRegistryV2 {
 public:
  static DefaultOpImplSpaceRegistryV2& GetInstance();

  // Null until it is set, or the packages are loaded.
  std::shared_ptr<OpImplSpaceRegistryV2> GetSpaceRegistry(OppImplVersionTag tag = OppImplVersionTag::kOpp) const;
  ge::graphStatus SetSpaceRegistry(const std::shared_ptr<OpImplSpaceRegistryV2>& registry,
                                   OppImplVersionTag tag = OppImplVersionTag::kOpp);
  void ClearSpaceRegistry();
};

}  // namespace gert

#pragma GCC visibility pop
