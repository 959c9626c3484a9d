// Stands in for the library's launch, and prints what the compiler recorded about each kernel.
#include <stdio.h>

#include <initializer_list>

#include "ascendc/isa/kernel.h"

extern "C" void uncanny_aiv_probe() {}
extern "C" void uncanny_aic_probe() {}

void uncanny_launch_configured(const uncanny::isa::Kernel* kernel, const void* arguments, size_t /*bytes*/) {
  printf("%s sync=%d", kernel->name, kernel->auto_sync);
  for (const uncanny::isa::KernelCode* code : {kernel->vector, kernel->cube}) {
    if (code == nullptr) {
      printf(" | none");
      continue;
    }
    printf(" | type=%d own=%d ran=", code->declared_type, code->uses_own_unit);
    code->entry(arguments);
  }
  printf("\n");
}
