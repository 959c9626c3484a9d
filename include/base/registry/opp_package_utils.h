#pragma once

#include "base/registry/op_impl_space_registry_v2.h"

namespace gert {

class __attribute__((visibility("default"))) OppPackageUtils {
 public:
  // Fills the default registry from the program itself, ASCEND_CUSTOM_OPP_PATH and opp/vendors, in that order. A
  // package that is refused is named on stderr.
  static void LoadAllOppPackage();
};

}  // namespace gert
