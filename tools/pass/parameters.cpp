#include "parameters.h"

#include <llvm/IR/Instructions.h>

#include "kernels.h"

namespace uncanny::pass {
namespace {

using namespace llvm;

constexpr uint32_t kPointerBytes = 8;

uint32_t size_of(const DIType& type) {
  // Only std::nullptr_t has no stated size.
  return type.getSizeInBits() != 0 ? type.getSizeInBits() / 8 : kPointerBytes;
}

uint32_t alignment_of(const DIType& type) {
  if (type.getAlignInBytes() != 0) return type.getAlignInBytes();
  const auto* composite = dyn_cast<DICompositeType>(&type);
  if (composite == nullptr) return llvm::bit_floor(size_of(type));
  if (composite->getBaseType() != nullptr) return alignment_of(*plain_type(composite->getBaseType()));
  uint32_t alignment = 1;
  for (const DINode* element : composite->getElements()) {
    const auto* member = dyn_cast<DIDerivedType>(element);
    if (member == nullptr || member->isStaticMember()) continue;
    alignment = std::max(alignment, alignment_of(*plain_type(member->getBaseType())));
  }
  while (size_of(type) % alignment != 0) alignment /= 2;  // a packed struct
  return alignment;
}

// On Arm a large struct arrives as a pointer to the caller's copy, and the record names a slot that holds the pointer.
Value* storage_of(const DbgVariableRecord& record) {
  if (record.getExpression()->getNumElements() == 0) return record.getAddress();
  for (User* user : record.getAddress()->users()) {
    if (auto* store = dyn_cast<StoreInst>(user)) return store->getValueOperand();
  }
  return record.getAddress();
}

}  // namespace

bool Parameter::is_pointer() const { return type->getTag() == dwarf::DW_TAG_pointer_type; }

bool Parameter::is_struct() const {
  return llvm::isa<DICompositeType>(type) && type->getTag() != dwarf::DW_TAG_enumeration_type;
}

const DIType* plain_type(const DIType* type) {
  while (is_contained({dwarf::DW_TAG_typedef, dwarf::DW_TAG_const_type, dwarf::DW_TAG_volatile_type,
                       dwarf::DW_TAG_restrict_type, dwarf::DW_TAG_template_alias},
                      type->getTag())) {
    type = cast<DIDerivedType>(type)->getBaseType();
  }
  return type;
}

Parameters read_parameters(Function& kernel) {
  BasicBlock& first_block = kernel.getEntryBlock();
  Parameters parameters;
  parameters.body = &*first_block.getFirstNonPHIOrDbgOrAlloca();
  for (Instruction& instruction : first_block) {
    for (const DbgVariableRecord& record : filterDbgVars(instruction.getDbgRecordRange())) {
      if (!record.getVariable()->isParameter()) continue;
      const DIType* type = plain_type(record.getVariable()->getType());
      const auto offset = static_cast<uint32_t>(alignTo(parameters.bytes, alignment_of(*type)));
      parameters.list.push_back({record.getVariable()->getName(), type, storage_of(record), offset, size_of(*type)});
      parameters.bytes = offset + size_of(*type);
      parameters.body = &instruction;
    }
  }
  return parameters;
}

bool check_signature(Function& kernel) {
  const auto refuse = [&](const Twine& reason) {
    report_error(kernel, reason);
    return false;
  };
  if (kernel.getSubprogram() == nullptr) return refuse("a kernel cannot be declared nodebug");
  if (!kernel.getReturnType()->isVoidTy() || kernel.hasStructRetAttr()) return refuse("a kernel must return void");
  if (kernel.isVarArg()) return refuse("a kernel cannot take a variable number of arguments");
  for (const Parameter& parameter : read_parameters(kernel).list) {
    const dwarf::Tag tag = parameter.type->getTag();
    if (tag == dwarf::DW_TAG_reference_type || tag == dwarf::DW_TAG_rvalue_reference_type) {
      return refuse("the kernel's parameter '" + parameter.name + "' is a reference to host memory; pass it by value");
    }
  }
  return true;
}

}  // namespace uncanny::pass
