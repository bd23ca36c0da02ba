// Declares the family of each kernel that a request on the host may launch, with empty bodies. See
// Note [Host requests]. Clang then makes their stubs and registers them, as for any other kernel.
//
// The search follows names, and so can miss a kernel. The host's compilation then refuses its
// launch, and says how to mark it.
#include "Library/Cuda/Families.h"
#include "Requests/Interface.h"
#include "Support/Worklist.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/Attr.h"
#include "clang/AST/Mangle.h"
#include "clang/AST/RecursiveASTVisitor.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "llvm/Support/xxhash.h"

using namespace clang;

namespace kinase {

namespace {
enum Modes : uint8_t { Forward = 1, Reverse = 2 };

/// Lists the functions with bodies, those of templates and lambdas too.
struct FunctionFinder : RecursiveASTVisitor<FunctionFinder> {
  static bool shouldVisitTemplateInstantiations() { return true; }
  static bool shouldVisitImplicitCode() { return true; }
  bool VisitFunctionDecl(FunctionDecl *F) { // NOLINT(readability-identifier-naming)
    if (F->doesThisDeclarationHaveABody() && !F->isDependentContext())
      Found.push_back(F);
    return true;
  }

  SmallVector<const FunctionDecl *> Found;
};

class KernelFinder {
public:
  explicit KernelFinder(ASTContext &Context) { Defined.TraverseAST(Context); }
  /// Each with the modes of the requests that reach it.
  llvm::MapVector<const FunctionDecl *, unsigned> run();

  bool HasRequests = false;

private:
  bool findRequests(const FunctionDecl &Caller);
  bool addNamed(const Stmt *Argument, unsigned Wanted);
  void addCalled(const FunctionDecl *F, unsigned Wanted);

  FunctionFinder Defined;
  /// The functions that make a request for what they are passed.
  llvm::DenseMap<const FunctionDecl *, unsigned> Forwarding;
  Worklist<std::pair<const FunctionDecl *, unsigned>> Reached;
};
} // namespace

static void forEachNode(const Stmt *S, llvm::function_ref<void(const Stmt &)> Visit) {
  if (!S)
    return;
  Visit(*S);
  for (const Stmt *Child : S->children())
    forEachNode(Child, Visit);
}

static void forEachNode(const FunctionDecl &F, llvm::function_ref<void(const Stmt &)> Visit) {
  forEachNode(F.getBody(), Visit);
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(&F))
    for (const CXXCtorInitializer *Member : Constructor->inits())
      forEachNode(Member->getInit(), Visit);
}

static const ValueDecl *namedBy(const Stmt &S) {
  if (const auto *Name = dyn_cast<DeclRefExpr>(&S))
    return Name->getDecl();
  if (const auto *Member = dyn_cast<MemberExpr>(&S))
    return Member->getMemberDecl();
  const auto *Construction = dyn_cast<CXXConstructExpr>(&S);
  return Construction ? Construction->getConstructor() : nullptr;
}

static bool isAnnotated(const Decl &D, StringRef Text) {
  return llvm::any_of(D.specific_attrs<AnnotateAttr>(),
                      [&](const AnnotateAttr *Each) { return Each->getAnnotation() == Text; });
}

static bool runsOnHost(const FunctionDecl &F) {
  const auto *Device = F.getAttr<CUDADeviceAttr>();
  return !F.hasAttr<CUDAGlobalAttr>() && (!Device || F.hasAttr<CUDAHostAttr>());
}

static unsigned modesOfEntryPoint(const FunctionDecl &F) {
  EntryPoint Kind = F.getIdentifier() ? entryPointCalled(F.getName()) : EntryPoint::None;
  return Kind == EntryPoint::Forward ? Forward : Kind == EntryPoint::Reverse ? Reverse : 0;
}

static bool mayHoldFunction(QualType Ty) {
  const Type *Inner = Ty.getNonReferenceType()->getPointeeOrArrayElementType();
  return Inner->isFunctionType() || Inner->isVoidType() || Inner->isRecordType() ||
         Inner->isFunctionPointerType() || Inner->isMemberFunctionPointerType();
}

static bool overrides(const CXXMethodDecl &Method, const FunctionDecl &Base) {
  return llvm::any_of(Method.overridden_methods(), [&](const CXXMethodDecl *Each) {
    return declaresSameEntity(Each, &Base) || overrides(*Each, Base);
  });
}

