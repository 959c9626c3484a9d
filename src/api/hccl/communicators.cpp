// Makes, describes and destroys communicators.
#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <set>

#include "api/hccl/result.h"
#include "collectives/communicator.h"
#include "collectives/rank_table.h"
#include "runtime/context.h"

using namespace uncanny;
using namespace uncanny::api;
using collectives::Communicator;
using collectives::Group;
using collectives::Invitation;

namespace {

struct RootInfo {
  static constexpr std::array<char, 16> kMark = {"Uncanny root 1"};

  std::array<char, 16> mark;
  Invitation invitation;
};

// All that can be refused without the other ranks.
struct Options {
  explicit Options(const HcclCommConfig* config, int on_device = runtime::current_device()) : device(on_device) {
    collectives::execution_timeout();
    megabytes = collectives::number_setting("HCCL_BUFFSIZE", HCCL_COMM_DEFAULT_BUFFSIZE, 1, UINT32_MAX);
    if (config == nullptr) return;
    struct {
      uint64_t size;
      uint32_t magic;
    } head{};
    std::memcpy(&head, config->reserved, sizeof head);
    require(head.magic == HCCL_COMM_CONFIG_MAGIC_WORD, Status::invalid_parameter,
            "config has not been through HcclCommConfigInit");
    require(config->hcclBufferSize != 0, Status::invalid_parameter, "config's hcclBufferSize is 0");
    if (config->hcclBufferSize != UINT32_MAX) megabytes = config->hcclBufferSize;
    // Older clients have a shorter struct.
    if (head.size >= offsetof(HcclCommConfig, hcclUdi)) {
      name.assign(config->hcclCommName, strnlen(config->hcclCommName, COMM_NAME_MAX_LENGTH - 1));
    }
  }

  std::shared_ptr<Communicator> communicator_of(std::unique_ptr<Group> group) const {
    return std::make_shared<Communicator>(std::move(group), device, name, megabytes << 20);
  }

  int device;
  uint64_t megabytes;
  std::string name;
};

HcclComm published(std::shared_ptr<Communicator> communicator) {
  return runtime::tell_created("communicator", collectives::add_communicator(std::move(communicator)));
}

template <typename Join>
void make(const HcclCommConfig* config, HcclComm* comm, const Join& join) {
  given(comm, "comm");
  const Options options(config);
  *comm = published(options.communicator_of(join()));
}

std::unique_ptr<Group> meet_by_root(uint32_t ranks, const HcclRootInfo* root_info, uint32_t rank) {
  RootInfo root{};
  std::memcpy(&root, given(root_info, "rootInfo"), sizeof root);
  require(root.mark == RootInfo::kMark, Status::invalid_parameter, "rootInfo is not from Uncanny's HcclGetRootInfo");
  return Group::meet(root.invitation, rank, ranks);
}

std::unique_ptr<Group> meet_by_file(const char* path, uint32_t rank) {
  constexpr uintmax_t kMostBytes = 16 << 20;
  std::error_code error;
  const uintmax_t bytes = std::filesystem::file_size(given(path, "clusterInfo"), error);
  require(!error, Status::invalid_file, "cannot read the rank table {}: {}", path, error.message());
  require(bytes <= kMostBytes, Status::invalid_parameter, "the rank table {} has over {} bytes", path, kMostBytes);
  std::ifstream file(path);
  require(file.is_open(), Status::invalid_file, "cannot read the rank table {}: {}", path, std::strerror(errno));
  return collectives::meet_by_table(std::string(std::istreambuf_iterator<char>(file), {}), rank);
}

// Results never depend on it.
std::atomic<int32_t> deterministic = 0;

void require_known(HcclConfig config) {
  require(config == HCCL_DETERMINISTIC, Status::invalid_parameter, "config is {}", static_cast<int>(config));
}

HcclResult refuse(const char* function = __builtin_FUNCTION()) {
  return hccl_guarded([] { fail(Status::unsupported, "not implemented"); }, function);
}

}  // namespace

HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo) {
  return hccl_guarded([&] {
    *given(rootInfo, "rootInfo") = {};
    runtime::current_device();
    const Invitation invitation = Invitation::issue(collectives::host_of_root());
    std::memcpy(rootInfo->internal, &RootInfo::kMark, sizeof RootInfo::kMark);
    // Field by field, so that no padding leaves this process.
    char* const place = rootInfo->internal + offsetof(RootInfo, invitation);
    std::memcpy(place + offsetof(Invitation, root), &invitation.root, sizeof invitation.root);
    std::memcpy(place + offsetof(Invitation, meeting), &invitation.meeting, sizeof invitation.meeting);
  });
}

HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank, HcclComm* comm) {
  return hccl_guarded([&] { make(nullptr, comm, [&] { return meet_by_root(nRanks, rootInfo, rank); }); });
}

HcclResult HcclCommInitRootInfoConfig(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                      const HcclCommConfig* config, HcclComm* comm) {
  return hccl_guarded(
      [&] { make(given(config, "config"), comm, [&] { return meet_by_root(nRanks, rootInfo, rank); }); });
}

HcclResult HcclCommInitClusterInfo(const char* clusterInfo, uint32_t rank, HcclComm* comm) {
  return hccl_guarded([&] { make(nullptr, comm, [&] { return meet_by_file(clusterInfo, rank); }); });
}

