// Puts collectives and messages on streams.
#pragma once

#include <variant>

#include "api/hccl/result.h"
#include "collectives/communicator.h"

namespace uncanny::api {

Dtype dtype_of(HcclDataType type);

// It is checked when it is made.
class Communication {
 public:
  using Work = std::variant<collectives::Call, std::vector<collectives::Message>>;

  Communication(const char* name, const collectives::Communicator& communicator, Work work);

  void enqueue_on(aclrtStream stream) &&;
  void operator()() const;
  std::span<const runtime::Access> accesses() const { return accesses_; }

 private:
  void add_access(collectives::Bytes bytes, bool writes);

  const char* name_;
  runtime::Handle communicator_;
  Work work_;
  std::vector<runtime::Access> accesses_;
};

}  // namespace uncanny::api
