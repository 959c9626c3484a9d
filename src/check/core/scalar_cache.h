// The scalar unit's cache of global memory: private, write-back, and unknown to copies and to other cores.
#pragma once

#include "check/core/walks.h"

namespace uncanny::check {

class ScalarCache {
 public:
  static constexpr uint64_t kLineBytes = 64;

  ScalarCache(Context& context, Walks& walks) : context_(context), walks_(walks) {}

  // These take bytes of one line. The first returns whether the line had to be fetched.
  bool read(Site site, Range range);
  // `old` is what the line held before.
  void write(Site site, Range range, const uint8_t* old);
  // The line has been seen to hold what the core now knows of.
  void confirm(uint64_t address);

  // Null is for all lines.
  void flush(const void* address);

  void check_copy(const Act& act, Deed deed, const Rows& rows) {
    if (hull_.meets(rows.hull())) check_lines(act, deed, rows);
  }

  // Returns whether the core has flushed lines that it was never seen to use.
  bool end_block();

 private:
  struct Line {
    uint64_t address = 0;
    bool is_valid = false, is_signal = false, is_listed = false;
    uint64_t dirty = 0, logged = 0, stale = 0;  // a bit for each byte
    uint32_t fill_view = 0, store_view = 0, logged_view = 0;
    Time stored = 0;
    Site filler = nullptr, storer = nullptr, overwriter = nullptr;
  };

  // Twice the chip's, since that one's ways and order of eviction are not known.
  static constexpr size_t kLines = 1024;

  Line& slot_of(uint64_t address) { return lines_[address / kLineBytes % kLines]; }
  Line& fetch(Site site, uint64_t address);
  void evict(Line& line);
  void check_lines(const Act& act, Deed deed, const Rows& rows);
  void check_line(Line& line, const Act& act, Deed deed, Range range);
  void report(Kind kind, Range range, Pipe pipe, Finding finding) const;

  Context& context_;
  Walks& walks_;
  std::vector<Line> lines_;
  std::vector<Line*> listed_;  // those that may be valid
  Range hull_ = Range::none();
  uint32_t signals_ = 0;
  std::vector<uint64_t> unseen_lines_;
  uint32_t idle_flushes_ = 0;
};

}  // namespace uncanny::check
