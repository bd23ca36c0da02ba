// A mangled symbol spells the types of the parameters, but not how each is passed: a class takes
// one parameter of the IR, or two, or none if it is empty. So all ways to match the two lists are
// tried, and what they agree on is known.
#include "Requests/Prototypes.h"

#include "Support/Diagnostics.h"
#include "Support/Spelling.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

#include <map>

using namespace llvm;

namespace kinase {

using Spellings = SmallVector<std::string>;

static SourceType signOf(StringRef Type) {
  if (is_contained({"signed char", "short", "int", "long", "long long"}, Type))
    return SourceType::Signed;
  bool IsUnsigned = is_contained({"unsigned char", "unsigned short", "unsigned int",
                                  "unsigned long", "unsigned long long", "char32_t"},
                                 Type);
  return IsUnsigned ? SourceType::Unsigned : SourceType::Unknown;
}

static bool isScalarType(StringRef Type) {
  return signOf(Type) != SourceType::Unknown || Type.ends_with("*") || Type.ends_with("&") ||
         StringRef(withoutTemplateArguments(Type)).contains(" (*") ||
         StringRef(withoutTemplateArguments(Type)).contains(" (&") ||
         is_contained({"bool", "char", "wchar_t", "float", "double", "long double", "_Float16",
                       "__float128", "std::nullptr_t"},
                      Type);
}

/// Whether an empty class could have this layout.
static bool isBlank(const Type *Ty) {
  return Ty->isAggregateType() && all_of(Ty->subtypes(), [](const Type *Part) {
           return Part->isIntegerTy(8) || isBlank(Part);
         });
}

/// Whether the module has structs of this name, and none of them could be empty.
static bool isKnownToHaveMembers(StringRef Type, ArrayRef<StructType *> Structs) {
  auto Unqualified = [](StringRef Name) { return Name.substr(Name.rfind(':') + 1).str(); };
  std::string Name = Unqualified(withoutTemplateArguments(Type));
  auto Namesakes = make_filter_range(Structs, [&](const StructType *Struct) {
    return Unqualified(Struct->getName().split('.').second.split('.').first) == Name;
  });
  return !Namesakes.empty() && none_of(Namesakes, isBlank);
}

namespace {
/// A *state* is a number of the source's parameters, and the number in the IR that they take.
class Matcher {
public:
  Matcher(const Function &F, const Spellings &Types, ArrayRef<StructType *> Structs);
  SmallVector<SourceParameter> match() const;

private:
  bool mayTake(size_t Next, size_t First, size_t Count) const;
  /// The numbers of parameters that the next one may take, on a way to the end of both lists.
  SmallVector<size_t, 3> stepsFrom(size_t Next, size_t First) const;
  SourceType typeOf(size_t Next, size_t First) const;

