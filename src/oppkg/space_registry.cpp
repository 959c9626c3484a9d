// The registries that CANN shows to programs.
#include <mutex>

#include "base/error.h"
#include "base/registry/opp_package_utils.h"
#include "oppkg/packages.h"
#include "oppkg/registry.h"

namespace gert {
namespace {

using namespace uncanny::oppkg;

struct Defaults {
  std::mutex mutex;
  std::map<OppImplVersionTag, std::shared_ptr<OpImplSpaceRegistryV2>> registries;
};

Defaults& defaults() {
  static auto& defaults = *new Defaults;
  return defaults;
}

template <typename Body>
ge::graphStatus printing_errors(const Body& body) {
  try {
    body();
    return ge::GRAPH_SUCCESS;
  } catch (...) {
    uncanny::print_error(uncanny::current_error());
    return ge::GRAPH_FAILED;
  }
}

}  // namespace

struct OpImplSpaceRegistryV2::Contents {
  void add(const HostLibrary& library) {
    const std::scoped_lock lock(mutex);
    for (const auto& [type, registered] : library.operators) fill_gaps(operators[type], registered.functions);
  }

  std::mutex mutex;
  std::map<std::string, Functions> operators;
};

OpImplSpaceRegistryV2::OpImplSpaceRegistryV2() : contents_(new Contents) {}
OpImplSpaceRegistryV2::~OpImplSpaceRegistryV2() { delete contents_; }

ge::graphStatus OpImplSpaceRegistryV2::AddSoToRegistry(const OppSoDesc& libraries) {
  return printing_errors([&] {
    for (const ge::AscendString& path : libraries.GetSoPaths()) contents_->add(host_library(path.GetString()));
  });
}

const Functions* OpImplSpaceRegistryV2::GetOpImpl(const char* type) const {
  const std::scoped_lock lock(contents_->mutex);
  const auto found = contents_->operators.find(type != nullptr ? type : "");
  return found != contents_->operators.end() ? &found->second : nullptr;
}

Functions* OpImplSpaceRegistryV2::CreateOrGetOpImpl(const char* type) {
  const std::scoped_lock lock(contents_->mutex);
  return type != nullptr ? &contents_->operators[type] : nullptr;
}

DefaultOpImplSpaceRegistryV2& DefaultOpImplSpaceRegistryV2::GetInstance() {
  static DefaultOpImplSpaceRegistryV2 instance;
  return instance;
}

std::shared_ptr<OpImplSpaceRegistryV2> DefaultOpImplSpaceRegistryV2::GetSpaceRegistry(OppImplVersionTag tag) const {
  const std::scoped_lock lock(defaults().mutex);
  return defaults().registries[tag];
}

ge::graphStatus DefaultOpImplSpaceRegistryV2::SetSpaceRegistry(const std::shared_ptr<OpImplSpaceRegistryV2>& registry,
                                                               OppImplVersionTag tag) {
  if (tag < OppImplVersionTag::kOpp || tag >= OppImplVersionTag::kVersionEnd) return ge::GRAPH_FAILED;
  const std::scoped_lock lock(defaults().mutex);
  defaults().registries[tag] = registry;
  return ge::GRAPH_SUCCESS;
}

void DefaultOpImplSpaceRegistryV2::ClearSpaceRegistry() {
  const std::scoped_lock lock(defaults().mutex);
  defaults().registries.clear();
}

void OppPackageUtils::LoadAllOppPackage() {
  std::shared_ptr<OpImplSpaceRegistryV2> registry;
  {
    const std::scoped_lock lock(defaults().mutex);
    auto& kept = defaults().registries[OppImplVersionTag::kOpp];
    registry = kept = kept ? kept : std::make_shared<OpImplSpaceRegistryV2>();
  }
  registry->contents_->add(programs_own_library());
  for (const Package& package : installed_packages()) {
    printing_errors([&] {
      for (const std::string& series : package.series()) package.require_ours(series);
      for (const auto& path : package.host_libraries()) registry->contents_->add(host_library(path));
    });
  }
}

}  // namespace gert
