#include "wrappers.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace uncanny::pass {
namespace {

using namespace llvm;

constexpr uint64_t kSystemWorkspaceBytes = 16 << 20;

static_assert(sizeof(isa::KernelCode) == 16 && sizeof(isa::GpuCode) == 32 && sizeof(isa::Kernel) == 48 &&
                  sizeof(isa::KernelSignature) == 24,
              "the functions below build these structs field by field");

GlobalVariable* constant_global(Module& module, Constant* value, const Twine& name) {
  auto* global = new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value, name);
  global->setAlignment(Align(8));
  return global;
}

void use_workspace(IRBuilder<>& builder, Value* storage) {
  Module& module = *builder.GetInsertBlock()->getModule();
  Value* workspace = builder.CreateLoad(builder.getPtrTy(), storage);
  builder.CreateCall(module.getOrInsertFunction("uncanny_core_set_workspace", builder.getVoidTy(), builder.getPtrTy()),
                     workspace);
  Value* users_part = builder.CreatePtrAdd(workspace, builder.getInt64(kSystemWorkspaceBytes));
  builder.CreateStore(builder.CreateSelect(builder.CreateIsNull(workspace), workspace, users_part), storage);
}

}  // namespace

Function* make_entry(Function& kernel, std::optional<size_t> workspace_parameter) {
  IRBuilder<> builder(kernel.getContext());
  Function* entry = Function::Create(FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
                                     GlobalValue::InternalLinkage, kernel.getName() + ".entry", kernel.getParent());

  // The clone stores poison to each parameter, which is then overwritten. Those passed in memory need new storage.
  ValueToValueMapTy clones;
  for (Argument& argument : kernel.args()) clones[&argument] = PoisonValue::get(argument.getType());
  std::vector<AllocaInst*> new_storage;
  for (const Parameter& parameter : read_parameters(kernel).list) {
    if (!llvm::isa<Argument>(parameter.storage)) continue;
    const Align alignment = std::max(Align(16), cast<Argument>(parameter.storage)->getParamAlign().valueOrOne());
    new_storage.push_back(new AllocaInst(ArrayType::get(builder.getInt8Ty(), parameter.bytes), 0, nullptr, alignment));
    clones[parameter.storage] = new_storage.back();
  }
  SmallVector<ReturnInst*> returns;
  CloneFunctionInto(entry, &kernel, clones, CloneFunctionChangeType::LocalChangesOnly, returns);
  entry->setLinkage(GlobalValue::InternalLinkage);
  for (AllocaInst* storage : new_storage) storage->insertBefore(entry->getEntryBlock().begin());

  const Parameters parameters = read_parameters(*entry);
  builder.SetInsertPoint(parameters.body);
  builder.SetCurrentDebugLocation({});  // part of the prologue, so that a debugger stops after it
  for (const Parameter& parameter : parameters.list) {
    Value* packed = builder.CreatePtrAdd(entry->getArg(0), builder.getInt64(parameter.offset));
    builder.CreateMemCpy(parameter.storage, Align(1), packed, Align(1), parameter.bytes);
  }
  if (workspace_parameter) use_workspace(builder, parameters.list[*workspace_parameter].storage);
  return entry;
}

Value* pack_arguments(IRBuilder<>& builder, const Parameters& parameters) {
  AllocaInst* buffer = builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), parameters.bytes));
  buffer->setAlignment(Align(16));
  builder.CreateMemSet(buffer, builder.getInt8(0), parameters.bytes, Align(16));
  for (const Parameter& parameter : parameters.list) {
    Value* packed = builder.CreatePtrAdd(buffer, builder.getInt64(parameter.offset));
    builder.CreateMemCpy(packed, Align(1), parameter.storage, Align(1), parameter.bytes);
  }
  return buffer;
}

Function* make_stub(Function& kernel, Constant& description) {
  ValueToValueMapTy clones;
  Function* stub = CloneFunction(&kernel, clones);
  const Parameters parameters = read_parameters(*stub);
  BasicBlock& prologue = stub->getEntryBlock();
  prologue.splitBasicBlock(parameters.body);
  prologue.getTerminator()->eraseFromParent();

  IRBuilder<> builder(&prologue);
  const FunctionCallee launch = kernel.getParent()->getOrInsertFunction(
      "uncanny_launch_configured", builder.getVoidTy(), builder.getPtrTy(), builder.getPtrTy(), builder.getInt64Ty());
  builder.CreateCall(launch, {&description, pack_arguments(builder, parameters), builder.getInt64(parameters.bytes)});
  builder.CreateRetVoid();
  EliminateUnreachableBlocks(*stub);
  stripDebugInfo(*stub);  // so that a breakpoint on one of the kernel's lines stops on a core only
  return stub;
}

Constant* describe_code(Function& entry, KernelMetaType declared_type, bool uses_own_unit) {
  IRBuilder<> builder(entry.getContext());
  Constant* fields = ConstantStruct::getAnon({&entry, builder.getInt8(declared_type), builder.getInt8(uses_own_unit)});
  return constant_global(*entry.getParent(), fields, "uncanny.code");
}

Constant* describe_kernel(Module& module, StringRef name, isa::Family family, bool auto_sync, Constant* vector,
                          Constant* cube, Constant* gpu) {
  IRBuilder<> builder(module.getContext());
  Constant* none = ConstantPointerNull::get(builder.getPtrTy());
  Constant* fields = ConstantStruct::getAnon(
      {builder.getInt32(isa::kKernelVersion), builder.getInt8(auto_sync), builder.getInt8(0),
       builder.CreateGlobalString(name, "", 0, &module), vector != nullptr ? vector : none,
       cube != nullptr ? cube : none, builder.getInt8(static_cast<uint8_t>(family)), gpu != nullptr ? gpu : none});
  return constant_global(module, fields, "uncanny.description");
}

Constant* describe_gpu_code(Module& module, StringRef name, const gpu::Code& code) {
  IRBuilder<> builder(module.getContext());
  const auto text = [&](StringRef string) -> Constant* {
    if (string.empty()) return ConstantPointerNull::get(builder.getPtrTy());
    return builder.CreateGlobalString(string, "", 0, &module);
  };
  const uint64_t hash = xxh3_64bits((name + code.ptx + code.refusal + code.sites).str());
  return ConstantStruct::getAnon({text(code.ptx), text(code.refusal), text(code.sites), builder.getInt64(hash)});
}

void export_signature(Module& module, StringRef name, Constant& description, const Parameters& parameters) {
  const std::string symbol = (isa::kKernelSymbolPrefix + name).str();
  if (module.getNamedGlobal(symbol) != nullptr) return;
  IRBuilder<> builder(module.getContext());
  std::vector<uint32_t> offsets;
  for (const Parameter& parameter : parameters.list) offsets.push_back(parameter.offset);
  Constant* fields = ConstantStruct::getAnon(
      {&description, builder.getInt32(parameters.bytes), builder.getInt32(offsets.size()),
       constant_global(module, ConstantDataArray::get(module.getContext(), offsets), "uncanny.offsets")});
  GlobalVariable* signature = constant_global(module, fields, symbol);
  signature->setLinkage(GlobalValue::WeakAnyLinkage);
  signature->setDSOLocal(false);
}

}  // namespace uncanny::pass
