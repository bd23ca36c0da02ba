// The front-end plugin. Before a file is parsed, it defines the version macros, makes Kinase's
// headers visible, turns on source locations and adds the pass. While the file is parsed, it keeps
// what Clang would not hand to the pass: unused registrations, marks on mere declarations, and
// the signs of integers that a request takes through `...`.
#include "Driver/Passes.h"
#include "Requests/Interface.h"
#include "Clang/Attributes.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTMutationListener.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/MacroBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>

using namespace clang;

namespace kinase {

static void keepRegistration(VarDecl &Variable) {
  if (Variable.getIdentifier() && Variable.getName().contains("__enzyme_") && Variable.hasInit() &&
      !Variable.hasAttr<UsedAttr>())
    Variable.addAttr(UsedAttr::CreateImplicit(Variable.getASTContext()));
}

static bool isVariadicRequest(const FunctionDecl *F) {
  return F && F->getIdentifier() && (F->isVariadic() || !F->hasPrototype()) &&
         makesRequests(entryPointCalled(F->getName()));
}

/// Extends the `int`s that pass through `...` to 64 bits, each by its own type. The pass then only
/// has to cut them to the width of their parameters.
static void widenVariableArguments(Stmt *S, ASTContext &Context) {
  if (!S)
    return;
  for (Stmt *Child : S->children())
    widenVariableArguments(Child, Context);
  auto *Call = dyn_cast<CallExpr>(S);
  if (!Call || Call->isInstantiationDependent() || !isVariadicRequest(Call->getDirectCallee()))
    return;
  for (unsigned Index = Call->getDirectCallee()->getNumParams(); Index < Call->getNumArgs();
       Index++)
    if (Expr *Given = Call->getArg(Index); Given->getType()->isIntegralOrEnumerationType() &&
                                           Context.getTypeSize(Given->getType()) < 64)
      Call->setArg(Index, ImplicitCastExpr::Create(Context, Context.LongLongTy, CK_IntegralCast,
                                                   Given, nullptr, VK_PRValue, {}));
}

/// `static T *__enzyme_inactive_global_N = &Variable;`
static VarDecl *createInactiveRegistration(VarDecl &Variable, size_t Number) {
  ASTContext &Context = Variable.getASTContext();
  SourceLocation At = Variable.getLocation();
  QualType Pointee = Variable.getType().getNonReferenceType();
  QualType Pointer = Context.getPointerType(Pointee);
  IdentifierInfo &Name = Context.Idents.get("__enzyme_inactive_global_." + std::to_string(Number));
  auto *Result = VarDecl::Create(Context, Context.getTranslationUnitDecl(), At, At, &Name, Pointer,
                                 nullptr, SC_Static);
  auto *Reference = new (Context) DeclRefExpr(Context, &Variable, false, Pointee, VK_LValue, At);
  Result->setInit(UnaryOperator::Create(Context, Reference, UO_AddrOf, Pointer, VK_PRValue,
                                        OK_Ordinary, At, false, {}));
  Result->addAttr(UsedAttr::CreateImplicit(Context));
  if (Variable.hasAttr<CUDADeviceAttr>() || Variable.hasAttr<CUDAConstantAttr>())
    Result->addAttr(CUDADeviceAttr::CreateImplicit(Context));
  return Result;
}

namespace {
class Keeper : public ASTConsumer, public ASTMutationListener {
public:
  explicit Keeper(CompilerInstance &Compiler) : Compiler(Compiler) {}

  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *D : Group)
      keep(*D);
    return true;
  }

  void HandleInlineFunctionDefinition(FunctionDecl *F) override { keep(*F); }

  ASTMutationListener *GetASTMutationListener() override { return this; }

  void DeclarationMarkedUsed(const Decl *D) override {
    if (const auto *Variable = dyn_cast<VarDecl>(D); Variable && Variable->isFileVarDecl())
      Used.push_back(const_cast<VarDecl *>(Variable));
    HasVariadicRequests |= isVariadicRequest(dyn_cast<FunctionDecl>(D));
  }

  /// Clang emits the annotations of a variable only with its definition.
  void HandleTranslationUnit(ASTContext &) override {
    if (Compiler.getDiagnostics().hasErrorOccurred())
      return;
    for (size_t Next = 0; Next < Used.size(); Next++) {
      VarDecl &Variable = *Used[Next]->getMostRecentDecl();
      if (isDeclaredInactive(Variable) && !Variable.hasDefinition() && !Variable.isTemplated() &&
          !Variable.getTLSKind() && !Variable.getType()->isReferenceType())
        Compiler.getASTConsumer().HandleTopLevelDecl(
            DeclGroupRef(createInactiveRegistration(Variable, Next)));
    }
  }

private:
  void keep(Decl &D) const {
    if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl, CXXRecordDecl>(D))
      for (Decl *Member : cast<DeclContext>(D).noload_decls())
        keep(*Member);
    if (auto *Variable = dyn_cast<VarDecl>(&D))
      keepRegistration(*Variable);
    if (auto *F = dyn_cast<FunctionDecl>(&D); F && HasVariadicRequests && !F->isTemplated())
      widenVariableArguments(F->getBody(), D.getASTContext());
  }

  CompilerInstance &Compiler;
  bool HasVariadicRequests = false;
  SmallVector<VarDecl *> Used;
};
} // namespace

static void defineVersion(Preprocessor &PP) {
  std::string Text;
  llvm::raw_string_ostream Out(Text);
  MacroBuilder Macros(Out);
  StringRef Rest = KINASE_VERSION, Number;
  for (const char *Part : {"MAJOR", "MINOR", "PATCH"}) {
    std::tie(Number, Rest) = Rest.split('.');
    for (const char *Prefix : {"ENZYME_VERSION_", "KINASE_VERSION_"})
      Macros.defineMacro(Twine(Prefix) + Part, Number);
  }
  // In front, as the rest ends with the files of `-include`.
  PP.setPredefines(Text + PP.getPredefines());
}

/// The headers are in `../include`, seen from this library. They are searched last.
static void addHeaders(CompilerInstance &Compiler) {
  Dl_info Self;
  SmallString<128> Path;
  if (!dladdr(reinterpret_cast<void *>(&addHeaders), &Self) ||
      llvm::sys::fs::real_path(Self.dli_fname, Path))
    return;
  llvm::sys::path::append(Path, "..", "..", "include");
  llvm::sys::path::remove_dots(Path, /*remove_dot_dot=*/true);
  if (OptionalDirectoryEntryRef Folder = Compiler.getFileManager().getOptionalDirectoryRef(Path))
    Compiler.getPreprocessor().getHeaderSearchInfo().AddSystemSearchPath(
        DirectoryLookup(*Folder, SrcMgr::C_System, /*isFramework=*/false));
}

namespace {
class Action : public PluginASTAction {
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler, StringRef) override {
    defineVersion(Compiler.getPreprocessor());
    addHeaders(Compiler);
    CodeGenOptions &Options = Compiler.getCodeGenOpts();
    Options.PassBuilderCallbacks.emplace_back(registerPasses);
    // Instructions get their lines, but the object file gets no debug information.
    if (Options.getDebugInfo() == llvm::codegenoptions::NoDebugInfo)
      Options.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    return std::make_unique<Keeper>(Compiler);
  }
};

const FrontendPluginRegistry::Add<Action> AddAction("kinase", "Automatic differentiation");
} // namespace

} // namespace kinase
