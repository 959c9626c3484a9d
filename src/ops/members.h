// Runs an elementwise step for each member of lists of tensors.
#pragma once

#include "ops/lists.h"
#include "ops/map.h"

namespace uncanny::ops {

inline constexpr Dtypes kListed = kNumbers | kBool;

// An operand of all the steps: a list with a member for each, or one number for them all.
class Across {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Across(Tensors tensors) : kind_(Kind::tensors), tensors_(tensors) {}
  Across(Scalars scalars) : kind_(Kind::scalars), scalars_(scalars) {}
  Across(const Tensor& number) : kind_(Kind::tensor), tensor_(single_number(number, kListed)) {}
  Across(const Scalar& number) : kind_(Kind::scalar), scalar_(number) {}
  Across(double number) : Across(Scalar(number)) {}
  // NOLINTEND(google-explicit-constructor)

  // Each member of a list of tensors must be like its output.
  void check(OutTensors out, Dtypes allowed) const;

  Term operator[](size_t i) const {
    if (kind_ == Kind::tensors) return tensors_[i];
    if (kind_ == Kind::scalars) return scalars_[i];
    return kind_ == Kind::tensor ? Term(tensor_) : Term(scalar_);
  }

 private:
  enum class Kind : uint8_t { tensors, scalars, tensor, scalar };

  Kind kind_;
  Tensors tensors_;
  Scalars scalars_;
  Tensor tensor_;
  Scalar scalar_;
};

void check_members(std::initializer_list<Across> operands, Dtypes allowed, OutTensors out);

// Checks them too.
void map_members(Plan& plan, Formula formula, Dtypes allowed, std::initializer_list<Across> operands, OutTensors out);

}  // namespace uncanny::ops
