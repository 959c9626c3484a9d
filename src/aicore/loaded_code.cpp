#include "aicore/loaded_code.h"

#include <fmt/format.h>
#include <link.h>

#include <algorithm>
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

// cpptrace keeps the address of each call's last byte.
Trace current_trace(size_t most) {
  Trace trace;
  for (const uintptr_t call : cpptrace::generate_raw_trace(1, most)) trace.push_back(reinterpret_cast<Site>(call + 1));
  return trace;
}

std::vector<Frame> user_frames(const Trace& trace) {
  const Segment own_code = segment_at(reinterpret_cast<uintptr_t>(&segment_at));
  const Segment c_library = segment_at(reinterpret_cast<uintptr_t>(&std::abort));
  cpptrace::raw_trace calls;
  for (const Site site : trace) {
    const auto call = reinterpret_cast<uintptr_t>(site) - 1;
    const auto is_in = [&](const Segment& code) { return call - code.begin < code.bytes; };
    if (site != nullptr && !is_in(own_code) && !is_in(c_library)) calls.frames.push_back(call);
  }
  std::vector<Frame> frames;
  for (const cpptrace::stacktrace_frame& frame : calls.resolve()) {
    const auto is_in = [&](const char* folder) { return frame.filename.find(folder) != std::string::npos; };
    if (is_in("include/ascendc/") || is_in("/include/c++/")) continue;
    frames.push_back({frame.filename, frame.line.value_or(0), frame.column.value_or(0), frame.symbol});
    if (frame.symbol == "main") break;
  }
  const auto has_no_line = [](const Frame& frame) { return frame.line == 0; };
  if (!std::ranges::all_of(frames, has_no_line)) std::erase_if(frames, has_no_line);
  return frames;
}

std::string source_lines(Site site) {
  std::string text;
  for (const Frame& frame : user_frames({site})) {
    if (frame.line != 0) text += fmt::format("\n    {} {}:{}", text.empty() ? "at" : "from", frame.file, frame.line);
  }
  return text;
}

}  // namespace uncanny::aicore

// The bundled cpptrace calls this in place of __cxa_atexit; see cmake/BundleAtInstall.cmake.
extern "C" [[gnu::visibility("default")]] int uncanny_never_at_exit(void (* /*destroy*/)(void*), void* /*object*/,
                                                                    void* /*library*/) {
  return 0;
}
