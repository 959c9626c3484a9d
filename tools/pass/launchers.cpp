#include "launchers.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MemoryBuffer.h>

#include "wrappers.h"

namespace uncanny::pass {
namespace {

using namespace llvm;

// The header names none of the user's types, so it can be included before or without their definitions.
constexpr char kHeader[] = R"(// Generated from the kernel {0}. Do not edit.
#pragma once

#include <stdint.h>

#include "acl/acl.h"
{2}
// Tells the build system when this file changes.
#if __has_include("launchers.stamp")
#include "launchers.stamp"
#endif

#ifndef ACLRT_LAUNCH_KERNEL
#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel
#endif

#ifdef __cplusplus
extern "C"
#endif
uint32_t aclrtlaunch_{0}(uint32_t /* blockDim */, aclrtStream /* stream */{1});
)";

std::string scalar_type_name(const DIType& type) {
  const auto* basic = dyn_cast<DIBasicType>(&type);
  if (basic == nullptr || basic->getEncoding() == 0) return "const void*";
  switch (basic->getEncoding()) {
    case dwarf::DW_ATE_boolean:
    case dwarf::DW_ATE_float:
      return basic->getName().str();
    case dwarf::DW_ATE_signed:
    case dwarf::DW_ATE_signed_char:
      return formatv("int{0}_t", basic->getSizeInBits());
    default:
      return formatv("uint{0}_t", basic->getSizeInBits());
  }
}

std::string declaration_of(const Parameter& parameter) {
  if (parameter.is_struct()) {
    return formatv("const void* /* {0}: a pointer to a {1} on the host */", parameter.name, parameter.type->getName());
  }
  std::string type = scalar_type_name(*parameter.type);
  if (const auto* enumeration = dyn_cast<DICompositeType>(parameter.type)) {
    type = "uncanny::isa::AnyEnum<" + scalar_type_name(*plain_type(enumeration->getBaseType())) + ">";
  }
  return formatv("{0} /* {1} */", type, parameter.name);
}

void write_header(Function& kernel, StringRef name, const Parameters& parameters, StringRef folder) {
  std::string list;
  for (const Parameter& parameter : parameters.list) list += ",\n    " + declaration_of(parameter);
  const bool has_enum = StringRef(list).contains("AnyEnum<");
  const std::string text = formatv(kHeader, name, list, has_enum ? "#include \"ascendc/launch/any_enum.h\"\n" : "");
  const std::string path = formatv("{0}/aclrtlaunch_{1}.h", folder, name);

  // An unchanged header keeps its time, so that the host code is not rebuilt.
  if (const auto old = MemoryBuffer::getFile(path); old && (*old)->getBuffer() == text) return;
  Error error = errorCodeToError(sys::fs::create_directories(folder));
  if (!error) {
    error = writeToOutput(path, [&](raw_ostream& file) {
      file << text;
      return Error::success();
    });
  }
  if (error) report_error(kernel, "cannot write the kernel's launcher header: " + toString(std::move(error)));
}

}  // namespace

void make_launcher(Function& kernel, Constant& description, StringRef header_folder) {
  Module& module = *kernel.getParent();
  const StringRef name = kernel.getSubprogram()->getName();
  const std::string symbol = ("aclrtlaunch_" + name).str();
  Function* declared = module.getFunction(symbol);
  if (name.contains('<') || (declared != nullptr && !declared->isDeclaration())) return;

  IRBuilder<> builder(module.getContext());
  Parameters parameters = read_parameters(kernel);
  write_header(kernel, name, parameters, header_folder);
  std::vector<Type*> types = {builder.getInt32Ty(), builder.getPtrTy()};
  for (const Parameter& parameter : parameters.list) {
    const auto* storage = dyn_cast<AllocaInst>(parameter.storage);
    types.push_back(parameter.is_struct() || storage == nullptr ? builder.getPtrTy() : storage->getAllocatedType());
  }
  // Weak, because a kernel that is defined in a header gets a launcher in each file.
  Function* launcher = Function::createWithDefaultAttr(FunctionType::get(builder.getInt32Ty(), types, false),
                                                       GlobalValue::WeakAnyLinkage, 0, symbol, &module);
  if (declared != nullptr) {
    launcher->takeName(declared);
    declared->replaceAllUsesWith(launcher);
    declared->eraseFromParent();
  }

  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", launcher));
  for (auto [parameter, argument] : zip(parameters.list, drop_begin(launcher->args(), 2))) {
    parameter.storage = &argument;
    if (parameter.is_struct()) continue;
    parameter.storage = builder.CreateAlloca(argument.getType());
    builder.CreateStore(&argument, parameter.storage);
  }
  Type* pointer = builder.getPtrTy();
  const FunctionCallee launch = module.getOrInsertFunction(
      "uncanny_launch", builder.getInt32Ty(), pointer, builder.getInt32Ty(), pointer, pointer, builder.getInt64Ty());
  builder.CreateRet(
      builder.CreateCall(launch, {&description, launcher->getArg(0), launcher->getArg(1),
                                  pack_arguments(builder, parameters), builder.getInt64(parameters.bytes)}));
}

}  // namespace uncanny::pass
