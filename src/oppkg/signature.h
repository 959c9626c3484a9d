#pragma once

#include "oppkg/definition.h"

namespace uncanny::oppkg {

// A definition as it stands on one chip. Every parameter has a dtype and a format for each variant.
struct Signature {
  // Throws for a definition that makes no sense. With no settings, it is what all chips have in common.
  Signature(const Definition& definition, const ChipSettings& settings);

  // Of that name, or else -1.
  int input_named(std::string_view name) const;

  // A letter of UncannyOperatorSite::forms for each input, attribute and output, or '?' for what aclnn cannot take.
  std::string forms() const;

  std::vector<Parameter> inputs, outputs;
  std::vector<Attribute> attributes;
  std::vector<size_t> groups;  // the attributes that name communicators
  size_t variants = 1;
};

}  // namespace uncanny::oppkg
