#include "Core/AliasScopes.h"

#include "llvm/IR/Instruction.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace kinase {

AliasScopes::AliasScopes(const FunctionFacts &Facts) {
  unsigned Regions = 1;
  for (const auto &Entry : Facts.Values)
    Regions = std::max(Regions, Entry.second.Region + 1U);
  Parts = createDisjoint(Facts.F->getContext(), 1 + 2 * Regions);
}

std::vector<AAMDNodes> AliasScopes::createDisjoint(LLVMContext &Context, size_t Count) {
  constexpr size_t MostParts = 32;
  std::vector<AAMDNodes> Result(Count);
  if (Count < 2 || Count > MostParts)
    return Result;
  MDBuilder Builder(Context);
  MDNode *Domain = Builder.createAnonymousAliasScopeDomain("kinase");
  SmallVector<Metadata *> Scopes;
  for (size_t Index = 0; Index < Count; Index++)
    Scopes.push_back(Builder.createAnonymousAliasScope(Domain));
  for (auto [Index, Part] : enumerate(Result)) {
    SmallVector<Metadata *> Others = Scopes;
    Others.erase(Others.begin() + Index);
    Part.Scope = MDNode::get(Context, Scopes[Index]);
    Part.NoAlias = MDNode::get(Context, Others);
  }
  return Result;
}

void AliasScopes::add(Instruction &Access, const AAMDNodes &Scopes) {
  for (auto [Kind, List] : {std::pair(LLVMContext::MD_alias_scope, Scopes.Scope),
                            std::pair(LLVMContext::MD_noalias, Scopes.NoAlias)})
    Access.setMetadata(Kind, MDNode::concatenate(Access.getMetadata(Kind), List));
}

} // namespace kinase
