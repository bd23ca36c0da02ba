#include "NormalForm/TypeTags.h"

#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral NonFloat = "non-float";

bool isUnion(const Type *Ty) {
  const auto *Struct = dyn_cast_or_null<StructType>(Ty);
  return Struct && Struct->hasName() && Struct->getName().starts_with("union.");
}

bool isRecord(const Type *Ty) {
  const auto *Struct = dyn_cast<StructType>(Ty);
  return Struct && Struct->hasName() && !isUnion(Ty);
}

bool holdsFloats(const Type *Ty) {
  return Ty->isFloatingPointTy() || any_of(Ty->subtypes(), holdsFloats);
}

Type *withoutArrays(Type *Ty) {
  return Ty->isArrayTy() ? withoutArrays(Ty->getArrayElementType()) : Ty;
}

/// Whether the pointer is to a field, or an element of an array field, of the given type.
static bool pointsToField(const Value *Pointer, const Type *Ty) {
  for (const auto *GEP = dyn_cast<GEPOperator>(Pointer); GEP;
       GEP = dyn_cast<GEPOperator>(GEP->getPointerOperand())) {
    if (withoutArrays(GEP->getResultElementType()) != Ty)
      return false;
    if (GEP->getSourceElementType()->isStructTy())
      return isRecord(GEP->getSourceElementType());
  }
  return false;
}

/// A union that is passed in a register moves as its first member, whatever it holds.
static bool mayPointToUnion(const Value *Pointer) {
  if (const auto *GEP = dyn_cast<GEPOperator>(Pointer))
    return isUnion(GEP->getSourceElementType()) || isUnion(GEP->getResultElementType()) ||
           (GEP->getSourceElementType()->isStructTy() && !isRecord(GEP->getSourceElementType()));
  const auto *Local = dyn_cast<AllocaInst>(Pointer);
  return Local && isUnion(Local->getAllocatedType());
}

void tagNonFloatAccesses(Function &F) {
  MDBuilder Builder(F.getContext());
  MDNode *Scalar = Builder.createTBAAScalarTypeNode(NonFloat, Builder.createTBAARoot("Kinase"));
  MDNode *Tag = Builder.createTBAAStructTagNode(Scalar, Scalar, 0);
  // Storing a float changes no pointer in a field, such as that to a vector's elements. These two
  // tags are apart from each other, and from nothing else.
  auto TagBelow = [&](StringRef Name) {
    MDNode *Own = Builder.createTBAAScalarTypeNode(Name, Scalar);
    return Builder.createTBAAStructTagNode(Own, Own, 0);
  };
  for (Instruction &I : instructions(F)) {
    const Value *Pointer = getLoadStorePointerOperand(&I);
    if (!Pointer || I.hasMetadata(LLVMContext::MD_tbaa))
      continue;
    Type *Ty = getLoadStoreType(&I);
    if (isa<StoreInst>(I) && Ty->isFloatingPointTy())
      I.setMetadata(LLVMContext::MD_tbaa, TagBelow("stored float"));
    else if (isa<LoadInst>(I) && Ty->isPointerTy() && pointsToField(Pointer, Ty))
      I.setMetadata(LLVMContext::MD_tbaa, TagBelow(NonFloat));
    else if (Ty->isPointerTy() ? !mayPointToUnion(Pointer)
                               : Ty->isIntegerTy() && pointsToField(Pointer, Ty))
      I.setMetadata(LLVMContext::MD_tbaa, Tag);
  }
}

/// Null unless it is one of the structs in which CUDA keeps halves as integers.
static Type *halvesIn(const Type *Ty) {
  StringRef Name = isRecord(Ty) ? Ty->getStructName() : "";
  Name.consume_back("_raw");
  bool IsPair = Name.consume_back("2");
  Type *Half = Name == "struct.__half"          ? Type::getHalfTy(Ty->getContext())
               : Name == "struct.__nv_bfloat16" ? Type::getBFloatTy(Ty->getContext())
                                                : nullptr;
  return Half ? ArrayType::get(Half, IsPair ? 2 : 1) : nullptr;
}

Type *withHalvesAsFloats(Type *Ty) {
  if (Type *Halves = halvesIn(Ty))
    return Halves;
  SmallVector<Type *> Members(map_range(Ty->subtypes(), withHalvesAsFloats));
  if (!Ty->isAggregateType() || isUnion(Ty) || ArrayRef(Members) == Ty->subtypes())
    return Ty;
  return Ty->isArrayTy()
             ? static_cast<Type *>(ArrayType::get(Members[0], Ty->getArrayNumElements()))
             : StructType::get(Ty->getContext(), Members, cast<StructType>(Ty)->isPacked());
}

