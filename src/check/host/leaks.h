// What the program has created and not yet given back.
#pragma once

#include <cstddef>

namespace uncanny::check {

void note_created(const char* kind, const void* handle, size_t bytes = 0);
// False if the program does not hold it.
bool note_destroyed(const void* handle);

// Many programs leave all to the process's end, so only one that cleans up is held to it.
void expect_no_leaks();
void report_leaks();

}  // namespace uncanny::check
