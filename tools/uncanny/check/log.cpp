#include "log.h"

#include <llvm/Support/JSON.h>

#include <filesystem>
#include <map>

#include "commands.h"
#include "files.h"

namespace uncanny::tool {
namespace {

namespace json = llvm::json;

std::string text_in(const json::Object& object, llvm::StringRef key) {
  return object.getString(key).value_or("").str();
}
uint64_t number_in(const json::Object& object, llvm::StringRef key) { return object.getInteger(key).value_or(0); }

Finding finding_in(const json::Object& record) {
  Finding finding{
      text_in(record, "kind"), text_in(record, "message"), text_in(record, "fix"),    text_in(record, "kernel"),
      text_in(record, "core"), text_in(record, "pipe"),    text_in(record, "buffer"), {}};
  for (const json::Value& value : *record.getArray("places")) {
    Place& place = finding.places.emplace_back(text_in(*value.getAsObject(), "role"));
    for (const json::Value& frame : *value.getAsObject()->getArray("frames")) {
      const json::Object& fields = *frame.getAsObject();
      llvm::StringRef text = fields.getString("text").value_or("");
      text.consume_front("\xEF\xBB\xBF");
      place.frames.emplace_back(text_in(fields, "file"), number_in(fields, "line"), number_in(fields, "column"),
                                text_in(fields, "function"), text.trim().str());
    }
  }
  return finding;
}

// A template's instances and a function's inlined copies are one fault, whichever call led to the line.
std::string identity_of(const Finding& finding) {
  std::string identity = finding.kind;
  for (const Place& place : llvm::ArrayRef(finding.places).take_front(2)) {
    if (place.frames.empty() || place.frames[0].line == 0) {
      identity += fmt::format("\n{}\n{}", finding.kernel, finding.message);
    } else {
      identity += fmt::format("\n{}:{}:{}", place.frames[0].file, place.frames[0].line, place.frames[0].column);
    }
  }
  return identity;
}

}  // namespace

Log read_log(const std::string& path) {
  Log log;
  std::map<std::string, size_t> by_identity;
  std::map<std::pair<uint64_t, uint64_t>, size_t> by_process_and_number;
  const std::string text = read_file(path);
  for (const llvm::StringRef line : llvm::split(llvm::StringRef(text).rtrim(), '\n')) {
    if (text.empty()) break;
    llvm::Expected<json::Value> value = json::parse(line);
    if (!value) stop("a checked process left a damaged report: {}", llvm::toString(value.takeError()));
    const json::Object& record = *value->getAsObject();
    const uint64_t process = number_in(record, "process");
    if (const json::Array* counts = record.getArray("counts")) {
      log.launches += number_in(record, "launches");
      log.tasks += number_in(record, "tasks");
      for (const auto& [number, count] : llvm::enumerate(*counts)) {
        const auto known = by_process_and_number.find({process, number});
        if (known != by_process_and_number.end()) log.findings[known->second].count += *count.getAsInteger() - 1;
      }
    } else if (record.get("kind") != nullptr) {
      Finding finding = finding_in(record);
      const auto [known, is_new] = by_identity.emplace(identity_of(finding), log.findings.size());
      is_new ? log.findings.push_back(std::move(finding)) : void(++log.findings[known->second].count);
      by_process_and_number[{process, number_in(record, "number")}] = known->second;
    } else {
      ++log.processes;
    }
  }
  return log;
}

std::string shortened(const std::string& path) {
  const auto whole = std::filesystem::path(path).lexically_normal();
  const auto relative = whole.lexically_relative(std::filesystem::current_path());
  return relative.empty() || *relative.begin() == ".." ? whole : relative;
}

}  // namespace uncanny::tool
