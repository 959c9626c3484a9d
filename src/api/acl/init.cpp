#include <cstdio>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "acl/acl.h"
#include "aclnn/aclnn_base.h"
#include "api/status.h"
#include "runtime/context.h"
#include "runtime/per_process.h"

using namespace uncanny;
using api::guarded;
using api::not_null;

namespace {

// The release that the toolkit's version.info names.
constexpr int kCannMajor = 8;
constexpr int kCannMinor = 3;
constexpr const char* kCannRelease = "RC1";

struct Lifecycle {
  std::mutex mutex;
  enum { fresh, initialized, finalized } stage = fresh;
};

nlohmann::json read_config(const char* path) {
  std::ifstream file(path);
  require(file && std::filesystem::is_regular_file(path), Status::invalid_file,
          "cannot read the configuration file \"{}\"", path);
  if ((file >> std::ws).eof()) return nlohmann::json::object();
  return nlohmann::json::parse(file);
}

// torch_npu always asks for these, and a fault is always reported.
bool asks_for_fault_reports(const std::string& key, const nlohmann::json& value) {
  return key == "dump" && value == nlohmann::json{{"dump_scene", "lite_exception"}};
}

void configure(const char* path) try {
  const nlohmann::json config = read_config(path);
  require(config.is_object(), Status::unparsable_file, "\"{}\" does not hold a JSON object", path);
  for (const auto& [key, value] : config.items()) {
    if (key == "defaultDevice") {
      runtime::set_default_device(nlohmann::json::parse(value.at("default_device").get<std::string>()).get<int>());
    } else if (!value.empty() && !asks_for_fault_reports(key, value)) {
      fmt::print(stderr, "uncanny: \"{}\" in {} is not implemented and has no effect\n", key, path);
    }
  }
} catch (const nlohmann::json::exception& error) {
  fail(Status::unparsable_file, "cannot parse \"{}\": {}", path, error.what());
}

template <size_t size, typename... Args>
void print_into(char (&field)[size], fmt::format_string<Args...> text, Args&&... args) {
  *fmt::format_to_n(field, size - 1, text, std::forward<Args>(args)...).out = '\0';
}

}  // namespace

aclError aclInit(const char* configPath) {
  return guarded([&] {
    auto& lifecycle = runtime::per_process<Lifecycle>();
    const std::scoped_lock lock(lifecycle.mutex);
    require(lifecycle.stage != Lifecycle::initialized, Status::already_initialized, "it has been called already");
    runtime::check_environment();
    if (configPath != nullptr && *configPath != '\0') configure(configPath);
    lifecycle.stage = Lifecycle::initialized;
  });
}

aclError aclFinalize() {
  return guarded([&] {
    auto& lifecycle = runtime::per_process<Lifecycle>();
    const std::scoped_lock lock(lifecycle.mutex);
    require(lifecycle.stage != Lifecycle::finalized, Status::already_finalized, "it has been called already");
    runtime::set_default_device(std::nullopt);
    runtime::tell(&runtime::Observer::cleans_up);
    lifecycle.stage = Lifecycle::finalized;
  });
}

aclnnStatus aclnnInit(const char* configPath) {
  return guarded([&] {
    runtime::check_environment();
    if (configPath != nullptr && *configPath != '\0') configure(configPath);
  });
}

// What operators hold is loaded on first use and lasts as long as the process.
aclnnStatus aclnnFinalize() { return ACLNN_SUCCESS; }

aclError aclrtGetVersion(int32_t* majorVersion, int32_t* minorVersion, int32_t* patchVersion) {
  return guarded([&] {
    *not_null(majorVersion, "majorVersion") = ACL_MAJOR_VERSION;
    *not_null(minorVersion, "minorVersion") = ACL_MINOR_VERSION;
    *not_null(patchVersion, "patchVersion") = ACL_PATCH_VERSION;
  });
}

aclError aclsysGetCANNVersion(aclCANNPackageName name, aclCANNPackageVersion* version) {
  return guarded([&] {
    require(name != ACL_PKG_NAME_DRIVER, Status::invalid_file, "there is no driver: the devices are emulated");
    require(name < ACL_PKG_NAME_DRIVER, Status::invalid_parameter, "there is no package {}", fmt::underlying(name));
    *not_null(version, "version") = {};
    print_into(version->version, "{}.{}.{}", kCannMajor, kCannMinor, kCannRelease);
    print_into(version->majorVersion, "{}", kCannMajor);
    print_into(version->minorVersion, "{}", kCannMinor);
    print_into(version->releaseVersion, "{}", kCannRelease);
  });
}
