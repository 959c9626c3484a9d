// Describes the emulated cards in the layouts that build scripts parse.
#include <fmt/ranges.h>

#include <charconv>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/chip.h"
#include "base/error.h"

using namespace uncanny;

namespace {

constexpr std::string_view kUsage = R"(usage: npu-smi info [OPTIONS]
  (none)                  a table of the cards
  -l                      their ids
  -m                      their chips
  -t board -i ID [-c 0]   one card's chip
The cards are emulated on the CPU by Uncanny. SOC_VERSION chooses the chip.
)";

// "910B3" or "910_9382"
std::string_view short_name() {
  return std::string_view(current_chip().name).substr(std::string_view("Ascend").size());
}

// Scripts take the chip from the third word of the seventh line. What no emulated card has is NA.
void print_table() {
  const auto rule = [](char stroke) {
    fmt::print("+{}+{}+{}+\n", std::string(27, stroke), std::string(15, stroke), std::string(52, stroke));
  };
  const auto row = [](auto id, auto name, auto state, auto first, auto second, auto third) {
    fmt::print("| {:<5} {:<19} | {:<13} | {:<11} {:<18} {:<19} |\n", id, name, state, first, second, third);
  };

  fmt::print("+{}+\n| {:<94} |\n", std::string(96, '-'),
             "npu-smi, Uncanny " UNCANNY_VERSION ". These cards are emulated on the CPU.");
  rule('-');
  row("NPU", "Name", "Health", "Power(W)", "Temp(C)", "Hugepages(page)");
  row("Chip", "", "Bus-Id", "AICore(%)", "Memory-Usage(MB)", "HBM-Usage(MB)");
  rule('=');
  for (int card = 0; card < kMaxDevices; ++card) {
    row(card, short_name(), "OK", "NA", "NA", "0 / 0");
    row(0, "", "NA", "0", "0 / 0", fmt::format("0 / {}", current_chip().memory_bytes >> 20));
    rule('=');
  }
}

void print_field(std::string_view name, const auto& value) { fmt::print("\t{:<31}: {}\n", name, value); }

void print_ids() {
  print_field("Total Count", kMaxDevices);
  for (int card = 0; card < kMaxDevices; ++card) {
    fmt::print("\n");
    print_field("NPU ID", card);
    print_field("Chip Count", 1);
  }
}

void print_chips() {
  const auto row = [](auto card, auto chip, auto logical, auto name) {
    fmt::print("\t{:<31}{:<31}{:<31}{}\n", card, chip, logical, name);
  };
  row("NPU ID", "Chip ID", "Chip Logic ID", "Chip Name");
  for (int card = 0; card < kMaxDevices; ++card) row(card, 0, card, fmt::format("Ascend {}", short_name()));
}

// For the 910_93 family, scripts join "Chip Name" and "NPU Name" with an underscore.
void print_board(std::string_view card) {
  int id = -1;
  std::from_chars(card.begin(), card.end(), id);
  require(id >= 0 && id < kMaxDevices, Status::rt_invalid_device, "there is no card {}", card);
  print_field("NPU ID", id);
  print_field("Chip ID", 0);
  print_field("Product Name", "Uncanny (emulated)");
  print_field("Chip Type", "Ascend");
  const std::string_view name = current_chip().name;
  if (const size_t underscore = name.find('_'); underscore != std::string_view::npos) {
    print_field("Chip Name", name.substr(0, underscore));
    print_field("NPU Name", name.substr(underscore + 1));
  } else {
    print_field("Chip Name", short_name());
  }
}

// False if the words are no command.
bool run(const std::vector<std::string_view>& words) {
  if (words.empty() || words[0] != "info") return false;
  std::map<std::string_view, std::string_view> options;
  for (size_t index = 1; index < words.size(); index += 2) {
    options[words[index]] = index + 1 < words.size() ? words[index + 1] : "";
  }
  if (options.contains("-c") && options.at("-c") == "0") options.erase("-c");

  if (options.empty()) {
    print_table();
  } else if (words.size() == 2 && words[1] == "-l") {
    print_ids();
  } else if (words.size() == 2 && words[1] == "-m") {
    print_chips();
  } else if (options.size() == 2 && options.contains("-i") && options["-t"] == "board") {
    print_board(options.at("-i"));
  } else {
    return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  if (!words.empty() && (words.back() == "-h" || words.back() == "--help")) {
    fmt::print("{}", kUsage);
    return 0;
  }
  current_chip();  // fails before anything is printed
  if (run(words)) return 0;
  fmt::print(stderr, "npu-smi: \"{}\" is not implemented\n{}", fmt::join(words, " "), kUsage);
  return 2;
} catch (const Error& error) {
  fmt::print(stderr, "npu-smi: {}\n", error.what());
  return 1;
}
