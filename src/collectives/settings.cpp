#include "collectives/settings.h"

#include <charconv>
#include <cstdlib>

#include "base/error.h"

namespace uncanny::collectives {

std::string_view text_setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

uint64_t number_setting(const char* name, uint64_t usual, uint64_t least, uint64_t most) {
  const std::string_view text = text_setting(name);
  if (text.empty()) return usual;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  require(error == std::errc() && end == text.end() && number >= least && number <= most, Status::invalid_parameter,
          "{} is \"{}\"; it must be a number from {} to {}", name, text, least, most);
  return number;
}

// CANN wants at least 120, which is long to wait in a test.
std::chrono::seconds connect_timeout() {
  return std::chrono::seconds(number_setting("HCCL_CONNECT_TIMEOUT", 120, 1, 7200));
}

std::chrono::seconds execution_timeout() {
  const uint64_t seconds = number_setting("HCCL_EXEC_TIMEOUT", 1836, 0, INT32_MAX);
  return std::chrono::seconds(seconds == 0 ? INT32_MAX : seconds);
}

bool uses_network_within_host() { return number_setting("HCCL_INTRA_ROCE_ENABLE", 0, 0, 1) == 1; }

}  // namespace uncanny::collectives