HcclResult HcclCommInitClusterInfoConfig(const char* clusterInfo, uint32_t rank, HcclCommConfig* config,
                                         HcclComm* comm) {
  return hccl_guarded([&] { make(given(config, "config"), comm, [&] { return meet_by_file(clusterInfo, rank); }); });
}

HcclResult HcclCommInitClusterInfoMemConfig(const char* rankTableString, uint32_t rank, HcclCommConfig* config,
                                            HcclComm* comm) {
  return hccl_guarded([&] {
    make(given(config, "config"), comm,
         [&] { return collectives::meet_by_table(given(rankTableString, "rankTableString"), rank); });
  });
}

HcclResult HcclCreateSubCommConfig(HcclComm* comm, uint32_t rankNum, uint32_t* rankIds, uint64_t subCommId,
                                   uint32_t subCommRankId, HcclCommConfig* config, HcclComm* subComm) {
  return hccl_guarded([&] {
    const auto parent = collectives::communicator_at(*given(comm, "comm"));
    require(rankNum <= parent->ranks(), Status::invalid_parameter, "rankNum is {}, of {} ranks", rankNum,
            parent->ranks());
    const collectives::Ranks members(given(rankIds, "rankIds"), rankIds + rankNum);
    require(subCommRankId < rankNum && members[subCommRankId] == parent->rank(), Status::invalid_parameter,
            "subCommRankId is {}, which is not the place of the caller, rank {}, in rankIds", subCommRankId,
            parent->rank());
    given(subComm, "subComm");
    const Options options(given(config, "config"), parent->device());
    *subComm = published(options.communicator_of(parent->group().subgroup(members, subCommId)));
  });
}

HcclResult HcclCommInitAll(uint32_t ndev, int32_t* devices, HcclComm* comms) {
  return hccl_guarded([&] {
    given(devices, "devices");
    given(comms, "comms");
    require(ndev >= 1 && std::cmp_less_equal(ndev, runtime::device_count()), Status::invalid_parameter,
            "ndev is {}; there are {} devices", ndev, runtime::device_count());
    std::set<int32_t> seen;
    for (const int32_t device : std::span(devices, ndev)) {
      runtime::check_device(device);
      require(seen.insert(device).second, Status::invalid_parameter, "devices has {} twice", device);
    }
    const Invitation invitation = Invitation::issue(collectives::Address::loopback());
    std::vector<std::future<std::shared_ptr<Communicator>>> joining;
    for (uint32_t rank = 0; rank < ndev; ++rank) {
      joining.push_back(std::async(std::launch::async, [&, rank, options = Options(nullptr, devices[rank])] {
        return options.communicator_of(Group::meet(invitation, rank, ndev));
      }));
    }
    std::vector<std::shared_ptr<Communicator>> joined(ndev);
    std::ranges::transform(joining, joined.begin(), [](auto& each) { return each.get(); });
    std::ranges::transform(joined, comms, published);
  });
}

HcclResult HcclCommDestroy(HcclComm comm) {
  return hccl_guarded([&] {
    collectives::communicator_at(comm)->sequence()->finish();
    collectives::remove_communicator(comm);
    runtime::tell(&runtime::Observer::destroys, comm);
  });
}

HcclResult HcclGetRankSize(HcclComm comm, uint32_t* rankSize) {
  return hccl_guarded([&] { *given(rankSize, "rankSize") = collectives::communicator_at(comm)->ranks(); });
}

HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank) {
  return hccl_guarded([&] { *given(rank, "rank") = collectives::communicator_at(comm)->rank(); });
}

HcclResult HcclGetCommName(HcclComm comm, char* commName) {
  return hccl_guarded([&] {
    const std::string name = collectives::communicator_at(comm)->name();
    std::memcpy(given(commName, "commName"), name.c_str(), name.size() + 1);
  });
}

HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult* asyncError) {
  return hccl_guarded([&] {
    given(asyncError, "asyncError");
    const std::optional<Error> failure = collectives::communicator_at(comm)->failure();
    *asyncError = failure ? hccl_guarded([&] { throw Error(*failure); }, "HCCL") : HCCL_SUCCESS;
  });
}

uint32_t HcclGetCommConfigCapability() { return HCCL_COMM_CONFIG_RESERVED; }

HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue) {
  return hccl_guarded([&] {
    require_known(config);
    require(configValue.value >= 0 && configValue.value <= 2, Status::invalid_parameter,
            "configValue is {}; it must be 0, 1 or 2", configValue.value);
    deterministic = configValue.value;
  });
}

HcclResult HcclGetConfig(HcclConfig config, HcclConfigValue* configValue) {
  return hccl_guarded([&] {
    require_known(config);
    given(configValue, "configValue")->value = deterministic;
  });
}

HcclResult HcclCommSuspend(HcclComm) { return refuse(); }
HcclResult HcclCommResume(HcclComm) { return refuse(); }
HcclResult HcclCommWorkingDevNicSet(HcclComm, uint32_t*, bool*, uint32_t) { return refuse(); }
HcclResult HcclCommSetMemoryRange(HcclComm, void*, size_t, size_t, uint64_t) { return refuse(); }
HcclResult HcclCommUnsetMemoryRange(HcclComm, void*) { return refuse(); }
HcclResult HcclCommActivateCommMemory(HcclComm, void*, size_t, size_t, aclrtDrvMemHandle, uint64_t) { return refuse(); }
HcclResult HcclCommDeactivateCommMemory(HcclComm, void*) { return refuse(); }