void KernelFinder::addCalled(const FunctionDecl *F, unsigned Wanted) {
  const FunctionDecl *Definition = F->getDefinition();
  if (isAnnotated(*F->getMostRecentDecl(), "enzyme_inactive") ||
      !Reached.insert({Definition ? Definition : F, Wanted}))
    return;
  if (const auto *Method = dyn_cast<CXXMethodDecl>(F); Method && Method->isVirtual())
    for (const FunctionDecl *Each : Defined.Found)
      if (isa<CXXMethodDecl>(Each) && overrides(*cast<CXXMethodDecl>(Each), *F))
        Reached.insert({Each, Wanted});
}

/// Adds the functions that an expression may stand for, but not those that it only calls. Returns
/// whether it may be a parameter.
bool KernelFinder::addNamed(const Stmt *Argument, unsigned Wanted) {
  bool IsPassed = false;
  Worklist<const Stmt *> Sources(Argument);
  llvm::SmallPtrSet<const Stmt *, 8> Callees;
  for (const Stmt *Source : Sources)
    forEachNode(Source, [&](const Stmt &S) {
      const ValueDecl *Named =
          isa<CXXConstructExpr>(S) || Callees.contains(&S) ? nullptr : namedBy(S);
      const auto *Variable = dyn_cast_or_null<VarDecl>(Named);
      if (const auto *Call = dyn_cast<CallExpr>(&S); Call && Call->getDirectCallee())
        Callees.insert(Call->getCallee()->IgnoreParenImpCasts());
      if (const auto *Lambda = dyn_cast<LambdaExpr>(&S))
        Named = Lambda->getCallOperator();
      if (isa_and_nonnull<FunctionDecl>(Named))
        addCalled(cast<FunctionDecl>(Named), Wanted);
      if (Variable && mayHoldFunction(Variable->getType())) {
        IsPassed |= isa<ParmVarDecl>(Variable);
        Sources.insert(Variable->getAnyInitializer());
      }
    });
  return IsPassed;
}

/// Returns whether the caller has turned out to forward more modes.
bool KernelFinder::findRequests(const FunctionDecl &Caller) {
  unsigned Before = Forwarding.lookup(&Caller);
  forEachNode(Caller, [&](const Stmt &S) {
    const auto *Call = dyn_cast<CallExpr>(&S);
    const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
    unsigned Own = Callee ? modesOfEntryPoint(*Callee) : 0;
    unsigned Wanted = Own || !Callee ? Own : Forwarding.lookup(Callee->getDefinition());
    HasRequests |= Wanted != 0;
    for (unsigned Index : llvm::seq(Wanted ? Call->getNumArgs() : 0)) {
      const Expr *Argument = Call->getArg(Index);
      // The typed interface names a function of its own, and passes the program's to that.
      if (mayHoldFunction(Argument->getType()) && addNamed(Argument, Wanted))
        Forwarding[&Caller] |= Wanted;
    }
  });
  return Forwarding.lookup(&Caller) != Before;
}

llvm::MapVector<const FunctionDecl *, unsigned> KernelFinder::run() {
  for (bool HasGrown = true; std::exchange(HasGrown, false);)
    for (const FunctionDecl *F : Defined.Found)
      HasGrown |= runsOnHost(*F) && findRequests(*F);
  for (const FunctionDecl *F : Defined.Found)
    if (isAnnotated(*F, "enzyme_launched"))
      addCalled(F, Forward | Reverse);
  llvm::MapVector<const FunctionDecl *, unsigned> Kernels;
  for (auto [F, Wanted] : Reached) {
    if (F->hasAttr<CUDAGlobalAttr>() && F->hasBody() && !F->isDependentContext())
      Kernels[F] |= Wanted;
    if (runsOnHost(*F))
      forEachNode(*F, [&, Wanted = Wanted](const Stmt &S) {
        if (const auto *Callee = dyn_cast_or_null<FunctionDecl>(namedBy(S)))
          addCalled(Callee, Wanted);
        else if (isa<DeclRefExpr>(S))
          addNamed(&S, Wanted);
      });
  }
  return Kernels;
}

namespace {
class FamilyDeclarer : public ASTConsumer {
public:
  explicit FamilyDeclarer(CompilerInstance &Compiler) : Compiler(Compiler) {}
  void HandleTranslationUnit(ASTContext &Context) override;

private:
  void declare(KinaseKernel Member, const FunctionDecl *Primal);

  CompilerInstance &Compiler;
};
} // namespace

