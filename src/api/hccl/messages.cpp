// Sends and receives, alone and in batches.
#include <algorithm>

#include "api/hccl/launch.h"
#include "runtime/per_thread.h"

using namespace uncanny;
using namespace uncanny::api;
using collectives::Kind;
using collectives::Message;

namespace {

struct Batch {
  HcclComm comm;
  aclrtStream stream;
  std::vector<Message> messages;
};

// What a thread has held back since HcclGroupStart.
struct OpenGroup {
  int depth = 0;
  std::vector<Batch> batches;
};

void submit(const char* name, const Batch& batch) {
  Communication checked(name, *collectives::communicator_at(batch.comm), batch.messages);
  auto& [depth, batches] = runtime::per_thread<OpenGroup>();
  if (depth == 0) return std::move(checked).enqueue_on(batch.stream);
  const auto same = std::ranges::find_if(
      batches, [&](const Batch& held) { return held.comm == batch.comm && held.stream == batch.stream; });
  if (same == batches.end()) return batches.push_back(batch);
  same->messages.insert(same->messages.end(), batch.messages.begin(), batch.messages.end());
}

HcclResult submit_one(Kind kind, void* data, uint64_t count, HcclDataType type, uint32_t peer, HcclComm comm,
                      aclrtStream stream, const char* name = __builtin_FUNCTION()) {
  return hccl_guarded(
      [&] {
        require(peer != collectives::communicator_at(comm)->rank() || runtime::per_thread<OpenGroup>().depth > 0,
                Status::invalid_parameter, "the peer is the caller itself, rank {}; only a batch may name that", peer);
        submit(name, {comm, stream, {message_of(kind, peer, data, count, dtype_of(type))}});
      },
      name);
}

}  // namespace

HcclResult HcclSend(void* sendBuf, uint64_t count, HcclDataType dataType, uint32_t destRank, HcclComm comm,
                    aclrtStream stream) {
  return submit_one(Kind::send, sendBuf, count, dataType, destRank, comm, stream);
}

HcclResult HcclRecv(void* recvBuf, uint64_t count, HcclDataType dataType, uint32_t srcRank, HcclComm comm,
                    aclrtStream stream) {
  return submit_one(Kind::receive, recvBuf, count, dataType, srcRank, comm, stream);
}

HcclResult HcclBatchSendRecv(HcclSendRecvItem* sendRecvInfo, uint32_t itemNum, HcclComm comm, aclrtStream stream) {
  return hccl_guarded([&] {
    Batch batch{comm, stream, {}};
    for (const HcclSendRecvItem& item : std::span(given(sendRecvInfo, "sendRecvInfo"), itemNum)) {
      require(item.sendRecvType == HCCL_SEND || item.sendRecvType == HCCL_RECV, Status::invalid_parameter,
              "item {} has the sendRecvType {}", batch.messages.size(), static_cast<int>(item.sendRecvType));
      batch.messages.push_back(message_of(item.sendRecvType == HCCL_SEND ? Kind::send : Kind::receive, item.remoteRank,
                                          item.buf, item.count, dtype_of(item.dataType)));
    }
    submit("HcclBatchSendRecv", batch);
  });
}

HcclResult HcclGroupStart() {
  return hccl_guarded([] { ++runtime::per_thread<OpenGroup>().depth; });
}

HcclResult HcclGroupEnd() {
  return hccl_guarded([] {
    auto& [depth, batches] = runtime::per_thread<OpenGroup>();
    require(depth > 0, Status::invalid_parameter, "this thread has not called HcclGroupStart");
    if (--depth > 0) return;
    for (const Batch& batch : std::exchange(batches, {})) submit("HcclGroupEnd", batch);
  });
}
