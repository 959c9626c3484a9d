#include "sarif.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include "check/kinds.h"
#include "commands.h"
#include "text.h"

namespace uncanny::tool {
namespace {

using llvm::json::Array;
using llvm::json::Object;

Object message(const std::string& text) {
  return Object{{"text", llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text)}};
}

std::string uri_of(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char c : path) {
    uri += llvm::isAlnum(c) || llvm::StringRef("/-._~").contains(c) ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return uri;
}

Object location_of(const Frame& frame, const std::string& role) {
  Object physical{{"artifactLocation", Object{{"uri", uri_of(shortened(frame.file))}}}};
  if (frame.line != 0) physical["region"] = Object{{"startLine", frame.line}, {"snippet", message(frame.text)}};
  return Object{{"physicalLocation", std::move(physical)}, {"message", message(role)}};
}

Object result_of(const Finding& finding, bool is_suppressed) {
  Array own;
  Array related;
  for (const Place& place : finding.places) {
    for (const Frame& frame : place.frames) {
      Object location = location_of(frame, &frame == &place.frames[0] ? place.role : "called from here");
      if (!own.empty()) location["id"] = related.size();
      (own.empty() ? own : related).push_back(std::move(location));
    }
  }
  std::string text = finding.message + '.';
  if (const std::string setting = setting_of(finding); !setting.empty()) text += fmt::format(" In {}.", setting);
  if (!finding.fix.empty()) text += fmt::format(" Fix: {}.", finding.fix);
  Object result{{"ruleId", finding.kind},
                {"level", "error"},
                {"message", message(text)},
                {"locations", std::move(own)},
                {"relatedLocations", std::move(related)},
                {"occurrenceCount", finding.count}};
  if (is_suppressed) result["suppressions"] = Array{Object{{"kind", "external"}}};
  return result;
}

}  // namespace

std::string to_sarif(std::span<const Finding> findings, std::span<const Finding> suppressed) {
  Array rules;
  for (const auto& [name, summary] : uncanny::check::kKinds)
    rules.push_back(Object{{"id", name}, {"shortDescription", message(summary)}});
  Array results;
  for (const Finding& finding : findings) results.push_back(result_of(finding, false));
  for (const Finding& finding : suppressed) results.push_back(result_of(finding, true));
  Object driver{{"name", "uncanny check"}, {"version", UNCANNY_VERSION}, {"rules", std::move(rules)}};
  Object run{{"tool", Object{{"driver", std::move(driver)}}}, {"results", std::move(results)}};
  const llvm::json::Value whole = Object{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                                         {"version", "2.1.0"},
                                         {"runs", Array{std::move(run)}}};
  return llvm::formatv("{0:2}\n", whole);
}

}  // namespace uncanny::tool
