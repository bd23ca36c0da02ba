#include "Lowering/Eigen/Spelling.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase::eigen {

/// Splits at each separator that stands in no brackets.
static SmallVector<StringRef> splitOutermost(StringRef Text, StringRef Separator) {
  SmallVector<StringRef> Parts;
  size_t Start = 0;
  int Depth = 0;
  for (size_t At = 0; At < Text.size(); At++) {
    Depth += (Text[At] == '<' || Text[At] == '(') - (Text[At] == '>' || Text[At] == ')');
    if (Depth == 0 && At >= Start && Text.drop_front(At).starts_with(Separator)) {
      Parts.push_back(Text.slice(Start, At));
      Start = At + Separator.size();
    }
  }
  Parts.push_back(Text.drop_front(Start));
  return Parts;
}

Spelling::Spelling(StringRef Given) {
  Given = Given.trim().rtrim('&');
  Given.consume_back(" const");
  Text = Given.str();
}

Spelling::Spelling(const Function &F) {
  ItaniumPartialDemangler Demangler;
  std::string Symbol = F.getName().str();
  if (Demangler.partialDemangle(Symbol.c_str()))
    return;
  char *Name = Demangler.getFunctionName(nullptr, nullptr);
  Text = Name ? Name : "";
  std::free(Name);
}

Spelling Spelling::scope() const {
  size_t Last = splitOutermost(Text, "::").back().size() + 2;
  return Last > Text.size() ? Spelling() : Spelling(StringRef(Text).drop_back(Last));
}

StringRef Spelling::name() const { return splitOutermost(Text, "::").back().split('<').first; }

Spelling Spelling::operator[](unsigned Index) const {
  StringRef List = splitOutermost(Text, "::").back().split('<').second;
  List.consume_back(">");
  SmallVector<StringRef> Arguments = splitOutermost(List, ",");
  return Index < Arguments.size() ? Spelling(Arguments[Index]) : Spelling();
}

int64_t Spelling::number() const {
  int64_t Value = 0;
  return StringRef(Text).rtrim("ul").getAsInteger(10, Value) ? Text == "true" : Value;
}

bool isOfEigen(const Function &F) {
  return F.getName().starts_with("_ZN5Eigen") || F.getName().starts_with("_ZNK5Eigen");
}

SmallVector<Function *> functionsNamed(Module &M, StringRef Name) {
  std::string Mangled = (Twine(Name.size()) + Name).str();
  SmallVector<Function *> Found;
  // What Kinase makes from a function has a suffix after a dot.
  for (Function &F : M)
    if (isOfEigen(F) && F.getName().contains(Mangled) && !F.getName().contains('.') &&
        Spelling(F).name() == Name)
      Found.push_back(&F);
  return Found;
}

} // namespace kinase::eigen
