#include "api/hccl/launch.h"
#include "collectives/combine.h"

using namespace uncanny;
using namespace uncanny::api;
using collectives::Caller;
using collectives::equal_parts;
using collectives::Parts;
using collectives::Reduction;

namespace {

template <typename Make>
HcclResult launch(HcclComm comm, aclrtStream stream, const Make& make, const char* name = __builtin_FUNCTION()) {
  return hccl_guarded(
      [&] {
        const auto communicator = collectives::communicator_at(comm);
        Communication(name, *communicator, make(communicator->caller())).enqueue_on(stream);
      },
      name);
}

Reduction reduction_of(HcclReduceOp op, HcclDataType type) {
  require(static_cast<uint32_t>(op) < HCCL_REDUCE_RESERVED, Status::unsupported, "op is {}", static_cast<int>(op));
  collectives::require_reducible(dtype_of(type), static_cast<Reduction>(op));
  return static_cast<Reduction>(op);
}

Parts parts_of(const Caller& caller, const void* counts, const void* displacements) {
  const auto* count = static_cast<const uint64_t*>(given(counts, "the array of counts"));
  const auto* offset = static_cast<const uint64_t*>(given(displacements, "the array of displacements"));
  Parts parts(caller.ranks);
  for (uint32_t rank = 0; rank < caller.ranks; ++rank) parts[rank] = {offset[rank], count[rank]};
  return parts;
}

Parts parts_of(const Caller& caller, const void* counts, const void* displacements, uint64_t own_count) {
  Parts parts = parts_of(caller, counts, displacements);
  require(parts[caller.rank].count == own_count, Status::invalid_parameter,
          "the count is {}, but the array of counts gives this rank {}", own_count, parts[caller.rank].count);
  return parts;
}

// One after another, with the counts of a row or a column.
Parts parts_along(const Caller& caller, const uint64_t* counts, uint64_t step) {
  Parts parts(caller.ranks);
  for (uint64_t rank = 0, offset = 0; rank < caller.ranks; offset += parts[rank++].count) {
    parts[rank] = {offset, counts[rank * step]};
  }
  return parts;
}

Dtype common_dtype(HcclDataType send_type, HcclDataType receive_type) {
  require(send_type == receive_type, Status::invalid_parameter, "sendType is {}, but recvType is {}",
          dtype_of(send_type), dtype_of(receive_type));
  return dtype_of(send_type);
}

}  // namespace

HcclResult HcclAllReduce(void* sendBuf, void* recvBuf, uint64_t count, HcclDataType dataType, HcclReduceOp op,
                         HcclComm comm, aclrtStream stream) {
  return launch(comm, stream, [&](const Caller& caller) {
    return caller.all_reduce(sendBuf, recvBuf, count, dtype_of(dataType), reduction_of(op, dataType));
  });
}

HcclResult HcclReduce(void* sendBuf, void* recvBuf, uint64_t count, HcclDataType dataType, HcclReduceOp op,
                      uint32_t root, HcclComm comm, aclrtStream stream) {
  return launch(comm, stream, [&](const Caller& caller) {
    return caller.reduce(sendBuf, recvBuf, count, dtype_of(dataType), reduction_of(op, dataType), root);
  });
}

HcclResult HcclReduceScatter(void* sendBuf, void* recvBuf, uint64_t recvCount, HcclDataType dataType, HcclReduceOp op,
                             HcclComm comm, aclrtStream stream) {
  return launch(comm, stream, [&](const Caller& caller) {
    return caller.reduce_scatter(sendBuf, equal_parts(caller.ranks, recvCount), recvBuf, dtype_of(dataType),
                                 reduction_of(op, dataType));
  });
}

