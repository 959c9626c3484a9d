#include "tiling/stored.h"

#include "tiling/refusal.h"

void uncanny_report_short_tiling_buffer(size_t bytes, size_t capacity) {
  uncanny::tiling::report("SaveToBuffer", "the tiling has {} bytes, and the buffer only {}", bytes, capacity);
}
