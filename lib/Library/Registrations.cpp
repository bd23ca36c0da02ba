#include "Library/Registrations.h"

#include "Library/UserRules.h"
#include "Rules/IROperations.h"
#include "Rules/LibraryFunctions.h"
#include "Rules/SpecialFunctions.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace kinase {

using Entries = ArrayRef<Value *>;

static bool addInactiveFunction(Entries E, Registry &) {
  if (isa<Function>(E[0]))
    marks::Inactive.set(*cast<Function>(E[0]));
  return isa<Function>(E[0]);
}

static bool addInactiveGlobal(Entries E, Registry &R) {
  auto *Global = dyn_cast<GlobalVariable>(getUnderlyingObject(E[0]));
  if (Global)
    R.InactiveGlobals.insert(Global);
  return Global != nullptr;
}

/// Sends the calls to a deallocator through a function that takes the block first.
static Function &withBlockFirst(Function &Release, unsigned Block) {
  if (Block == 0)
    return Release;
  SmallVector<Type *> Parameters(Release.getFunctionType()->params());
  std::swap(Parameters[0], Parameters[Block]);
  Function &Turned = *createFunctionLike(
      Release, FunctionType::get(Release.getReturnType(), Parameters, false), ".release");
  for (User *U : make_early_inc_range(Release.users()))
    if (auto *Call = dyn_cast<CallBase>(U); Call && Call->getCalledFunction() == &Release) {
      Values Arguments(Call->args());
      std::swap(Arguments[0], Arguments[Block]);
      replaceCall(*Call, &Turned, Arguments);
    }
  IRBuilder<> B(BasicBlock::Create(Release.getContext(), "", &Turned));
  Values Arguments(make_pointer_range(Turned.args()));
  std::swap(Arguments[0], Arguments[Block]);
  createReturn(B, unpack(B, B.CreateCall(&Release, Arguments)));
  return Turned;
}

/// The arena has to be able to make the call later, from a block and two more words.
static bool canRelease(const Function &F, unsigned Block) {
  return Block < F.arg_size() && F.arg_size() <= 3 && F.getArg(Block)->getType()->isPointerTy() &&
         !F.getReturnType()->isPointerTy() &&
         all_of(F.args(), [](const Argument &A) { return A.getType()->isIntOrPtrTy(); });
}

/// A shadow is released beside its block, with the same arguments. So the list that says how to
/// make those up matters only for where the block stands.
static bool addAllocator(Entries E, Registry &) {
  using namespace PatternMatch;
  uint64_t Size = 0;
  StringRef List;
  if (E.size() != 4 || !isa<Function>(E[0]) || !isa<Function>(E[3]) ||
      !match(E[1], m_CombineOr(m_Zero(), m_CombineOr(m_ConstantInt(Size),
                                                     m_IntToPtr(m_ConstantInt(Size))))) ||
      !getConstantStringInfo(E[2], List))
    return false;
  auto &Allocate = *cast<Function>(E[0]), &Release = *cast<Function>(E[3]);
  SmallVector<StringRef> Positions;
  List.split(Positions, ',');
  unsigned Block =
      find_if(Positions, [](StringRef P) { return P.trim() == "-1"; }) - Positions.begin();
  if (Size >= Allocate.arg_size() || !Allocate.getArg(Size)->getType()->isIntegerTy() ||
      !Allocate.getReturnType()->isPointerTy() || Block == Positions.size() ||
      !canRelease(Release, Block) || !markAllocator(Allocate, Size))
    return false;
  markDeallocator(withBlockFirst(Release, Block));
  return true;
}

static bool markLike(Value *Marked, StringRef Name) {
  auto *F = dyn_cast<Function>(Marked);
  if (!F)
    return false;
  if (findScalarRule(Name)) {
    marks::Like.set(*F, Name);
    return true;
  }
  // A body says more than the likeness does, unless the allocator is registered too.
  if (Name == "free" && F->isDeclaration() && canRelease(*F, 0))
    markDeallocator(*F);
  return Name == "free" || Name == "__dynamic_cast";
}

static bool addLikeness(Entries E, Registry &) {
  StringRef Name;
  return E.size() == 2 && getConstantStringInfo(E[1], Name) && markLike(E[0], Name);
}

/// Kinase takes no advantage of this promise.
static bool addNoFree(Entries E, Registry &) { return isa<Function>(E[0]); }

namespace {
struct Directive {
  StringLiteral Name;
  bool (*Add)(Entries, Registry &);
  StringLiteral Form;
};
} // namespace

