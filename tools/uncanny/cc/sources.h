// What the driver has learnt from the text of a source file and its headers.
#pragma once

#include <set>

#include "cc/launches.h"
#include "commands.h"
#include "files.h"

namespace uncanny::tool {

struct RewrittenFile {
  std::string path;
  std::string original;
  std::string rewritten;
  std::vector<Launch> launches;
  std::string copy;  // the path of the rewritten text
};

class Sources {
 public:
  Sources(Scratch& scratch, bool keeps_launches) : scratch_(scratch), keeps_launches_(keeps_launches) {}

  // Reads the files that are new. Returns whether they change how the source has to be compiled.
  bool examine(const Arguments& paths, bool rewrite);

  // Makes clang read the rewritten text under each file's own name.
  Arguments clang_flags() const;

  // Whether some code is compiled only if a device's macros are undefined, as under `#ifndef __CCE_AICORE__`.
  bool have_host_only_code() const { return have_host_only_code_; }

  const std::vector<RewrittenFile>& rewritten_files() const { return rewritten_; }

 private:
  Scratch& scratch_;
  bool keeps_launches_;
  std::set<std::string> examined_;
  std::vector<RewrittenFile> rewritten_;
  bool have_host_only_code_ = false;
  bool needs_dtype_macros_ = false;  // see ascendc/launch/dtypes.h
  bool needs_intrinsics_ = false;    // a .cce file uses them without including anything
};

}  // namespace uncanny::tool
