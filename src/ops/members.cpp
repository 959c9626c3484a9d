#include "ops/members.h"

namespace uncanny::ops {

void Across::check(OutTensors out, Dtypes allowed) const {
  if (kind_ == Kind::tensors) {
    require_length(tensors_.empty() ? "an input" : tensors_[0].name, tensors_.size(), out.size());
    for (size_t i = 0; i < out.size(); ++i) {
      require_present(tensors_[i]);
      require_alike(tensors_[i], allowed, out[i]);
    }
    return;
  }
  if (kind_ == Kind::scalars) require_length("scalars", scalars_.size(), out.size());
  for (size_t i = 0; i < out.size(); ++i) {
    if (kReals.has(out[i].dtype)) continue;
    const Scalar scalar = (*this)[i].scalar;
    require(!kReals.has(tensor_.dtype) && scalar.real == static_cast<double>(scalar.integer),
            "the scalar must be whole for tensors of {}", out[i].dtype);
  }
}

void check_members(std::initializer_list<Across> operands, Dtypes allowed, OutTensors out) {
  for (const Across& operand : operands) operand.check(out, allowed);
}

void map_members(Plan& plan, Formula formula, Dtypes allowed, std::initializer_list<Across> operands, OutTensors out) {
  check_members(operands, allowed, out);
  const Across* all = operands.begin();
  for (size_t i = 0; i < out.size(); ++i) {
    const auto step = [&](std::initializer_list<Term> terms) { map(plan, formula, out[i].dtype, terms, out[i]); };
    if (operands.size() == 1) step({all[0][i]});
    if (operands.size() == 2) step({all[0][i], all[1][i]});
    if (operands.size() == 3) step({all[0][i], all[1][i], all[2][i]});
    if (operands.size() == 4) step({all[0][i], all[1][i], all[2][i], all[3][i]});
  }
}

}  // namespace uncanny::ops
