// What copy_plane is made of.
#pragma once

#include "backends/cpu/planes.h"

namespace uncanny::cpu {

// Between planes of one dtype.
void move_plane(const Plane& to, const Plane& from, int64_t rows, int64_t columns, bool streams);

// Between dense runs. Null for complex numbers, and for most pairs with no type that dtype_of knows.
using Converter = void (*)(uint8_t* to, const uint8_t* from, int64_t count, bool streams);
Converter converter(Dtype to, Dtype from);

}  // namespace uncanny::cpu
