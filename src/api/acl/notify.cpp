#include "runtime/notify.h"

#include "acl/acl.h"
#include "api/status.h"
#include "runtime/context.h"
#include "runtime/per_process.h"

using namespace uncanny;
using api::guarded;
using runtime::find_stream;

namespace {

auto& notifies() { return runtime::per_process<runtime::HandleTable<runtime::Notify>>(); }

}  // namespace

aclError aclrtCreateNotify(aclrtNotify* notify, uint64_t flag) {
  return guarded([&] {
    api::not_null(notify, "notify");
    require(flag == 0, Status::rt_unsupported, "notify flags {:#x} are not implemented", flag);
    runtime::current_context();
    *notify = runtime::tell_created("a notify", notifies().add(std::make_shared<runtime::Notify>()));
  });
}

aclError aclrtDestroyNotify(aclrtNotify notify) {
  return guarded([&] {
    notifies().remove(notify)->close();
    runtime::tell(&runtime::Observer::destroys, notify);
  });
}

aclError aclrtRecordNotify(aclrtNotify notify, aclrtStream stream) {
  return guarded([&] { notifies().at(notify)->record(find_stream(stream)); });
}

aclError aclrtWaitAndResetNotify(aclrtNotify notify, aclrtStream stream, uint32_t timeout) {
  return guarded([&] {
    const auto limit = timeout != 0 ? std::optional(std::chrono::seconds(timeout)) : std::nullopt;
    notifies().at(notify)->wait_and_reset(find_stream(stream), limit);
  });
}