HcclResult HcclReduceScatterV(void* sendBuf, const void* sendCounts, const void* sendDispls, void* recvBuf,
                              uint64_t recvCount, HcclDataType dataType, HcclReduceOp op, HcclComm comm,
                              aclrtStream stream) {
  return launch(comm, stream, [&](const Caller& caller) {
    return caller.reduce_scatter(sendBuf, parts_of(caller, sendCounts, sendDispls, recvCount), recvBuf,
                                 dtype_of(dataType), reduction_of(op, dataType));
  });
}

HcclResult HcclAllGather(void* sendBuf, void* recvBuf, uint64_t sendCount, HcclDataType dataType, HcclComm comm,
                         aclrtStream stream) {
  return launch(comm, stream, [&](const Caller& caller) {
    return caller.all_gather(sendBuf, recvBuf, equal_parts(caller.ranks, sendCount), dtype_of(dataType));
  });
}

HcclResult HcclAllGatherV(void* sendBuf, uint64_t sendCount, void* recvBuf, const void* recvCounts,
                          const void* recvDispls, HcclDataType dataType, HcclComm comm, aclrtStream stream) {
  return launch(comm, stream, [&](const Caller& caller) {
    return caller.all_gather(sendBuf, recvBuf, parts_of(caller, recvCounts, recvDispls, sendCount), dtype_of(dataType));
  });
}

HcclResult HcclBroadcast(void* buf, uint64_t count, HcclDataType dataType, uint32_t root, HcclComm comm,
                         aclrtStream stream) {
  return launch(comm, stream,
                [&](const Caller& caller) { return caller.broadcast(buf, count, dtype_of(dataType), root); });
}

HcclResult HcclScatter(void* sendBuf, void* recvBuf, uint64_t recvCount, HcclDataType dataType, uint32_t root,
                       HcclComm comm, aclrtStream stream) {
  return launch(comm, stream, [&](const Caller& caller) {
    return caller.scatter(sendBuf, recvBuf, recvCount, dtype_of(dataType), root);
  });
}

HcclResult HcclAlltoAll(const void* sendBuf, uint64_t sendCount, HcclDataType sendType, const void* recvBuf,
                        uint64_t recvCount, HcclDataType recvType, HcclComm comm, aclrtStream stream) {
  return launch(comm, stream, [&](const Caller& caller) {
    require(sendCount == recvCount, Status::invalid_parameter, "sendCount is {}, but recvCount is {}", sendCount,
            recvCount);
    const Parts parts = equal_parts(caller.ranks, sendCount);
    return caller.all_to_all(sendBuf, parts, const_cast<void*>(recvBuf), parts, common_dtype(sendType, recvType));
  });
}

HcclResult HcclAlltoAllV(const void* sendBuf, const void* sendCounts, const void* sdispls, HcclDataType sendType,
                         const void* recvBuf, const void* recvCounts, const void* rdispls, HcclDataType recvType,
                         HcclComm comm, aclrtStream stream) {
  return launch(comm, stream, [&](const Caller& caller) {
    collectives::Call call =
        caller.all_to_all(sendBuf, parts_of(caller, sendCounts, sdispls), const_cast<void*>(recvBuf),
                          parts_of(caller, recvCounts, rdispls), common_dtype(sendType, recvType));
    call.may_receive_less = true;
    return call;
  });
}

HcclResult HcclAlltoAllVC(const void* sendBuf, const void* sendCountMatrix, HcclDataType sendType, const void* recvBuf,
                          HcclDataType recvType, HcclComm comm, aclrtStream stream) {
  return launch(comm, stream, [&](const Caller& caller) {
    const auto* matrix = static_cast<const uint64_t*>(given(sendCountMatrix, "sendCountMatrix"));
    return caller.all_to_all(sendBuf, parts_along(caller, matrix + uint64_t{caller.rank} * caller.ranks, 1),
                             const_cast<void*>(recvBuf), parts_along(caller, matrix + caller.rank, caller.ranks),
                             common_dtype(sendType, recvType));
  });
}

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream) {
  return launch(comm, stream, [](const Caller&) { return collectives::Call{.kind = collectives::Kind::barrier}; });
}
