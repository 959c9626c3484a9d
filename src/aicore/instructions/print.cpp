// printf, DumpTensor and assert.
#include <fmt/printf.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include "aicore/instructions/issue.h"
#include "aicore/names.h"
#include "aicore/run.h"
#include "ascendc/isa/debug.h"

namespace uncanny::aicore {
namespace {

using isa::PrintArgument;
using isa::Type;

constexpr size_t kMostHeldByCore = 1 << 20;

bool is_real(Type type) { return type >= Type::f16 && type <= Type::f64; }
bool is_signed(Type type) {
  return type == Type::i4 || type == Type::i8 || type == Type::i16 || type == Type::i32 || type == Type::i64;
}

int64_t as_integer(PrintArgument value) {
  const uint32_t spare_bits = is_signed(value.type) ? 64 - isa::bits_of(value.type) : 0;
  return static_cast<int64_t>(value.bits << spare_bits) >> spare_bits;
}

double as_real(PrintArgument value) {
  switch (value.type) {
    case Type::f16:
      return static_cast<float>(isa::from_scalar_bits<half>(value.bits));
    case Type::bf16:
      return isa::from_scalar_bits<float>(value.bits << 16);
    case Type::f32:
      return isa::from_scalar_bits<float>(value.bits);
    case Type::f64:
      return isa::from_scalar_bits<double>(value.bits);
    default:
      return is_signed(value.type) ? static_cast<double>(as_integer(value)) : static_cast<double>(value.bits);
  }
}

// As on the device, the argument's own type gives its size, whatever length the conversion states.
std::string convert(const std::string& options, char conversion, PrintArgument value) {
  if (std::strchr("fFeEgGaA", conversion) != nullptr) return fmt::sprintf(options + conversion, as_real(value));
  if (conversion == 'p') return fmt::sprintf(options + 'p', reinterpret_cast<const void*>(value.bits));
  if (conversion == 's' && value.type == Type::other) {
    return fmt::sprintf(options + 's', value.bits != 0 ? reinterpret_cast<const char*>(value.bits) : "(null)");
  }
  if (is_real(value.type)) return fmt::sprintf(options + 'f', as_real(value));
  if (conversion == 'c') return fmt::sprintf(options + 'c', static_cast<char>(value.bits));
  if (std::strchr("uxXo", conversion) != nullptr) return fmt::sprintf(options + conversion, value.bits);
  return is_signed(value.type) ? fmt::sprintf(options + 'd', as_integer(value))
                               : fmt::sprintf(options + 'u', value.bits);
}

// A conversion that is malformed or has no argument stays as it is written.
std::string format_text(std::string_view format, std::span<const PrintArgument> arguments) {
  std::string text;
  for (size_t start = 0; (start = format.find('%')) != std::string_view::npos;) {
    const size_t end = format.find_first_not_of("-+ #0123456789.*hlLzjt", start + 1);
    if (end == std::string_view::npos) break;
    const std::string_view written = format.substr(start, end + 1 - start);
    text += format.substr(0, start);
    format.remove_prefix(end + 1);
    std::string options;
    for (const char letter : written.substr(0, written.size() - 1)) {
      if (letter == '*' && !arguments.empty()) {
        options += std::to_string(as_integer(arguments.front()));
        arguments = arguments.subspan(1);
      } else if (std::strchr("hlLzjt", letter) == nullptr) {
        options += letter;
      }
    }
    if (written.back() == '%' || arguments.empty() || std::strchr("diuxXocspfFeEgGaA", written.back()) == nullptr) {
      text += written == "%%" ? "%" : written;
      continue;
    }
    try {
      text += convert(options, written.back(), arguments.front());
    } catch (const fmt::format_error&) {
      text += written;
    }
    arguments = arguments.subspan(1);
  }
  return text += format;
}

void emit(Core& core, const std::string& text) {
  core.output += text;
  if (core.output.size() > kMostHeldByCore || core.run().kernel().cpu_debug) core.run().take_output(core);
}

std::string element_text(const isa::Dump& dump, const uint8_t* elements, uint64_t index) {
  if (index >= dump.count) return "-";
  const uint32_t bits = isa::bits_of(dump.type);
  PrintArgument value{dump.type, 0};
  std::memcpy(&value.bits, elements + index * bits / 8, (bits + 7) / 8);
  if (dump.type == Type::i4) value.bits = value.bits >> (index % 2 * 4) & 0xf;
  return convert("%", 'd', dump.type == Type::other ? PrintArgument{Type::u8, value.bits} : value);
}

std::string flat_text(const isa::Dump& dump, const uint8_t* elements) {
  constexpr uint64_t kLineElements = 30;
  std::string text = "[";
  for (uint64_t i = 0; i < dump.count; ++i) {
    text += element_text(dump, elements, i);
    if (i + 1 < dump.count) text += i != 0 && i % kLineElements == 0 ? ",\n" : ", ";
  }
  return text + "]\n";
}

// Nested brackets with a row to each line. It stops after the row in which the data end.
std::string shaped_text(const isa::Dump& dump, const uint8_t* elements) {
  const auto boundaries_at = [&](uint64_t index) {
    uint32_t count = 0;
    for (; count < dump.rank && index % dump.shape[dump.rank - 1 - count] == 0; ++count) {
      index /= dump.shape[dump.rank - 1 - count];
    }
    return count;
  };
  std::string text;
  for (uint64_t i = 0;; ++i) {
    text += std::string(boundaries_at(i), '[') + element_text(dump, elements, i);
    const uint32_t closed = boundaries_at(i + 1);
    if (closed == dump.rank || (closed != 0 && i + 1 >= dump.count) || i > dump.count + kMostHeldByCore) break;
    text += std::string(closed, ']') + (closed != 0 ? ",\n" : ",");
  }
  return text + std::string(dump.rank, ']') + "\n";
}

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_core_print(const char* format, const PrintArgument* arguments, uint32_t count, bool from_cores) {
  if (running_core == nullptr) {
    const std::string text = format_text(format, {arguments, count});
    std::fwrite(text.data(), 1, text.size(), stdout);
  } else if (from_cores) {
    emit(current_core(UNCANNY_SITE), format_text(format, {arguments, count}));
  }
}

void uncanny_core_dump(const isa::Dump* dump) {
  Core& core = current_core(UNCANNY_SITE);
  Operand tensor{"the tensor",
                 Use::read,
                 dump->memory,
                 dump->address,
                 0,
                 isa::bits_of(dump->type),
                 Selection::rows(1, dump->count)};
  tensor.alignment = 1;
  const Statement<1> statement{"DumpTensor", isa::Pipe::s, {tensor}};
  if (dump->memory != isa::Memory::global && !belongs_on(core, statement)) return;
  if (dump->memory == isa::Memory::l0a || dump->memory == isa::Memory::l0b) {
    return emit(core, fmt::format("DumpTensor: desc={}: {} cannot be dumped\n", dump->label, name_of(dump->memory)));
  }
  core.pipes.require_flowing(core);
  check_operands(core, statement);
  const bool shaped = dump->rank != 0 && std::ranges::count(std::span(dump->shape, dump->rank), 0) == 0;
  emit(core, fmt::format("DumpTensor: desc={}, addr={:x}, data_type={}, position={}, dump_size={}\n{}", dump->label,
                         dump->address, name_of(dump->type), name_of(dump->memory), dump->count,
                         (shaped ? shaped_text : flat_text)(*dump, core.locate(tensor))));
}

void uncanny_core_assert_failed(const char* file, int line, const char* condition, const char* format,
                                const PrintArgument* arguments, uint32_t count) {
  std::string text =
      fmt::format("[ASSERT] {}:{}: Assertion `{}' {}", file, line, condition, format_text(format, {arguments, count}));
  if (!text.ends_with('\n')) text += '\n';
  if (running_core == nullptr) {
    std::fputs(text.c_str(), stderr);
    std::abort();
  }
  Core& core = current_core(UNCANNY_SITE);
  emit(core, std::exchange(text, {}));
  core.fault(isa::Fault::trap, "the assertion `{}' failed", condition);
}
