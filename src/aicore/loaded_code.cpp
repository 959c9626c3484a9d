#include "aicore/loaded_code.h"

#include <fmt/format.h>
#include <link.h>

#include <cpptrace/basic.hpp>
#include <span>

namespace uncanny::aicore {

Segment segment_at(uintptr_t address) {
  Segment found{address};
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t /*size*/, void* data) {
        auto& result = *static_cast<Segment*>(data);
        for (const ElfW(Phdr) & header : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
          const uintptr_t begin = file->dlpi_addr + header.p_vaddr;
          if (header.p_type != PT_LOAD || result.begin - begin >= header.p_memsz) continue;
          result = {begin, header.p_memsz, (header.p_flags & PF_W) != 0};
          return 1;
        }
        return 0;
      },
      &found);
  return found;
}

std::string source_lines(Site site) {
  const auto call = reinterpret_cast<uintptr_t>(site) - 1;
  const Segment own_code = segment_at(reinterpret_cast<uintptr_t>(&segment_at));
  if (site == nullptr || call - own_code.begin < own_code.bytes) return {};
  std::string text;
  for (const cpptrace::stacktrace_frame& frame : cpptrace::raw_trace{{call}}.resolve()) {
    if (frame.line.value_or(0) == 0 || frame.filename.find("include/ascendc/") != std::string::npos) continue;
    text += fmt::format("\n    {} {}:{}", text.empty() ? "at" : "from", frame.filename, frame.line.value());
  }
  return text;
}

}  // namespace uncanny::aicore
