// Findings that the user has looked at and accepted.
#pragma once

#include "log.h"

namespace uncanny::tool {

class Suppressions {
 public:
  // Each line is KIND:PATTERN. Throws on one that is not.
  void read(const std::string& path);

  // By a rule, or by a comment `uncanny: allow KIND` on one of its lines.
  bool cover(const Finding& finding) const;

 private:
  struct Rule {
    std::string kind, pattern;
  };
  std::vector<Rule> rules_;
};

}  // namespace uncanny::tool
