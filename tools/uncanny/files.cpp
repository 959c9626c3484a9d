#include "files.h"

#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include "commands.h"

namespace uncanny::tool {

std::string read_file(const std::string& path) {
  const auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file) stop("cannot read {}: {}", path, file.getError().message());
  return (*file)->getBuffer().str();
}

void write_file(const std::string& path, std::string_view bytes) {
  llvm::Error error = llvm::writeToOutput(path, [&](llvm::raw_ostream& file) {
    file << bytes;
    return llvm::Error::success();
  });
  if (error) stop("cannot write {}", llvm::toString(std::move(error)));
}

void require_writable(const std::string& path) {
  const std::string folder = std::filesystem::absolute(path).parent_path();
  const std::error_code error = llvm::sys::fs::access(folder, llvm::sys::fs::AccessMode::Write);
  if (error && path != "-") stop("cannot write {}: {}", path, error.message());
}

Scratch::Scratch() {
  llvm::SmallString<128> folder;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("uncanny", folder)) {
    stop("cannot make the temporary folder {}: {}", folder.c_str(), error.message());
  }
  folder_ = std::filesystem::absolute(folder.c_str());
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::path(std::string_view name) { return folder_ / fmt::format("{}-{}", count_++, name); }

}  // namespace uncanny::tool
