// Each attribute becomes the annotation that the pass reads: `enzyme_function_like("sin")` is
// `annotate("enzyme_function_like=sin")`. Clang then carries it to redeclarations, instances of
// templates and the IR.
#include "Clang/Attributes.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/Sema/ParsedAttr.h"

using namespace clang;

namespace kinase {

namespace {
enum Subjects : uint8_t { Functions, FunctionsAndVariables };

/// An attribute that is spelled `x` in all syntaxes, and `enzyme::y` for `enzyme_y`.
class Attribute : public ParsedAttrInfo {
public:
  Attribute(const char *Name, const char *ScopedName, Subjects On)
      : Names{{ParsedAttr::AS_GNU, Name},
              {ParsedAttr::AS_CXX11, Name},
              {ParsedAttr::AS_C23, Name},
              {ParsedAttr::AS_CXX11, ScopedName},
              {ParsedAttr::AS_C23, ScopedName}},
        On(On) {
    Spellings = Names;
  }

  bool diagAppertainsToDecl(Sema &, const ParsedAttr &Written, const Decl *D) const override {
    const auto *Variable = dyn_cast<VarDecl>(D);
    if (isa<FunctionDecl>(D) ||
        (On == FunctionsAndVariables && Variable && Variable->hasGlobalStorage()))
      return true;
    refuse(*D, Written,
           On == Functions ? "applies only to functions"
                           : "applies only to functions and to global or static variables");
    return false;
  }

  AttrHandling handleDeclAttribute(Sema &, Decl *D, const ParsedAttr &Written) const override {
    return annotate(*D, Written, name());
  }

protected:
  StringRef name() const { return Names[0].NormalizedFullName; }

  static AttrHandling annotate(Decl &D, const ParsedAttr &Written, StringRef Text) {
    D.addAttr(
        AnnotateAttr::CreateImplicit(D.getASTContext(), Text, nullptr, 0, Written.getRange()));
    return AttributeApplied;
  }

  AttrHandling refuse(const Decl &D, const ParsedAttr &Written, StringRef Why) const {
    DiagnosticsEngine &Engine = D.getASTContext().getDiagnostics();
    Engine.Report(Written.getLoc(),
                  Engine.getCustomDiagID(DiagnosticsEngine::Error, "kinase: '%0' %1"))
        << name() << Why;
    return AttributeNotApplied;
  }

private:
  Spelling Names[5];
  Subjects On;
};

constexpr const char *InactiveName = "enzyme_inactive";

struct Inactive : Attribute {
  Inactive() : Attribute(InactiveName, "enzyme::inactive", FunctionsAndVariables) {}
};

struct NoFree : Attribute {
  NoFree() : Attribute("enzyme_nofree", "enzyme::nofree", Functions) {}
};

struct ShouldRecompute : Attribute {
  ShouldRecompute() : Attribute("enzyme_shouldrecompute", "enzyme::shouldrecompute", Functions) {}
};

struct FunctionLike : Attribute {
  FunctionLike() : Attribute("enzyme_function_like", "enzyme::function_like", Functions) {
    OptArgs = 1;
  }

  AttrHandling handleDeclAttribute(Sema &, Decl *D, const ParsedAttr &Written) const override {
    const auto *Model = Written.getNumArgs() == 1 && Written.isArgExpr(0)
                            ? dyn_cast<StringLiteral>(Written.getArgAsExpr(0)->IgnoreParenCasts())
                            : nullptr;
    if (!Model || Model->getCharByteWidth() != 1)
      return refuse(*D, Written,
                    "takes the name of a function, as in "
                    "__attribute__((enzyme_function_like(\"log1p\")))");
    return annotate(*D, Written, (name() + "=" + Model->getString()).str());
  }
};

const ParsedAttrInfoRegistry::Add<Inactive> AddInactive("kinase-inactive", "");
const ParsedAttrInfoRegistry::Add<NoFree> AddNoFree("kinase-nofree", "");
const ParsedAttrInfoRegistry::Add<ShouldRecompute> AddShouldRecompute("kinase-recompute", "");
const ParsedAttrInfoRegistry::Add<FunctionLike> AddFunctionLike("kinase-function-like", "");
} // namespace

bool isDeclaredInactive(const Decl &D) {
  return llvm::any_of(D.specific_attrs<AnnotateAttr>(),
                      [](const AnnotateAttr *A) { return A->getAnnotation() == InactiveName; });
}

} // namespace kinase
