// What the handles of aclop point to.
#pragma once

#include <string>
#include <vector>

#include "acl/acl_op.h"
#include "graph/node.h"

struct aclTensorDesc {
  aclDataType dtype;
  uncanny::Dims shape, storage_shape;
  aclFormat format, storage_format;
  aclMemType placement = ACL_MEMTYPE_DEVICE;
  std::string name = {};
  std::vector<char> constant = {};
};

struct aclopAttr {
  uncanny::graph::Attributes values;
};
