// What messages call things.
#pragma once

#include <array>
#include <cstddef>

#include "ascendc/isa/vector.h"

namespace uncanny::aicore {

constexpr const char* name_of(isa::Memory memory) {
  constexpr std::array names = {"UB", "L1", "L0A", "L0B", "L0C", "the bias table", "the fixpipe buffer", "GM"};
  return names[static_cast<size_t>(memory)];
}

constexpr const char* name_of(isa::Pipe pipe) {
  constexpr std::array names = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"};
  return names[static_cast<size_t>(pipe)];
}

constexpr const char* name_of(isa::Type type) {
  constexpr std::array names = {"int4",   "int8",    "uint8",    "int16",   "uint16",  "int32", "uint32", "int64",
                                "uint64", "float16", "bfloat16", "float32", "float64", "bool",  "bytes"};
  return names[static_cast<size_t>(type)];
}

inline constexpr std::array kOpNames = {"Duplicate",   "CreateVecIndex",
                                        "Copy",        "Abs",
                                        "Relu",        "Exp",
                                        "Ln",          "Sqrt",
                                        "Rsqrt",       "Reciprocal",
                                        "Not",         "Add",
                                        "Sub",         "Mul",
                                        "Div",         "Max",
                                        "Min",         "And",
                                        "Or",          "AddRelu",
                                        "SubRelu",     "AddDeqRelu",
                                        "Adds",        "Muls",
                                        "Maxs",        "Mins",
                                        "LeakyRelu",   "ShiftLeft",
                                        "ShiftRight",  "ShiftRight",
                                        "Axpy",        "MulAddDst",
                                        "FusedMulAdd", "MulAddRelu",
                                        "Cast",        "Cast",
                                        "Cast",        "Cast",
                                        "Cast",        "Cast",
                                        "Cast"};
static_assert(kOpNames.size() == static_cast<size_t>(isa::Op::count));

constexpr const char* name_of(isa::Op op) { return kOpNames[static_cast<size_t>(op)]; }

}  // namespace uncanny::aicore
