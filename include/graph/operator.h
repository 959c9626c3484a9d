// torch_npu's headers name this pointer. Graphs are not implemented, so the class is incomplete.
#pragma once

#include <memory>

#include "graph/tensor.h"

namespace ge {

class Operator;
using OperatorPtr = std::shared_ptr<Operator>;

}  // namespace ge
