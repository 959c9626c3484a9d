#include "oppkg/operator.h"

#include <fmt/ranges.h>

#include <ranges>

#include "base/chip.h"
#include "oppkg/statuses.h"
#include "oppkg/types.h"
#include "runtime/per_thread.h"

namespace uncanny::oppkg {
namespace {

struct Thrown {
  std::optional<std::string> message;
};

struct Opened {
  std::mutex mutex;
  std::map<std::pair<std::filesystem::path, std::string>, Operator> by_package;
  std::map<std::string, const Operator*, std::less<>> latest;
};

Opened& opened_operators() {
  static auto& all = *new Opened;
  return all;
}

bool lists(const Package& package, const std::string& series, const std::string& type) {
  return std::ranges::count(package.operators(series), type) != 0;
}

[[noreturn]] void refuse_missing(const std::string& type, const std::vector<Package>& packages) {
  for (const Package& package : packages) {
    std::vector<std::string> others = package.series();
    std::erase_if(others, [&](const std::string& series) { return !lists(package, series, type); });
    require(others.empty(), kNoPackage, "the package {} has {} for {}, but the program runs as an {}; set SOC_VERSION",
            package.folder().string(), type, fmt::join(others, " and "), current_chip().name);
  }
  const auto folders = packages | std::views::transform([](const Package& each) { return each.folder().string(); });
  fail(kNoPackage, "no package in ASCEND_CUSTOM_OPP_PATH or opp/vendors has the operator {}; {} searched", type,
       packages.empty() ? "none was" : fmt::format("{} were", fmt::join(folders, ", ")));
}

// Its tiling and its inference may be in different libraries.
Registered registration_of(const Package& package, const std::string& type) {
  Registered whole;
  for (const std::filesystem::path& path : package.host_libraries()) {
    const auto& operators = host_library(path).operators;
    const auto found = operators.find(type);
    if (found == operators.end()) continue;
    const Registered& part = found->second;
    if (!whole.definition) whole.definition = part.definition;
    if (whole.private_attributes.empty()) whole.private_attributes = part.private_attributes;
    fill_gaps(whole.functions, part.functions);
    whole.guard = part.guard;
  }
  require(whole.definition && whole.definition->chips.contains(current_series()), kInvalidOperatorFile,
          "no host library of the package {} defines {} for {}", package.folder().string(), type, current_series());
  return whole;
}

}  // namespace

const Operator& Operator::find(const std::string& type, const char* package) {
  const std::vector<Package> packages = package != nullptr ? std::vector{Package(package)} : installed_packages();
  auto& [mutex, opened, latest] = opened_operators();
  const std::scoped_lock lock(mutex);
  for (const Package& candidate : packages) {
    const std::pair key(candidate.folder(), type);
    if (const auto found = opened.find(key); found != opened.end()) return *(latest[type] = &found->second);
    if (!lists(candidate, current_series(), type)) continue;
    candidate.require_ours(current_series());
    return *(latest[type] = &opened.try_emplace(key, candidate, type, registration_of(candidate, type)).first->second);
  }
  refuse_missing(type, packages);
}

const Operator* Operator::in_use(std::string_view type) {
  Opened& opened = opened_operators();
  const std::scoped_lock lock(opened.mutex);
  const auto found = opened.latest.find(type);
  return found != opened.latest.end() ? found->second : nullptr;
}

bool Operator::is_installed(std::string_view type) {
  static const auto& types = *[] {
    auto all = std::make_unique<std::set<std::string, std::less<>>>();
    for (const Package& package : installed_packages()) {
      for (const std::string& each : package.operators(current_series())) all->insert(each);
    }
    return all.release();
  }();
  return types.contains(type);
}

Operator::Operator(const Package& package, const std::string& type, Registered registered)
    : folder_(package.folder()),
      registered_(std::move(registered)),
      signature_(*registered_.definition, registered_.definition->chips.at(current_series())) {
  for (size_t i = 0; i < signature_.outputs.size(); ++i) {
    signature_.outputs[i].shape_is_computed |= functions().IsOutputShapeDependOnCompute(i);
  }
  for (StoredBinary& stored : package.binaries(current_series(), type)) {
    const size_t count = stored.kernels.size();
    binaries_.push_back({std::move(stored), std::make_unique<std::atomic<const isa::KernelSignature*>[]>(count)});
  }
  // Some templates compile one binary for all the variants that differ only in optional tensors.
  for (size_t variant = 0; variant < signature_.variants; ++variant) {
    binary_of_variant_.push_back(binary_for(variant, true) ?: binary_for(variant, false));
  }
}

const Operator::Binary* Operator::binary_for(size_t variant, bool compares_optional) const {
  const size_t inputs = signature_.inputs.size(), count = inputs + signature_.outputs.size();
  const auto fits = [&](const Binary& binary) {
    const StoredBinary& stored = binary.stored;
    if (stored.dtypes.size() != count || stored.formats.size() != count) return false;
    return std::ranges::all_of(std::views::iota(size_t{0}, count), [&](size_t i) {
      const Parameter& parameter = i < inputs ? signature_.inputs[i] : signature_.outputs[i - inputs];
      return (parameter.is_optional() && !compares_optional) ||
             (stored.dtypes[i] == stored_name(parameter.dtypes[variant]) &&
              stored.formats[i] == ge::GetFormatName(parameter.formats[variant]));
    });
  };
  const auto found = std::ranges::find_if(binaries_, fits);
  return found != binaries_.end() ? &*found : nullptr;
}

void Operator::call_any(UINT32 (*function)(void*), void* context, Status status, const char* what) const {
  const auto report = [](const char* message) { runtime::per_thread<Thrown>().message = message; };
  const UINT32 result = registered_.guard(function, context, report);
  if (result == ge::GRAPH_SUCCESS) return;
  const std::optional<std::string> message = std::exchange(runtime::per_thread<Thrown>().message, {});
  if (message) fail(status, "the {} function of {} threw: {}", what, type(), *message);
  fail(status, "the {} function of {} returned {}", what, type(),
       result == ge::GRAPH_FAILED ? "GRAPH_FAILED" : std::to_string(result));
}

Operator::Kernel Operator::kernel(size_t variant, uint64_t tiling_key) const {
  const Binary* binary = binary_of_variant_[variant];
  if (binary == nullptr) {
    fail(kNoKernel, "the package {} has no binary of {} for these data types; build it with ENABLE_BINARY_PACKAGE",
         folder_.string(), type());
  }
  const auto& kernels = binary->stored.kernels;
  const auto found = std::ranges::find(kernels, tiling_key, &StoredBinary::Kernel::tiling_key);
  if (found == kernels.end()) {
    fail(kNoKernel, "the tiling of {} chose the key {}, but its kernel was built for {} only; see TILING_KEY_IS",
         type(), tiling_key, fmt::join(kernels | std::views::transform(&StoredBinary::Kernel::tiling_key), ", "));
  }
  auto& loaded = binary->loaded[found - kernels.begin()];
  if (loaded.load(std::memory_order_acquire) == nullptr) {
    const std::scoped_lock lock(mutex_);
    try {
      if (loaded == nullptr) {
        loaded = &libraries_.emplace_back(binary->stored.file, found->offset, found->bytes).kernel(found->name);
      }
    } catch (const Error& error) {
      throw Error(kInvalidOperatorFile, error.what());
    }
  }
  return {*loaded, found->tiling_bytes};
}

}  // namespace uncanny::oppkg