void untagHalves(Function &F) {
  if (none_of(ArrayRef<StringRef>{"struct.__half", "struct.__nv_bfloat16"},
              [&](StringRef Name) { return StructType::getTypeByName(F.getContext(), Name); }))
    return;
  for (Instruction &I : instructions(F)) {
    I.setMetadata(LLVMContext::MD_tbaa_struct, nullptr);
    if (isa<LoadInst, StoreInst>(I) && getLoadStoreType(&I)->isIntegerTy(16))
      I.setMetadata(LLVMContext::MD_tbaa, nullptr);
  }
}

static void noteElement(Instruction &I, Type *Element) {
  marks::Element.set(I, ValueAsMetadata::get(PoisonValue::get(Element)));
}

static void noteStep(Instruction &I, const Value *V) {
  const auto *Step = dyn_cast<GEPOperator>(V);
  if (Step && Step->getSourceElementType()->isFloatingPointTy())
    noteElement(I, Step->getSourceElementType());
}

/// libc++ copies arrays in a template that takes no step, so only its name shows the type.
static Type *elementInName(const Function &F) {
  if (!F.getName().contains("__constexpr_memmove"))
    return nullptr;
  std::string Name = demangle(sourceSymbol(F));
  return StringRef(Name).starts_with("double*")  ? Type::getDoubleTy(F.getContext())
         : StringRef(Name).starts_with("float*") ? Type::getFloatTy(F.getContext())
                                                 : nullptr;
}

void noteElementTypes(Function &F) {
  Type *Named = elementInName(F);
  for (Instruction &I : instructions(F)) {
    if (Named && isa<MemTransferInst>(I))
      noteElement(I, Named);
    if (const Value *Pointer = getLoadStorePointerOperand(&I);
        Pointer && getLoadStoreType(&I)->isIntOrIntVectorTy()) {
      const auto *Piece = dyn_cast<GEPOperator>(Pointer);
      noteStep(I, Piece && Piece->getSourceElementType()->isIntegerTy() ? Piece->getPointerOperand()
                                                                        : Pointer);
    }
    for (Value *Pointer : isa<MemIntrinsic>(I) ? I.operands() : User::op_range(nullptr, nullptr)) {
      noteStep(I, Pointer);
      if (Pointer->getType()->isPointerTy() && !isa<Constant>(Pointer))
        for (const User *U : Pointer->users())
          noteStep(I, U);
    }
  }
}

Type *notedElementType(const Instruction &Write) {
  const MDNode *Noted = marks::Element.get(Write);
  return Noted ? cast<ValueAsMetadata>(Noted->getOperand(0))->getType() : nullptr;
}

static StringRef nameOfTag(const MDNode *Tag) {
  const auto *Scalar =
      Tag && Tag->getNumOperands() > 1 ? dyn_cast<MDNode>(Tag->getOperand(1)) : nullptr;
  const auto *Name =
      Scalar && Scalar->getNumOperands() > 0 ? dyn_cast<MDString>(Scalar->getOperand(0)) : nullptr;
  return Name ? Name->getString() : "";
}

Type *typeOfTag(const MDNode *Tag, const Module &M) {
  LLVMContext &Context = M.getContext();
  StringRef Name = nameOfTag(Tag);
  if (Name.ends_with(" pointer") || (Name.size() > 3 && Name[0] == 'p' && Name[2] == ' '))
    return PointerType::getUnqual(Context);
  if (is_contained({"bool", "_Bool", "short", "int", "long", "long long"}, Name) ||
      Name == NonFloat)
    return Type::getInt8Ty(Context);
  bool HasX87 = tripleOf(M).isX86();
  return StringSwitch<Type *>(Name)
      .Case("float", Type::getFloatTy(Context))
      .Case("double", Type::getDoubleTy(Context))
      .Case("long double", HasX87 ? Type::getX86_FP80Ty(Context) : nullptr)
      .Default(nullptr);
}

bool isTaggedNonFloat(const Instruction &Access) {
  Type *Ty = typeOfTag(Access.getMetadata(LLVMContext::MD_tbaa), *Access.getModule());
  return Ty && !Ty->isFloatingPointTy();
}

bool isTaggedFloat(const Instruction &Access) {
  Type *Ty = typeOfTag(Access.getMetadata(LLVMContext::MD_tbaa), *Access.getModule());
  return Ty && Ty->isFloatingPointTy();
}

bool isTaggedMember(const Instruction &Access) {
  const MDNode *Tag = Access.getMetadata(LLVMContext::MD_tbaa);
  return Tag && Tag->getNumOperands() > 1 &&
         (Tag->getOperand(0) != Tag->getOperand(1) ||
          (nameOfTag(Tag) == NonFloat && getLoadStoreType(&Access)->isIntegerTy()));
}

bool isVTableLoad(const Instruction &Access) {
  return nameOfTag(Access.getMetadata(LLVMContext::MD_tbaa)) == "vtable pointer";
}

} // namespace kinase
