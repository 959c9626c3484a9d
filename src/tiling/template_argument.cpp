#include "ascendc/host_api/tiling/template_argument.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "tiling/refusal.h"

namespace uncanny::tiling {
namespace {

// What stands for the value in a key, if the parameter has that value.
std::optional<uint64_t> code_of(const TemplateParameter& parameter, uint64_t value) {
  std::span<const uint64_t> rest = parameter.values;
  if (!parameter.is_uint) return std::ranges::count(rest, value) != 0 ? std::optional(value) : std::nullopt;
  if (rest.size() < 2) return std::nullopt;
  const bool has_ranges = rest[0] != ASCENDC_TPL_UI_LIST;
  uint64_t ranges = has_ranges ? rest[1] : 0;
  uint64_t place = 0;
  for (rest = rest.subspan(has_ranges ? 2 : 1); ranges != 0 && rest.size() >= 2; --ranges, rest = rest.subspan(2)) {
    if (value >= rest[0] && value <= rest[1]) return place + value - rest[0];
    place += rest[1] - rest[0] + 1;
  }
  const auto found = std::ranges::find(rest, value);
  return found != rest.end() ? std::optional(place + (found - rest.begin())) : std::nullopt;
}

bool allows(TemplateParameters selection, TemplateParameters declared, const uint64_t* arguments) {
  return std::ranges::all_of(selection, [&](const TemplateParameter& choice) {
    const auto* parameter = std::ranges::find(declared, std::string_view(choice.name), &TemplateParameter::name);
    return parameter == declared.end() || code_of(choice, arguments[parameter - declared.begin()]);
  });
}

}  // namespace

uint64_t encode_key(TemplateParameters declared, std::initializer_list<TemplateParameters> selections,
                    std::initializer_list<uint64_t> arguments) {
  constexpr char kCaller[] = "GET_TPL_TILING_KEY";
  constexpr uint64_t kInvalidKey = ~uint64_t{0};
  if (arguments.size() != declared.size()) {
    report(kCaller, "it has {} arguments for {} parameters", arguments.size(), declared.size());
    return kInvalidKey;
  }
  uint64_t key = 0;
  uint64_t shift = 0;
  for (const uint64_t* value = arguments.begin(); const TemplateParameter& parameter : declared) {
    const std::optional<uint64_t> code = code_of(parameter, *value);
    if (!code || std::cmp_greater(std::bit_width(*code), parameter.bits) || shift + parameter.bits > 64) {
      report(kCaller, "the value {} of {} {}", *value, parameter.name,
             code ? "does not fit the key" : "is not declared");
      return kInvalidKey;
    }
    key |= *code << shift % 64;
    shift += parameter.bits;
    ++value;
  }
  const auto fits = [&](TemplateParameters selection) { return allows(selection, declared, arguments.begin()); };
  if (std::ranges::any_of(selections, fits)) return key;
  report(kCaller, "no ASCENDC_TPL_ARGS_SEL allows the arguments {}",
         fmt::join(arguments.begin(), arguments.end(), ", "));
  return kInvalidKey;
}

}  // namespace uncanny::tiling
