#include "api/hccl/launch.h"

#include "collectives/codes.h"
#include "runtime/context.h"
#include "runtime/memory.h"

namespace uncanny::api {
namespace {

const char* role_of(bool writes) { return writes ? "recvBuf" : "sendBuf"; }

}  // namespace

Dtype dtype_of(HcclDataType type) { return collectives::dtype_numbered(type); }

Communication::Communication(const char* name, const collectives::Communicator& communicator, Work work)
    : name_(name), communicator_(communicator.handle()), work_(std::move(work)) {
  if (const auto* call = std::get_if<collectives::Call>(&work_)) {
    for (const auto& move : call->sends) add_access(move.bytes, false);
    for (const auto& move : call->receives) {
      // A broadcast's root only reads.
      if (call->kind != collectives::Kind::broadcast || move.peer != communicator.rank()) add_access(move.bytes, true);
    }
    add_access(call->result, true);
    return;
  }
  for (const collectives::Message& message : std::get<1>(work_)) {
    require(message.peer < communicator.ranks(), Status::invalid_parameter, "the peer is rank {}, of {} ranks",
            message.peer, communicator.ranks());
    add_access(message.bytes, message.kind == collectives::Kind::receive);
  }
}

void Communication::add_access(collectives::Bytes bytes, bool writes) {
  if (bytes.empty()) return;
  const runtime::Access* last = accesses_.empty() ? nullptr : &accesses_.back();
  if (last != nullptr && last->begin == bytes.data() && last->bytes == bytes.size() && last->writes == writes) return;
  const std::optional<runtime::Allocation> allocation =
      runtime::check_range(bytes.data(), bytes.size(), role_of(writes));
  require(allocation && allocation->device != runtime::kHost, Status::invalid_parameter,
          "{} has bytes at {}, which is not device memory", role_of(writes), fmt::ptr(bytes.data()));
  accesses_.push_back({bytes.data(), bytes.size(), writes});
}

void Communication::enqueue_on(aclrtStream stream) && {
  const auto communicator = collectives::communicator_at(communicator_);
  const std::shared_ptr<runtime::Stream> queue = runtime::find_stream(stream);
  require(queue->device() == communicator->device(), Status::invalid_parameter,
          "the stream is of device {}, but the communicator is of device {}", queue->device(), communicator->device());
  communicator->sequence()->enqueue(*queue, std::move(*this));
}

void Communication::operator()() const try {
  for (const auto& [begin, bytes, writes] : accesses_) {
    runtime::tell(&runtime::Observer::touches, name_, runtime::Region{begin, bytes, {}, writes, role_of(writes)});
  }
  const auto communicator = collectives::communicator_at(communicator_);
  std::visit([&](const auto& work) { communicator->run(work); }, work_);
} catch (const Error& error) {
  fail(error.status(), "{}: {}", name_, error.what());
}

}  // namespace uncanny::api
