#pragma once

// Operators' host code takes these for granted.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "register/op_def.h"
#include "securec.h"

#define OP_ADD(Type, ...) \
  static const int uncanny_added_##Type __attribute__((unused)) = Type(#Type).add_to_registry(::uncanny::host::guard)
