// Each function of floats in the high-level API: how to call it, and what it should give.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "ascendc/trial.h"

namespace model {

// The operands are addresses in UB.
struct Call {
  uint32_t dst, a, b, scratch;
  uint32_t count;
  double scalar;
  bool with_scratch = true;  // these two choose among the overloads that exist
  bool with_count = true;
};

struct Arguments {
  double a, b, s;
};

struct MathFunction {
  const char* name;
  void (*on_halves)(const Call&);
  void (*on_floats)(const Call&);
  double (*reference)(Arguments);
  double ulps;                           // of a float, from the reference
  double (*slack)(Arguments) = nullptr;  // a further absolute error
  std::vector<double> scalars = {0};
  bool accumulates = false;  // b is dst

  void call(const Dtype& type, const Call& call) const { (type.bits == 16 ? on_halves : on_floats)(call); }

  // Empty if the result is within the bound. A half is the nearest to a float that is.
  std::string complaint(const Dtype& type, Arguments given, double result) const;

  friend std::ostream& operator<<(std::ostream& out, const MathFunction& function) { return out << function.name; }
};

const std::vector<MathFunction>& math_functions();

}  // namespace model
