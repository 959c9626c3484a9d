#include "chains.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>

#include <bit>
#include <optional>

namespace uncanny::pass {
namespace {

using namespace llvm;
using Accesses = SmallPtrSet<const Instruction*, 16>;

// Longer chains would spill their operands' addresses.
constexpr size_t kLongestChain = 16;
constexpr size_t kMostBlocksBetween = 32;

bool calls(const Value* value, StringRef name) {
  const auto* call = dyn_cast<CallBase>(value);
  return call != nullptr && call->getCalledFunction() != nullptr && call->getCalledFunction()->getName() == name;
}

std::optional<MapCall> as_map_call(Instruction& instruction) {
  auto* call = dyn_cast<CallInst>(&instruction);
  if (call == nullptr || !calls(call, "uncanny_aiv_map_count")) return std::nullopt;
  MapCall map{call, {}};
  const KnownBits code = computeKnownBits(map.operation(), call->getDataLayout()).extractBits(32, 32);
  if (!code.isConstant()) return std::nullopt;
  map.code = std::bit_cast<isa::Opcode>(static_cast<uint32_t>(code.getConstant().getZExtValue()));
  return isa::can_fuse(map.code) ? std::optional(map) : std::nullopt;
}

// Scalar code reaches UB only through CoreState::ub or what the library's checks of an address return.
bool yields_ub_pointer(const Instruction& instruction) {
  static_assert(offsetof(isa::CoreState, ub) == 0);
  const auto* load = dyn_cast<LoadInst>(&instruction);
  if (load == nullptr || !load->getType()->isPointerTy()) {
    return calls(&instruction, "uncanny_core_address") || calls(&instruction, "uncanny_core_element");
  }
  SmallVector<const Value*> sources;
  getUnderlyingObjects(load->getPointerOperand(), sources);
  return !llvm::isa<GetElementPtrInst>(load->getPointerOperand()) &&
         any_of(sources, [](const Value* source) { return calls(source, "uncanny_core_state"); });
}

// Every scalar access to UB in the module, or nothing if a pointer to UB goes where it cannot be followed.
std::optional<Accesses> find_ub_accesses(Module& module) {
  SetVector<const Value*> pointers;
  for (Function& function : module) {
    for (const Instruction& instruction : instructions(function)) {
      if (yields_ub_pointer(instruction)) pointers.insert(&instruction);
    }
  }
  Accesses accesses;
  for (size_t i = 0; i < pointers.size(); ++i) {
    for (const User* user : pointers[i]->users()) {
      const auto* store = dyn_cast<StoreInst>(user);
      if (llvm::isa<GetElementPtrInst, PHINode, SelectInst>(user)) {
        pointers.insert(user);
      } else if (llvm::isa<LoadInst, MemIntrinsic>(user) ||
                 (store != nullptr && store->getValueOperand() != pointers[i])) {
        accesses.insert(cast<Instruction>(user));
      } else {
        return std::nullopt;
      }
    }
  }
  return accesses;
}

// While instructions run in program order, these neither touch UB nor stall a pipe.
bool is_indifferent(const Instruction& instruction, const Accesses& ub_accesses) {
  if (ub_accesses.contains(&instruction)) return false;
  if (!llvm::isa<CallBase>(instruction) || llvm::isa<IntrinsicInst>(instruction)) return true;
  return any_of(std::array{"uncanny_core_state", "uncanny_core_barrier", "uncanny_core_buffer_step"},
                [&](StringRef name) { return calls(&instruction, name); });
}

// The Map call that every path from `from` comes to next, other than paths that end in a fault.
std::optional<MapCall> find_next(const MapCall& from, const Accesses& ub_accesses) {
  std::optional<MapCall> next;
  SetVector<BasicBlock*> entered;
  SmallPtrSet<BasicBlock*, 8> crossed;
  const auto follow = [&](BasicBlock& block, BasicBlock::iterator position) {
    for (Instruction& instruction : make_range(position, block.end())) {
      if (const std::optional<MapCall> map = as_map_call(instruction)) return !std::exchange(next, map).has_value();
      if (!is_indifferent(instruction, ub_accesses)) return false;
    }
    crossed.insert(&block);
    for (BasicBlock* successor : successors(&block)) {
      const auto* last_call = dyn_cast_or_null<CallBase>(successor->getTerminator()->getPrevNode());
      if (last_call == nullptr || !last_call->doesNotReturn()) entered.insert(successor);
    }
    return succ_size(&block) != 0 && entered.size() <= kMostBlocksBetween;
  };

  BasicBlock* const start = from.call->getParent();
  if (!follow(*start, std::next(from.call->getIterator()))) return std::nullopt;
  for (size_t i = 0; i < entered.size(); ++i) {
    if (entered[i] == start || !follow(*entered[i], entered[i]->begin())) return std::nullopt;
  }
  const auto has_other_way_in = [&](BasicBlock* block) {
    return any_of(predecessors(block), [&](BasicBlock* predecessor) { return !crossed.contains(predecessor); });
  };
  return none_of(entered, has_other_way_in) ? next : std::nullopt;
}

// Other counts are compared when the kernel runs.
bool may_share_count(const MapCall& first, const MapCall& second) {
  const auto constant_count = [](const MapCall& map) -> std::optional<uint32_t> {
    const auto* constant = dyn_cast<ConstantInt>(map.operation());
    return constant != nullptr ? std::optional(static_cast<uint32_t>(constant->getZExtValue())) : std::nullopt;
  };
  return constant_count(first) == constant_count(second);
}

void add_chains(Function& function, const Accesses& ub_accesses, std::vector<Chain>& chains) {
  std::vector<MapCall> maps;
  DenseMap<CallInst*, MapCall> next_of;
  SmallPtrSet<CallInst*, 16> followers;
  for (Instruction& instruction : instructions(function)) {
    const std::optional<MapCall> map = as_map_call(instruction);
    const std::optional<MapCall> next = map ? find_next(*map, ub_accesses) : std::nullopt;
    if (!next || !may_share_count(*map, *next)) continue;
    maps.push_back(*map);
    next_of[map->call] = *next;
    followers.insert(next->call);
  }
  for (const MapCall& head : maps) {
    if (followers.contains(head.call)) continue;
    chains.push_back({head});
    for (auto link = next_of.find(head.call); link != next_of.end(); link = next_of.find(link->second.call)) {
      if (chains.back().size() == kLongestChain) chains.emplace_back();
      chains.back().push_back(link->second);
    }
    if (chains.back().size() == 1) chains.pop_back();
  }
}

}  // namespace

std::vector<Chain> find_chains(Module& module) {
  std::vector<Chain> chains;
  const std::optional<Accesses> ub_accesses = find_ub_accesses(module);
  for (Function& function : module) {
    // Another file could hand a function that it sees a pointer to UB.
    if (ub_accesses && function.hasLocalLinkage() && !function.hasOptNone()) add_chains(function, *ub_accesses, chains);
  }
  return chains;
}

}  // namespace uncanny::pass
