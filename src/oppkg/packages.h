// Installed operator packages, laid out as CANN's are.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace uncanny::oppkg {

// Raised with a change to the layouts in include/exe_graph, include/register or aclnn/custom_operator.h, or to the
// files that are read here. Packages of each released version must keep working.
inline constexpr int kPackageVersion = 2;

// What was compiled for one choice of dtypes and formats.
struct StoredBinary {
  struct Kernel {
    uint64_t tiling_key;
    std::string name;
    size_t offset, bytes;  // in the file
    size_t tiling_bytes;   // of the struct that it reads, if the build knew it
  };

  std::filesystem::path file;
  std::vector<std::string> dtypes, formats;  // of the inputs, and then of the outputs
  std::vector<Kernel> kernels;
};

// A method throws for a file that is damaged. A series of chips is in lower case, such as "ascend910b".
class Package {
 public:
  explicit Package(std::filesystem::path folder) : folder_(std::move(folder)) {}

  const std::filesystem::path& folder() const { return folder_; }
  std::vector<std::string> series() const;
  std::vector<std::string> operators(const std::string& series) const;

  // Throws if it is for a real card, or of another version. Nothing of such a package may be loaded.
  void require_ours(const std::string& series) const;

  std::vector<std::filesystem::path> host_libraries() const;
  std::vector<StoredBinary> binaries(const std::string& series, const std::string& type) const;

 private:
  std::filesystem::path index_file(const std::string& series) const;

  std::filesystem::path folder_;
};

// Those of ASCEND_CUSTOM_OPP_PATH, and then those that opp/vendors/config.ini lists.
std::vector<Package> installed_packages();

// A library that needs no installing has its package beside it. This is the folder for the library that holds the
// address, or else empty.
std::string package_beside(const void* address);

// That of the chip which the process runs as.
std::string current_series();

}  // namespace uncanny::oppkg