static constexpr Directive Directives[] = {
    {"__enzyme_register_gradient", addGradient, "{function, augmented primal, adjoint}"},
    {"__enzyme_register_derivative", addDerivative, "{function, rule}"},
    {"__enzyme_register_splitderivative", addSplitDerivative, "{function, augmented primal, rule}"},
    {"__enzyme_allocation_like", addAllocator,
     "{allocator, (void *)the position of the size, \"-1,0\", deallocator}; the deallocator takes "
     "the block, where the list has -1, and up to two integers or pointers"},
    {"__enzyme_nofree", addNoFree, "the address of a function"},
    {"__enzyme_inactivefn", addInactiveFunction, "the address of a function"},
    {"__enzyme_inactive_global", addInactiveGlobal, "the address of a global variable"},
    {"__enzyme_function_like", addLikeness, "{function, \"the name of a function of libm\"}"},
};

static Values entriesOf(Constant &Initializer) {
  Values Result;
  if (!isa<ConstantAggregate>(Initializer))
    return {Initializer.stripPointerCastsAndAliases()};
  for (Value *Member : Initializer.operands())
    Result.append(entriesOf(*cast<Constant>(Member)));
  return Result;
}

static void readAnnotations(Module &M, Registry &R) {
  GlobalVariable *All = M.getGlobalVariable("llvm.global.annotations");
  if (!All || !All->hasInitializer())
    return;
  for (Value *Annotation : All->getInitializer()->operands()) {
    Values E = entriesOf(*cast<Constant>(Annotation));
    StringRef Text;
    if (E.size() < 2 || !getConstantStringInfo(E[1], Text))
      continue;
    if (Text == "enzyme_inactive" && !addInactiveFunction(E, R))
      addInactiveGlobal(E, R);
    if (Text.consume_front("enzyme_function_like="))
      markLike(E[0], Text);
  }
}

/// The function that a node of metadata such as `!enzyme_gradient` names, or null.
static Value *namedBy(const Function &F, StringRef Kind) {
  const MDNode *Node = F.getMetadata(Kind);
  return Node && Node->getNumOperands() == 1
             ? mdconst::dyn_extract_or_null<Function>(Node->getOperand(0))
             : nullptr;
}

static void readMetadata(Module &M, Registry &R) {
  for (Function &F : M) {
    Value *Forward = namedBy(F, "enzyme_augment"), *Backward = namedBy(F, "enzyme_gradient");
    if (Forward && Backward)
      addGradient({&F, Forward, Backward}, R);
    if (Value *Rule = namedBy(F, "enzyme_derivative"))
      addDerivative({&F, Rule}, R);
  }
}

/// LLVM can attach a diagnostic only to a function, so the place is part of the text.
static void reportRegistration(const GlobalVariable &G, const Twine &Fault, const Twine &Cure) {
  SmallVector<DIGlobalVariableExpression *, 1> Sources;
  G.getDebugInfo(Sources);
  std::string Place;
  if (!Sources.empty()) {
    const DIGlobalVariable &Source = *Sources.front()->getVariable();
    Place = (" at " + Source.getFilename() + ":" + Twine(Source.getLine())).str();
  }
  G.getContext().emitError("kinase: the registration " + inQuotes(G) + Place + " " + Fault +
                           "\n  cure: " + Cure);
}

/// Whether it names a function, as most registrations do, and serves the program for nothing else.
static bool looksLikeRegistration(GlobalVariable &G) {
  return G.hasInitializer() && G.getName().contains("__enzyme_") &&
         StringRef(readableName(G)).starts_with("__enzyme_") &&
         all_of(G.users(), IsaPred<ConstantArray>) &&
         any_of(entriesOf(*G.getInitializer()), IsaPred<Function>);
}

Registry readRegistrations(Module &M) {
  Registry R;
  readMetadata(M, R);
  readAnnotations(M, R);
  SmallPtrSet<Constant *, 4> Read;
  for (GlobalVariable &G : M.globals()) {
    for (const Directive &D : Directives) {
      if (!G.getName().contains(D.Name) || !G.hasInitializer())
        continue;
      Read.insert(&G);
      if (!D.Add(entriesOf(*G.getInitializer()), R))
        reportRegistration(G, "is malformed", "initialise it with " + D.Form);
    }
    if (!Read.contains(&G) && looksLikeRegistration(G))
      reportRegistration(G, "is not one that Kinase provides",
                         "check the name against docs/interface.md");
  }
  for (Function &F : M)
    if (R.hasAnyRule(F.getName()))
      marks::UserRule.set(F);
  if (!Read.empty())
    removeFromUsedLists(M, [&](Constant *C) { return Read.contains(C); });
  for (Constant *C : Read) {
    C->removeDeadConstantUsers();
    if (C->use_empty())
      cast<GlobalVariable>(C)->eraseFromParent();
  }
  return R;
}

} // namespace kinase
