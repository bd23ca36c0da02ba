#include "Support/Diagnostics.h"

#include "Support/Functions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

std::string withoutTemplateArguments(StringRef Name) {
  std::string Result;
  unsigned Depth = 0;
  for (size_t At = 0; At < Name.size(); At++) {
    if (Depth == 0 && Name.drop_front(At).starts_with("operator"))
      return Result + Name.drop_front(At).str();
    if (Name[At] == '<')
      Depth++;
    else if (Name[At] == '>' && Depth > 0)
      Depth--;
    else if (Depth == 0)
      Result += Name[At];
  }
  return Result;
}

std::string readableName(StringRef Symbol) {
  // A parallel region goes by the name of the function that it stands in.
  std::string Mangled = Symbol.split(".omp_outlined").first.str();
  ItaniumPartialDemangler Demangler;
  if (!Symbol.starts_with("_Z") || Demangler.partialDemangle(Mangled.c_str()))
    return Mangled;
  char *Text = Demangler.isFunction() ? Demangler.getFunctionName(nullptr, nullptr)
                                      : Demangler.finishDemangle(nullptr, nullptr);
  std::string Name = Text ? withoutTemplateArguments(Text) : Mangled;
  std::free(Text);
  return Name;
}

std::string readableName(const GlobalValue &G) {
  const auto *F = dyn_cast<Function>(&G);
  return readableName(F ? sourceSymbol(*F) : G.getName());
}

std::string functionAt(const DILocation &Loc) {
  const DISubprogram *Scope = Loc.getScope()->getSubprogram();
  return readableName(Scope->getLinkageName().empty() ? Scope->getName() : Scope->getLinkageName());
}

std::string inQuotes(const GlobalValue &G) { return "'" + readableName(G) + "'"; }

std::string describeType(const Type &Ty) {
  if (Ty.isPointerTy())
    return "a pointer";
  if (Ty.isIntegerTy())
    return "an integer";
  if (Ty.isFloatTy())
    return "a float";
  if (Ty.isDoubleTy())
    return "a double";
  if (Ty.isFloatingPointTy())
    return Ty.getScalarSizeInBits() > 64 ? "a long double" : "a half-precision number";
  if (Ty.isVoidTy())
    return "nothing";
  return Ty.isVectorTy() ? "a vector or small struct" : "a struct";
}

static std::string place(const DILocation *Loc) {
  if (!Loc || Loc->getLine() == 0)
    return "";
  return (" at " + Loc->getFilename() + ":" + Twine(Loc->getLine())).str();
}

std::string placeInUsersCode(const Instruction &I) {
  const DILocation *Loc = I.getDebugLoc();
  while (Loc && Loc->getInlinedAt() && (!Loc->getLine() || Loc->getFilename().starts_with("/usr/")))
    Loc = Loc->getInlinedAt();
  if (!Loc || !Loc->getLine())
    return "in " + inQuotes(*I.getFunction());
  return (Loc->getFilename() + ":" + Twine(Loc->getLine()) + " in '" + functionAt(*Loc) + "'")
      .str();
}

/// Adds one entry for each source function that `I` stands in, through inlined calls.
static void addFrames(const Instruction &I, SmallVectorImpl<std::string> &Frames) {
  if (!I.getDebugLoc())
    Frames.push_back(inQuotes(*I.getFunction()));
  for (const DILocation *Loc = I.getDebugLoc(); Loc; Loc = Loc->getInlinedAt())
    Frames.push_back("'" + functionAt(*Loc) + "'" + place(Loc));
}

static std::string describeCalls(const Problem &P) {
  constexpr size_t FramesAtEachEnd = 4;
  SmallVector<std::string> Frames;
  addFrames(*P.At, Frames);
  for (const Instruction *Call : P.Calls)
    addFrames(*Call, Frames);
  Frames.erase(unique(Frames), Frames.end());
  if (Frames.size() > 2 * FramesAtEachEnd + 1) {
    Frames[FramesAtEachEnd] = std::to_string(Frames.size() - 2 * FramesAtEachEnd) + " more";
    Frames.erase(Frames.begin() + FramesAtEachEnd + 1, Frames.end() - FramesAtEachEnd);
  }
  return "\n  in " + join(Frames, "\n  called from ");
}

