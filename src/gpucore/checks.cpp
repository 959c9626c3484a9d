#include "gpucore/checks.h"

namespace uncanny::gpucore {
namespace {

// Drops what does not fit.
class Text {
 public:
  explicit Text(Report& report) : next_(report.text), last_(report.text + sizeof report.text - 1) {}
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;
  ~Text() { *next_ = '\0'; }

  void add(char letter) {
    if (next_ != last_) *next_++ = letter;
  }
  void add(const char* words) {
#pragma nounroll
    for (; *words != '\0'; ++words) add(*words);
  }
  void add(int64_t number) {
    if (number < 0) add('-');
    const uint64_t size = number < 0 ? -static_cast<uint64_t>(number) : number;
    uint64_t unit = 1;
#pragma nounroll
    while (size / 10 >= unit) unit *= 10;
#pragma nounroll
    for (; unit != 0; unit /= 10) add(static_cast<char>('0' + size / unit % 10));
  }

 private:
  char* next_;
  char* const last_;
};

}  // namespace

// A stray access gives its address and length as the last two values.
constexpr uint32_t kIsStray = 1U << 31;

[[gnu::noinline]] void report(uint32_t site, isa::Fault kind, const char* text, uint32_t strings, int64_t v0,
                              int64_t v1, int64_t v2, int64_t v3, int64_t v4, int64_t v5, int64_t v6) {
  const Launch& launch = mailbox().launch;
  if (uncanny_gpu_compare_and_swap(&launch.board->report_is_taken, 0, 1) != 0) return;
  Report& report = *launch.report;
  report.kind = kind;
  report.core = uncanny_gpu_block();
  report.site = site;
  report.kernel = launch.kernel;
  report.stray = (strings & kIsStray) != 0 ? Window{static_cast<uint64_t>(v5), static_cast<uint64_t>(v6)} : Window{};
#pragma nounroll
  for (Text out(report); *text != '\0'; ++text) {
    if (text[0] != '{' || text[1] != '}') {
      out.add(*text);
      continue;
    }
    (strings & 1) != 0 ? out.add(reinterpret_cast<const char*>(v0)) : out.add(v0);
    v0 = std::exchange(v1, std::exchange(v2, std::exchange(v3, std::exchange(v4, std::exchange(v5, v6)))));
    strings >>= 1;
    ++text;
  }
  uncanny_gpu_fence();
  *const_cast<volatile uint32_t*>(&report.is_raised) = 1;
}

[[gnu::noinline]] void refuse_operand(uint32_t site, const char* instruction, const char* name, Use use,
                                      uint32_t alignment, uint64_t address, uint64_t span) {
  const Core core{site};
  aicore::check_on_chip(core, instruction, {name, use, isa::Memory::ub, alignment, address, span}, kUbBytes);
  stop();
}

[[gnu::noinline]] Window find_window(uint32_t site, const char* instruction, Use use, uint64_t address, uint64_t span) {
  const Board& board = *mailbox().launch.board;
  const Window* first = board.allocations;
  const uint32_t total = board.allocation_count;
  for (uint32_t count = total; count > 1; count -= count / 2) {
    if (first[count / 2].begin <= address) first += count / 2;
  }
  if (total != 0 && first->covers(address, span)) return *first;
  for (const Window* constant = uncanny_gpu_constants; constant->bytes != 0 && use == Use::read; ++constant) {
    if (constant->covers(address, span)) return *constant;
  }
  const auto word = [](const char* text) { return reinterpret_cast<int64_t>(text); };
  const auto bytes = static_cast<int64_t>(span);
  report(site, isa::Fault::exception, "{} {} {} bytes of GM at ", kIsStray | 3, word(instruction),
         word(aicore::verb_of(use)), bytes, 0, 0, static_cast<int64_t>(address), bytes);
  stop();
}

}  // namespace uncanny::gpucore