  const Function &F;
  const Spellings &Types;
  SmallVector<bool> MayBeEmpty;
  SmallVector<SmallVector<bool>> LeadsToEnd;
};
} // namespace

Matcher::Matcher(const Function &F, const Spellings &Types, ArrayRef<StructType *> Structs)
    : F(F), Types(Types), LeadsToEnd(Types.size() + 1, SmallVector<bool>(F.arg_size() + 1)) {
  for (StringRef Type : Types)
    MayBeEmpty.push_back(!isScalarType(Type) && !isKnownToHaveMembers(Type, Structs));
  LeadsToEnd.back().back() = true;
  for (size_t Next : reverse(seq(Types.size())))
    for (size_t First : seq(F.arg_size() + 1))
      LeadsToEnd[Next][First] = !stepsFrom(Next, First).empty();
}

bool Matcher::mayTake(size_t Next, size_t First, size_t Count) const {
  auto IsPiece = [&](size_t Index) { return !F.getArg(Index)->hasAttribute(Attribute::NoUndef); };
  if (Count == 0)
    return MayBeEmpty[Next];
  if (isScalarType(Types[Next]))
    return Count == 1 && !F.getArg(First)->hasByValAttr() &&
           (!IsPiece(First) || Types[Next] == "std::nullptr_t");
  return Count == 2 ? IsPiece(First) && IsPiece(First + 1)
                    : IsPiece(First) || !F.getArg(First)->getType()->isFloatingPointTy();
}

SmallVector<size_t, 3> Matcher::stepsFrom(size_t Next, size_t First) const {
  SmallVector<size_t, 3> Steps;
  for (size_t Count = 0; Count <= 2 && First + Count <= F.arg_size(); Count++)
    if (LeadsToEnd[Next + 1][First + Count] && mayTake(Next, First, Count))
      Steps.push_back(Count);
  return Steps;
}

SourceType Matcher::typeOf(size_t Next, size_t First) const {
  const Argument &A = *F.getArg(First);
  bool IsCopy = !isScalarType(Types[Next]) && A.getType()->isPointerTy() && !A.hasByValAttr() &&
                A.hasAttribute(Attribute::NoUndef);
  return IsCopy ? SourceType::CopiedClass : signOf(Types[Next]);
}

SmallVector<SourceParameter> Matcher::match() const {
  size_t Start = F.hasStructRetAttr();
  if (!LeadsToEnd.front()[Start])
    return {};
  SmallVector<SourceParameter> Result(F.arg_size() + 1, {SourceType::Unknown, 0, true});
  SmallVector<bool> HasType(F.arg_size());
  // The states that are reached, and whether that can be by a parameter that is passed.
  std::map<size_t, bool> Reached = {{Start, true}};
  for (size_t Next : seq(Types.size()))
    for (auto [First, AfterValue] : std::exchange(Reached, {}))
      for (size_t Count : stepsFrom(Next, First)) {
        Reached[First + Count] |= Count > 0;
        SourceParameter &P = Result[First];
        P.MostEmptyBefore += Count == 0;
        if (Count == 0)
          continue;
        P.SurelyFollowsEmpty &= !AfterValue;
        bool Agrees = !std::exchange(HasType[First], true) || P.Type == typeOf(Next, First);
        P.Type = Agrees ? typeOf(Next, First) : SourceType::Unknown;
        Result[First + 1].SurelyFollowsEmpty &= Count == 1;
      }
  Result.back().SurelyFollowsEmpty &= !Reached[F.arg_size()];
  for (SourceParameter &P : Result)
    P.SurelyFollowsEmpty &= P.MostEmptyBefore > 0;
  return Result;
}

/// Clang makes locals for the structs that a function takes before those for its scalars.
static unsigned countBlankParameters(const Function &F) {
  auto StoresScalar = [](const User *U) {
    const auto *Given = isa<StoreInst>(U) ? dyn_cast<Argument>(U->getOperand(0)) : nullptr;
    return Given && Given->hasAttribute(Attribute::NoUndef);
  };
  unsigned Count = 0;
  for (const Instruction &I : F.getEntryBlock()) {
    if (!isa<AllocaInst>(I) || any_of(I.users(), StoresScalar))
      break;
    Type *Ty = cast<AllocaInst>(I).getAllocatedType();
    Count += Ty->isStructTy() && isBlank(Ty) && F.getDataLayout().getTypeAllocSize(Ty) <= 1;
  }
  return Count;
}

SmallVector<SourceParameter> recoverPrototype(const Function &F) {
  std::optional<Spellings> Types = spellParameters(F);
  if (!Types) {
    unsigned Blank = F.isDeclaration() ? 0 : countBlankParameters(F);
    return SmallVector<SourceParameter>(Blank ? F.arg_size() + 1 : 0, {SourceType::Unknown, Blank});
  }
  SmallVector<SourceParameter> Result = Matcher(F, *Types, {}).match();
  // Finding the structs takes a walk over the whole module.
  if (any_of(Result, [](SourceParameter P) { return P.MostEmptyBefore && !P.SurelyFollowsEmpty; }))
    return Matcher(F, *Types, F.getParent()->getIdentifiedStructTypes()).match();
  return Result;
}

} // namespace kinase
