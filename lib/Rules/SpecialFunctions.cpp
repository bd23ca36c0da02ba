// Recognises special functions by their symbols. In C++ any instance of a template will do whose
// leading parameters are built-in numbers, so a policy makes no difference.

#include "Rules/SpecialFunctions.h"

#include "Support/Marks.h"
#include "Support/Spelling.h"

using namespace llvm;

namespace kinase {

StringRef nameInNamespace(StringRef Symbol, StringRef Prefix) {
  size_t Length = 0;
  return Symbol.consume_front(Prefix) && !Symbol.consumeInteger(10, Length)
             ? Symbol.take_front(Length)
             : "";
}

static bool spellsFloat(StringRef Type) {
  return is_contained({"float", "double", "long double"}, Type);
}

/// `ResultTy` is the type of a float that is passed by reference, as no row mixes those.
static std::optional<SpecialFunction::Parameter> readNumber(StringRef Spelling, Type *Ty,
                                                            Type *ResultTy) {
  // A distribution of one parameter is laid out as that parameter.
  if (Spelling.starts_with("boost::math::students_t_distribution<") ||
      (Spelling.consume_back(" const&") && spellsFloat(Spelling)))
    return Ty->isPointerTy() ? std::optional(SpecialFunction::Parameter{ResultTy}) : std::nullopt;
  bool IsUnsigned = Spelling.consume_front("unsigned ");
  if (spellsFloat(Spelling)
          ? Ty->isFloatingPointTy()
          : Ty->isIntegerTy() && is_contained({"short", "int", "long", "long long"}, Spelling))
    return SpecialFunction::Parameter{nullptr, IsUnsigned};
  return std::nullopt;
}

static std::optional<SpecialFunction> matchOverload(const Function &F, StringRef Name,
                                                    ArrayRef<SpecialRule> Rules) {
  if (Name.empty() || none_of(Rules, [&](const SpecialRule &Row) { return Row.Name == Name; }))
    return std::nullopt;
  SpecialFunction Found;
  SmallVector<std::string> Spellings = spellParameters(F).value_or(SmallVector<std::string>());
  for (auto [Spelling, Formal] : zip(Spellings, F.args())) {
    if (auto Number = readNumber(Spelling, Formal.getType(), F.getReturnType())) {
      Found.Parameters.push_back(*Number);
      continue;
    }
    if (StringRef Pointee = Spelling; Pointee.consume_back("*") && spellsFloat(Pointee))
      Found.Result = SpecialFunction::WithComplement;
    else if (Spelling != "int*" && !StringRef(Spelling).starts_with("boost::math::policies::"))
      return std::nullopt;
    break;
  }
  Found.Rule = find_if(Rules, [&](const SpecialRule &Row) {
    return Row.Name == Name && Row.Arity == Found.Parameters.size();
  });
  return Found.Rule == Rules.end() ? std::nullopt : std::optional(Found);
}

static std::optional<SpecialFunction> matchGsl(const Function &F, StringRef Name) {
  SpecialFunction Found;
  if (Name.consume_back("_e"))
    Found.Result = SpecialFunction::WithError;
  ArrayRef<SpecialRule> Rules = gslSpecialRules();
  Found.Rule = find_if(Rules, [&](const SpecialRule &Row) { return Row.Name == Name; });
  ArrayRef<Type *> Types = F.getFunctionType()->params();
  if (Found.Rule == Rules.end() || Types.size() < Found.Rule->Arity)
    return std::nullopt;
  Found.Parameters.resize(Found.Rule->Arity);
  auto IsNumber = [](const Type *Ty) { return Ty->isDoubleTy() || Ty->isIntegerTy(); };
  bool Fits = Found.Result == SpecialFunction::WithError ? Types.back()->isPointerTy()
                                                         : F.getReturnType()->isDoubleTy();
  return Fits && all_of(Types.take_front(Found.Rule->Arity), IsNumber) ? std::optional(Found)
                                                                       : std::nullopt;
}

std::optional<SpecialFunction> findSpecialFunction(const Function &F) {
  static constexpr std::pair<StringLiteral, ArrayRef<SpecialRule> (*)()> Namespaces[] = {
      {"_ZSt", standardSpecialRules},
      {"_ZNSt3tr1", standardSpecialRules},
      {"_ZNSt3__1", standardSpecialRules},
      {"_ZN5boost4math", boostSpecialRules},
  };
  if (marks::UserRule.isOn(F))
    return std::nullopt;
  if (StringRef Name = F.getName(); Name.consume_front("gsl_sf_"))
    return matchGsl(F, Name);
  if (F.getReturnType()->isFloatingPointTy())
    for (auto [Prefix, Rules] : Namespaces)
      if (auto Found = matchOverload(F, nameInNamespace(F.getName(), Prefix), Rules()))
        return Found;
  return std::nullopt;
}

} // namespace kinase
