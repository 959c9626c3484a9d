#include "oppkg/packages.h"

#include <dlfcn.h>
#include <sys/utsname.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "oppkg/registry.h"
#include "oppkg/statuses.h"
#include "tiling/series.h"

namespace uncanny::oppkg {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr char kImplementation[] = "op_impl/ai_core/tbe";

// Gives `read` the file's contents, or an empty object if there is no such file.
template <typename Read>
auto from_json(const fs::path& path, const Read& read) {
  try {
    std::ifstream file(path);
    return read(file ? Json::parse(file) : Json::object());
  } catch (const Json::exception& error) {
    fail(kUnreadableJson, "{} is damaged: {}", path.string(), error.what());
  }
}

std::vector<fs::path> contents_of(const fs::path& folder) {
  std::error_code absent;
  std::vector<fs::path> paths(fs::directory_iterator(folder, absent), {});
  std::ranges::sort(paths);
  return paths;
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

fs::path opp_folder() {
  if (const char* named = std::getenv("ASCEND_OPP_PATH")) return named;
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&opp_folder), &library);
  return fs::weakly_canonical(library.dli_fname).parent_path().parent_path() / "opp";
}

// The version is text in the index, which templates make from an .ini file.
void require_version(const fs::path& package, const Json& entry) {
  require(entry.contains("uncanny"), kInvalidOperatorFile,
          "the package {} was built by CANN for a real card; rebuild it with this toolkit", package.string());
  const std::string version = entry.at("uncanny").at("formatVersion");
  require(version == std::to_string(kPackageVersion), kInvalidOperatorFile,
          "the package {} has the format version {}, and this toolkit reads version {}; rebuild it", package.string(),
          version, kPackageVersion);
}

}  // namespace

fs::path Package::index_file(const std::string& series) const {
  return folder_ / kImplementation / "config" / series / fmt::format("aic-{}-ops-info.json", series);
}

std::vector<std::string> Package::series() const {
  std::vector<std::string> names;
  for (const fs::path& path : contents_of(folder_ / kImplementation / "config")) names.push_back(path.filename());
  return names;
}

std::vector<std::string> Package::operators(const std::string& series) const {
  return from_json(index_file(series), [](const Json& index) {
    std::vector<std::string> types;
    for (const auto& entry : index.items()) types.push_back(entry.key());
    return types;
  });
}

void Package::require_ours(const std::string& series) const {
  from_json(index_file(series), [&](const Json& index) {
    for (const Json& entry : index) require_version(folder_, entry);
  });
}

std::vector<fs::path> Package::host_libraries() const {
  utsname system{};
  uname(&system);
  std::vector<fs::path> libraries;
  for (const fs::path& kind : {folder_ / kImplementation / "op_tiling", folder_ / "op_proto"}) {
    for (const fs::path& path : contents_of(kind / "lib" / "linux" / system.machine)) {
      if (path.extension() == ".so") libraries.push_back(path);
    }
  }
  return libraries;
}

std::vector<StoredBinary> Package::binaries(const std::string& series, const std::string& type) const {
  const fs::path kernels = folder_ / kImplementation / "kernel";
  std::vector<StoredBinary> found;
  from_json(kernels / "config" / series / "binary_info_config.json", [&](const Json& list) {
    if (!list.contains(type)) return;
    for (const Json& entry : list.at(type).at("binaryList")) {
      found.emplace_back().file = kernels / entry.at("binPath").get<std::string>();
    }
  });
  for (StoredBinary& binary : found) {
    const fs::path description = fs::path(binary.file).replace_extension(".json");
    require(fs::exists(description), kUnreadableJson, "{} is missing", description.string());
    from_json(description, [&](const Json& all) {
      require_version(folder_, all);
      const Json& ours = all.at("uncanny");
      ours.at("dtypes").get_to(binary.dtypes);
      ours.at("formats").get_to(binary.formats);
      for (const Json& kernel : ours.at("kernels")) {
        binary.kernels.push_back({kernel.at("tilingKey"), kernel.at("name"), kernel.at("offset"), kernel.at("bytes"),
                                  kernel.at("tilingBytes")});
      }
    });
  }
  return found;
}

std::vector<Package> installed_packages() {
  std::vector<Package> packages;
  if (const char* custom = std::getenv("ASCEND_CUSTOM_OPP_PATH")) {
    for (const std::string& folder : split(custom, ':')) packages.emplace_back(folder);
  }
  constexpr std::string_view kKey = "load_priority=";
  const fs::path vendors = opp_folder() / "vendors";
  std::ifstream settings(vendors / "config.ini");
  for (std::string line; std::getline(settings, line);) {
    std::erase_if(line, [](unsigned char each) { return std::isspace(each) != 0; });
    const size_t key = line.find(kKey);
    if (key == std::string::npos || line.find('#') < key) continue;
    for (const std::string& name : split(line.substr(key + kKey.size()), ',')) packages.emplace_back(vendors / name);
  }
  return packages;
}

std::string package_beside(const void* address) {
  Dl_info library{};
  if (dladdr(address, &library) == 0) return {};
  const auto beside = std::filesystem::absolute(library.dli_fname).replace_filename("uncanny_package");
  return std::filesystem::exists(beside) ? beside : "";
}

std::string current_series() { return lower_case(tiling::series_of(current_chip())); }

}  // namespace uncanny::oppkg
