#include "Support/Spelling.h"

#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace kinase {

/// Splits at each separator that stands in no brackets.
static SmallVector<StringRef> splitOutermost(StringRef Text, StringRef Separator) {
  SmallVector<StringRef> Parts;
  size_t Start = 0;
  int Depth = 0;
  for (size_t At = 0; At < Text.size(); At++) {
    Depth += StringRef("(<[{").contains(Text[At]) - StringRef(")>]}").contains(Text[At]);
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

using DemangledPart = char *(ItaniumPartialDemangler::*)(char *, size_t *) const;

/// Empty unless the symbol is that of a C++ function.
static std::string demangledPart(const Function &F, DemangledPart Get) {
  ItaniumPartialDemangler Demangler;
  std::string Symbol = F.getName().str();
  if (Demangler.partialDemangle(Symbol.c_str()))
    return "";
  std::unique_ptr<char, decltype(&free)> Part((Demangler.*Get)(nullptr, nullptr), free);
  return Part ? Part.get() : "";
}

Spelling::Spelling(const Function &F)
    : Text(demangledPart(F, &ItaniumPartialDemangler::getFunctionName)) {}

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

std::optional<SmallVector<std::string>> spellParameters(const Function &F) {
  std::string List = demangledPart(F, &ItaniumPartialDemangler::getFunctionParameters);
  if (List.empty())
    return std::nullopt;
  SmallVector<std::string> Types;
  for (StringRef Type : splitOutermost(StringRef(List).drop_front().drop_back(), ", "))
    if (!Type.empty() && Type != "...")
      Types.push_back(Type.str());
  return Types;
}

} // namespace kinase