static int elementPointedTo(QualType Pointer) {
  const Type *Ty = Pointer->isPointerType() ? Pointer->getPointeeOrArrayElementType() : nullptr;
  if (!Ty)
    return 0;
  const RecordDecl *Record = Ty->getAsRecordDecl();
  StringRef Name = Record && Record->getIdentifier() ? Record->getName() : "";
  if (Ty->isFloat16Type() || llvm::is_contained({"__half", "__half2"}, Name))
    return KinaseHalf;
  if (Ty->isBFloat16Type() || llvm::is_contained({"__nv_bfloat16", "__nv_bfloat162"}, Name))
    return KinaseBFloat;
  return Ty->isFloat32Type() ? KinaseSingle : Ty->isDoubleType() ? KinaseDouble : 0;
}

/// Its name has to be the same on both sides, so it comes from the primal's symbol on the device.
void FamilyDeclarer::declare(KinaseKernel Member, const FunctionDecl *Primal) {
  static constexpr const char *Names[] = {"survey", "tangent", "gradient", "general", "sum"};
  ASTContext &Context = Compiler.getASTContext();
  std::string Text = (cuda::MemberAnnotation + Twine(Member)).str(), Name = "kinase_";
  SourceManager &Sources = Context.getSourceManager();
  SourceLocation At = Sources.getLocForStartOfFile(Sources.getMainFileID());
  Name += Names[Member];
  if (Primal) {
    std::string Spelled;
    llvm::raw_string_ostream Spelling(Spelled), Symbol(Text);
    std::unique_ptr<MangleContext> Mangler(Context.createMangleContext());
    Mangler->mangleName(GlobalDecl(Primal, KernelReferenceKind::Kernel), Spelling);
    Name += "_" + Primal->getNameAsString() + "_" + llvm::utohexstr(llvm::xxh3_64bits(Spelled));
    for (const ParmVarDecl *Parameter : Primal->parameters())
      Symbol << elementPointedTo(Parameter->getType());
    Symbol << ':';
    bool IsMangled = Mangler->shouldMangleDeclName(Primal);
    IsMangled ? Mangler->mangleName(GlobalDecl(Primal), Symbol)
              : void(Symbol << (Context.getLangOpts().CUDAIsDevice ? "" : "__device_stub__")
                            << Primal->getName());
    At = Primal->getLocation();
  }
  QualType Ty = Context.getFunctionType(Context.VoidTy, {}, FunctionProtoType::ExtProtoInfo());
  FunctionDecl *F = FunctionDecl::Create(Context, Context.getTranslationUnitDecl(), At, At,
                                         &Context.Idents.get(Name), Ty,
                                         Context.getTrivialTypeSourceInfo(Ty, At), SC_Static);
  F->addAttr(CUDAGlobalAttr::CreateImplicit(Context));
  F->addAttr(UsedAttr::CreateImplicit(Context));
  F->addAttr(AnnotateAttr::CreateImplicit(Context, Text, nullptr, 0));
  F->setBody(CompoundStmt::Create(Context, {}, FPOptionsOverride(), At, At));
  Compiler.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(F));
}

void FamilyDeclarer::HandleTranslationUnit(ASTContext &Context) {
  if (!Context.getLangOpts().CUDA || Compiler.getDiagnostics().hasErrorOccurred())
    return;
  KernelFinder Finder(Context);
  auto Kernels = Finder.run();
  for (auto [Kernel, Wanted] : Kernels) {
    declare(KinaseSurveyKernel, Kernel);
    if (Wanted & Forward)
      declare(KinaseTangentKernel, Kernel);
    if (Wanted & Reverse)
      for (KinaseKernel Gradient : {KinaseFastGradient, KinaseGeneralGradient})
        declare(Gradient, Kernel);
  }
  if (Finder.HasRequests || !Kernels.empty())
    declare(KinaseSumKernel, nullptr);
}

namespace {
class KernelAction : public PluginASTAction {
  bool ParseArgs(const CompilerInstance &Compiler, const std::vector<std::string> &) override {
    return Compiler.getLangOpts().CUDA;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler, StringRef) override {
    // A call that fails is reported with its line. The object file gets no debug information.
    if (CodeGenOptions &Options = Compiler.getCodeGenOpts();
        Options.getDebugInfo() == llvm::codegenoptions::NoDebugInfo)
      Options.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    return std::make_unique<FamilyDeclarer>(Compiler);
  }
};

const FrontendPluginRegistry::Add<KernelAction> AddKernelAction("kinase-kernels",
                                                                "Derivatives of CUDA kernels");
} // namespace

} // namespace kinase