/// Whether the request, or the outermost function of the problem, is of <kinase/kinase.hpp>.
static bool isUnderTypedInterface(const Problem &P, const Instruction &Request) {
  auto IsOfHeader = [](const Value *V) {
    return isa<Function>(V) && sourceSymbol(*cast<Function>(V)).starts_with("_ZN6kinase6detail");
  };
  return IsOfHeader((P.Calls.empty() ? P.At : P.Calls.back())->getFunction()) ||
         any_of(Request.operand_values(), IsOfHeader);
}

/// Cures are written for requests with markers. The typed interface has other means.
static std::string describeCure(const Problem &P, const Instruction &Request) {
  static constexpr std::pair<StringLiteral, StringLiteral> TypedWords[] = {
      {"pass a shadow for that memory with enzyme_dup",
       "pass that memory as an argument with a derivative, not as kinase::constant(x) or in the "
       "function object"},
      {"without enzyme_width, or with jvp", "with jvp"},
      {"without enzyme_width", "with jvp, vjp or hvp"},
      {"with enzyme_dup", "as an argument that is not kinase::constant(x)"},
      {"enzyme_const", "kinase::constant(x)"},
      {"__enzyme_register_derivative", "KINASE_FORWARD_RULE or KINASE_PARTIALS"},
      {"__enzyme_register_gradient", "KINASE_REVERSE_RULE or KINASE_PARTIALS"}};
  std::string Cure = P.Cure;
  if (isUnderTypedInterface(P, Request))
    for (auto [Raw, Typed] : TypedWords)
      for (size_t At = 0; (At = Cure.find(Raw)) != std::string::npos;)
        Cure.replace(At, Raw.size(), Typed);
  return "\n  cure: " + Cure;
}

/// The innermost place on the way to the problem that has a line. A model of a library has none.
static DebugLoc locationOf(const Problem &P, const CallBase &Request) {
  SmallVector<const Instruction *> Way = {P.At};
  append_range(Way, P.Calls);
  for (const Instruction *I : Way)
    for (const DILocation *Loc = I->getDebugLoc(); Loc; Loc = Loc->getInlinedAt())
      if (Loc->getLine())
        return Loc;
  return Request.getDebugLoc();
}

void report(const Problem &P, const CallBase &Request) {
  std::string Message = "kinase: " + P.Cause;
  if (P.At != &Request)
    Message += describeCalls(P);
  Message += "\n  requested in " + inQuotes(*Request.getFunction()) + place(Request.getDebugLoc());
  Message += describeCure(P, Request);
  DebugLoc Loc = locationOf(P, Request);
  if (!Loc)
    Message += "\n  (compile with -g for exact lines)";
  Request.getContext().diagnose(DiagnosticInfoUnsupported(*Request.getFunction(), Message, Loc));
}

std::string runTimeMessage(const Problem &P) {
  return "kinase: " + P.Cause + describeCalls(P) + describeCure(P, *P.At) + "\n";
}

Error refuse(const Twine &Cause, const Twine &Cure, Problem::Kind K) {
  return refuse({Problem{nullptr, Cause.str(), Cure.str(), {}, K}});
}

Error refuse(std::vector<Problem> Problems) {
  return make_error<DerivativeError>(std::move(Problems));
}

std::vector<Problem> problemsFrom(Error Refusal, const Instruction &At) {
  std::vector<Problem> Problems;
  handleAllErrors(std::move(Refusal),
                  [&](DerivativeError &E) { Problems = std::move(E.Problems); });
  for (Problem &P : Problems)
    P.At = P.At ? P.At : &At;
  return Problems;
}

bool wantsRemarks(const LLVMContext &Context) {
  return Context.getLLVMRemarkStreamer() ||
         Context.getDiagHandlerPtr()->isPassedOptRemarkEnabled(RemarkName);
}

void remark(const Instruction &At, StringRef Kind, const Twine &Message) {
  remark(At.getDebugLoc(), *At.getParent(), Kind, Message);
}

void remark(const DebugLoc &At, const BasicBlock &In, StringRef Kind, const Twine &Message) {
  OptimizationRemark Remark(RemarkName, Kind, At, &In);
  Remark << Message.str();
  In.getContext().diagnose(Remark);
}

} // namespace kinase
