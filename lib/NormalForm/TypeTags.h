// What the source says about the type of one access. Clang records that as TBAA when it optimises.
// Where it has not, Kinase adds tags of its own while the front end's types are still in sight.
#ifndef KINASE_NORMALFORM_TYPETAGS_H
#define KINASE_NORMALFORM_TYPETAGS_H

#include "llvm/IR/Function.h"

namespace kinase {

/// Tags the pointer accesses and the accesses to integer fields of an unoptimised function. The
/// tags have a root of their own, so they tell alias analysis nothing.
void tagNonFloatAccesses(llvm::Function &F);

/// Notes, on each copy, fill or access to an integer, a floating type by which the function steps
/// one of its pointers.
/// That is the weakest evidence, for where there is no other.
void noteElementTypes(llvm::Function &F);
llvm::Type *notedElementType(const llvm::Instruction &Write);

/// The scalar type that a TBAA tag names: a floating type, a pointer, `i8` for any integer, or null
/// if the tag does not tell.
llvm::Type *typeOfTag(const llvm::MDNode *Tag, const llvm::Module &M);

/// Whether an access is tagged as moving no float, or as moving nothing else.
bool isTaggedNonFloat(const llvm::Instruction &Access);
bool isTaggedFloat(const llvm::Instruction &Access);

/// Whether the tag says that the access is to a member of a struct.
bool isTaggedMember(const llvm::Instruction &Access);

bool isVTableLoad(const llvm::Instruction &Access);

/// Whether the type is a C struct or C++ class, whose members have the types that they seem to.
bool isRecord(const llvm::Type *Ty);
bool isUnion(const llvm::Type *Ty);
/// Whether it is a floating type, or has an element or a member that is.
bool holdsFloats(const llvm::Type *Ty);
/// The element type of an array of any rank, or else the type itself.
llvm::Type *withoutArrays(llvm::Type *Ty);

/// CUDA's headers declare halves as integers. These two take that back, in a type and in the tags
/// of a function's accesses.
llvm::Type *withHalvesAsFloats(llvm::Type *Ty);
void untagHalves(llvm::Function &F);

} // namespace kinase

#endif
