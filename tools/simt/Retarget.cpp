#include "Retarget.h"

#include "Arithmetic.h"
#include "Lowering/InlinePtx.h"
#include "Memory.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

#include <dlfcn.h>

using namespace llvm;

namespace simt {
namespace {

constexpr unsigned SharedSpace = 3, ConstantSpace = 4;

constexpr std::pair<StringLiteral, WarpOperation> WarpOperations[] = {
    {"shfl.sync.idx.", WarpOperation::Index},      {"shfl.sync.up.", WarpOperation::Up},
    {"shfl.sync.down.", WarpOperation::Down},      {"shfl.sync.bfly.", WarpOperation::Butterfly},
    {"vote.ballot.sync", WarpOperation::Ballot},   {"vote.all.sync", WarpOperation::All},
    {"vote.any.sync", WarpOperation::Any},         {"match.any.sync", WarpOperation::Match},
    {"bar.warp.sync", WarpOperation::Synchronize}, {"activemask", WarpOperation::ActiveMask},
};

Value *callSimulator(IRBuilderBase &B, StringRef Name, Type *Result, ArrayRef<Value *> Arguments) {
  SmallVector<Type *> Types(map_range(Arguments, [](Value *V) { return V->getType(); }));
  return B.CreateCall(B.GetInsertBlock()->getModule()->getOrInsertFunction(
                          Name, FunctionType::get(Result, Types, false)),
                      Arguments);
}

struct PtxOnCpu final : kinase::lowering::PtxClient {
  /// `Rewriter` knows the directed roundings of floats and doubles.
  Value *rounded(IRBuilderBase &, StringRef Opcode, ArrayRef<Value *>,
                 Value *Model) const override {
    bool IsDirected = Opcode.contains(".rz.") || Opcode.contains(".rm.") || Opcode.contains(".rp.");
    return IsDirected && !Opcode.starts_with("cvt") ? nullptr : Model;
  }

  Value *pointerFor(IRBuilderBase &B, Value *Address, bool IsShared) const override {
    return IsShared ? callSimulator(B, "simtSharedPointer", B.getPtrTy(),
                                    B.CreateTrunc(Address, B.getInt32Ty()))
                    : B.CreateIntToPtr(Address, B.getPtrTy());
  }
};

/// Rewrites one instruction.
class Rewriter {
public:
  explicit Rewriter(Instruction &I) : I(I), B(&I) {}
  void run();

private:
  Value *site(const Twine &What = "");
  template <class Enum> Value *code(Enum E) { return B.getInt32(static_cast<unsigned>(E)); }
  Value *generic(Value *Pointer) { return B.CreateAddrSpaceCast(Pointer, B.getPtrTy()); }
  Value *operand(unsigned Index, Type *Ty);
  Value *toResult(Value *Word);
  void check(Access Kind, Value *Address, Value *Bytes, MaybeAlign Alignment);
  void check(Access Kind, Value *Address, Type *Ty, Align Alignment);
  Value *lowerTogether(StringRef Name);
  Value *lowerBits(StringRef Name);
  Value *lowerArithmetic(StringRef Name);
  void lower(StringRef Name);

  Instruction &I;
  IRBuilder<> B;
};

Value *Rewriter::site(const Twine &What) {
  const DILocation *Loc = I.getDebugLoc();
  while (Loc && Loc->getLine() == 0 && Loc->getInlinedAt())
    Loc = Loc->getInlinedAt();
  std::vector<std::string> &Sites = simulator().Sites;
  Sites.push_back(Loc ? (What + Loc->getFilename() + ":" + Twine(Loc->getLine())).str()
                      : (What + I.getFunction()->getName()).str());
  return B.getInt32(Sites.size() - 1);
}

/// The bits of an argument, or zero if the call has too few.
Value *Rewriter::operand(unsigned Index, Type *Ty) {
  if (Index >= cast<CallInst>(I).arg_size())
    return Constant::getNullValue(Ty);
  Value *V = I.getOperand(Index);
  return B.CreateZExt(B.CreateBitCast(V, B.getIntNTy(V->getType()->getScalarSizeInBits())), Ty);
}

Value *Rewriter::toResult(Value *Word) {
  return I.getType()->isVoidTy() ? Word : B.CreateTruncOrBitCast(Word, I.getType());
}

void Rewriter::check(Access Kind, Value *Address, Value *Bytes, MaybeAlign Alignment) {
  if (isa<AllocaInst>(Address) && Kind != Access::Atomic)
    return;
  Value *New = Constant::getNullValue(B.getPtrTy());
  if (Kind == Access::Write && isa<StoreInst>(I)) {
    New = IRBuilder<>(&I.getFunction()->front().front()).CreateAlloca(getLoadStoreType(&I));
    B.CreateStore(I.getOperand(0), New);
  } else if (Kind == Access::Write && isa<MemTransferInst>(I)) {
    New = generic(I.getOperand(1));
  }
  callSimulator(B, "simtAccess", B.getVoidTy(),
                {site(), code(Kind), generic(Address), B.CreateZExt(Bytes, B.getInt64Ty()),
                 B.getInt64(Alignment.valueOrOne().value()), New});
}

void Rewriter::check(Access Kind, Value *Address, Type *Ty, Align Alignment) {
  check(I.isAtomic() ? Access::Atomic : Kind, Address,
        B.getInt64(I.getDataLayout().getTypeStoreSize(Ty)), Alignment);
}

/// The shared memory that the system keeps for cooperative groups.
GlobalVariable *reservedShared(Module &M) {
  constexpr StringLiteral Name = "simt.reserved";
  Type *Ty = ArrayType::get(Type::getInt64Ty(M.getContext()), 128);
  return M.getOrInsertGlobal(Name, Ty, [&] {
    return new GlobalVariable(M, Ty, /*isConstant=*/false, GlobalValue::InternalLinkage,
                              PoisonValue::get(Ty), Name, nullptr, GlobalValue::NotThreadLocal,
                              SharedSpace);
  });
}

Value *Rewriter::lowerTogether(StringRef Name) {
  Type *Word = B.getInt32Ty();
  if (const auto *Found = find(RegisterNames, Name.substr(strlen("read.ptx.sreg.")));
      Found != RegisterNames.end())
    return callSimulator(B, "simtRegister", Word, code(Found - RegisterNames.begin()));
  if (Name.consume_front("read.ptx.sreg.lanemask.")) {
    Value *Own = B.CreateShl(B.getInt32(1), lowerTogether("read.ptx.sreg.laneid"));
    Value *Below =
        B.CreateSub(Name == "le" || Name == "gt" ? B.CreateShl(Own, 1) : Own, B.getInt32(1));
    return Name == "eq" ? Own : Name.starts_with("l") ? Below : B.CreateNot(Below);
  }
  if (Name.starts_with("membar."))
    return callSimulator(B, "simtFence", B.getVoidTy(), {});
  if (Name == "reserved.shared")
    return B.CreatePtrToInt(generic(reservedShared(*I.getModule())), I.getType());
  if (Name == "isspacep.local")
    return toResult(callSimulator(B, "simtIsLocal", Word, I.getOperand(0)));
  if (Name.consume_front("isspacep.")) {
    Space Kind = Name == "global"  ? Space::Global
                 : Name == "const" ? Space::Constant
                                   : Space::Shared;
    return toResult(callSimulator(B, "simtIsIn", Word, {I.getOperand(0), code(Kind)}));
  }
  if (Name.starts_with("barrier.cta.") && Name.ends_with(".all")) {
    Barrier Kind = Name.contains(".popc.")  ? Barrier::Count
                   : Name.contains(".and.") ? Barrier::All
                   : Name.contains(".or.")  ? Barrier::Any
                                            : Barrier::Plain;
    Value *Site = Name.contains(".aligned") ? site() : code(AnySite);
    return toResult(callSimulator(B, "simtBarrier", Word, {Site, code(Kind), operand(1, Word)}));
  }
  for (auto [Prefix, Operation] : WarpOperations)
    if (Name.starts_with(Prefix) && !I.getType()->isStructTy())
      return toResult(
          callSimulator(B, "simtWarp", Word,
                        {site(), code(Operation), operand(0, Word), operand(1, B.getInt64Ty()),
                         operand(2, Word), operand(3, Word)}));
  return nullptr;
}

Value *Rewriter::lowerBits(StringRef Name) {
  Type *Bits = B.getInt64Ty();
  if (Name == "d2i.lo" || Name == "d2i.hi")
    return toResult(B.CreateLShr(operand(0, Bits), Name == "d2i.hi" ? 32 : 0));
  if (Name == "select.equ")
    return B.CreateSelect(B.CreateFCmpUEQ(I.getOperand(0), I.getOperand(1)), I.getOperand(2),
                          I.getOperand(3));
  if (Name.starts_with("bfind.shiftamt.u")) {
    Value *V = I.getOperand(0);
    Value *Shift = toResult(B.CreateBinaryIntrinsic(Intrinsic::ctlz, V, B.getFalse()));
    return B.CreateSelect(B.CreateIsNull(V), Constant::getAllOnesValue(I.getType()), Shift);
  }
  if (Name.starts_with("atomic.add.gen.f.")) {
    check(Access::Atomic, I.getOperand(0), I.getType(), Align(1));
    return B.CreateAtomicRMW(AtomicRMWInst::FAdd, I.getOperand(0), I.getOperand(1), MaybeAlign(),
                             AtomicOrdering::Monotonic);
  }
  if (Name == "lohi.i2d")
    return toResult(B.CreateOr(operand(0, Bits), B.CreateShl(operand(1, Bits), 32)));
  return nullptr;
}

/// `Name` is as in "fma.rm.ftz.f" or "d2ui.rn".
Value *Rewriter::lowerArithmetic(StringRef Name) {
  auto [Stem, Modifiers] = Name.split('.');
  Type *Ty = I.getType(), *Real = B.getDoubleTy();
  bool Converts = !Stem.starts_with("asm(") && Stem.contains('2') && !Stem.ends_with("2");
  std::optional<unsigned> Number = findArithmetic(!Converts           ? Stem
                                                  : Ty->isIntegerTy() ? "round"
                                                                      : "convert");
  if (!Number ||
      !(Ty->isFloatTy() || Ty->isDoubleTy() || (Converts && Ty->getScalarSizeInBits() >= 32)))
    return nullptr;
  SmallVector<Value *> Arguments = {
      code(*Number), code(Modifiers.starts_with("r") ? Modifiers[1] : 'n'), code(Ty->isFloatTy())};
  for (Value *V : cast<CallInst>(I).args())
    Arguments.push_back(!V->getType()->isIntegerTy() ? B.CreateFPCast(V, Real)
                        : Stem.starts_with("u")      ? B.CreateUIToFP(V, Real)
                                                     : B.CreateSIToFP(V, Real));
  Arguments.resize(6, Constant::getNullValue(Real));
  Value *Result = callSimulator(B, "simtCompute", Real, Arguments);
  if (!Ty->isIntegerTy())
    return B.CreateFPCast(Result, Ty);
  return B.CreateIntrinsic(Ty, Stem.contains("2u") ? Intrinsic::fptoui_sat : Intrinsic::fptosi_sat,
                           Result);
}

/// What the simulator doesn't know is an error only if it is reached.
void Rewriter::lower(StringRef Name) {
  Value *Result = nullptr;
  for (auto Family : {&Rewriter::lowerTogether, &Rewriter::lowerBits, &Rewriter::lowerArithmetic})
    Result = Result ? Result : (this->*Family)(Name);
  if (!Result)
    callSimulator(B, "simtUnknown", B.getVoidTy(), site("'" + Name + "' at "));
  if (!I.getType()->isVoidTy())
    I.replaceAllUsesWith(Result ? Result : Constant::getNullValue(I.getType()));
  I.eraseFromParent();
}

/// A name like an intrinsic's for the simple inline PTX that libdevice and Kinase use.
std::string nameOf(StringRef Assembly) {
  if (Assembly.contains("%dynamic_smem_size"))
    return "read.ptx.sreg.dynamic_smem_size";
  if (Assembly.contains("%reserved_smem_offset_1"))
    return "reserved.shared";
  if (Assembly.contains("setp.equ.f64") && Assembly.contains("selp.f64 $0, $3, $4"))
    return "select.equ";
  auto [Opcode, Operands] = Assembly.trim().split(' ');
  std::string Plain = Operands.str();
  erase(Plain, ' ');
  return is_contained({"$0,$1;", "$0,$1,$2;"}, Plain) ? Opcode.str()
                                                      : ("asm(" + Assembly + ")").str();
}

void Rewriter::run() {
  // Only Kinase has such loads, where either outcome of a race is right.
  if (auto *Load = dyn_cast<LoadInst>(&I); Load && Load->getOrdering() == AtomicOrdering::Unordered)
    return;
  if (isa<LoadInst, StoreInst>(I)) {
    check(isa<LoadInst>(I) ? Access::Read : Access::Write, getLoadStorePointerOperand(&I),
          getLoadStoreType(&I), getLoadStoreAlignment(&I));
  } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I)) {
    check(Access::Atomic, I.getOperand(0), I.getOperand(1)->getType(), Align(1));
  } else if (auto *Bulk = dyn_cast<MemIntrinsic>(&I)) {
    if (auto *Copy = dyn_cast<MemTransferInst>(Bulk))
      check(Access::Read, Copy->getRawSource(), Copy->getLength(), Copy->getSourceAlign());
    check(Access::Write, Bulk->getRawDest(), Bulk->getLength(), Bulk->getDestAlign());
  } else if (auto *Call = dyn_cast<CallInst>(&I)) {
    if (auto *Assembly = dyn_cast<InlineAsm>(Call->getCalledOperand()))
      lower(nameOf(Assembly->getAsmString()));
    else if (StringRef Name = Call->getCalledOperand()->getName(); Name.consume_front("llvm.nvvm."))
      lower(Name);
  }
}

void defineEntry(Function &Kernel) {
  IRBuilder<> B(Kernel.getContext());
  auto *Entry = Function::Create(FunctionType::get(B.getVoidTy(), B.getPtrTy(), false),
                                 GlobalValue::ExternalLinkage, "", Kernel.getParent());
  Entry->takeName(&Kernel);
  Kernel.setLinkage(GlobalValue::InternalLinkage);
  Kernel.setCallingConv(CallingConv::C);
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", Entry));
  SmallVector<Value *> Arguments;
  SmallVector<uint64_t> Sizes;
  for (Argument &A : Kernel.args()) {
    Sizes.push_back(Kernel.getDataLayout().getTypeAllocSize(A.hasByValAttr() ? A.getParamByValType()
                                                                             : A.getType()));
    Value *Place = B.CreateLoad(B.getPtrTy(),
                                B.CreateConstGEP1_32(B.getPtrTy(), Entry->getArg(0), A.getArgNo()));
    Arguments.push_back(A.hasByValAttr() ? Place : B.CreateLoad(A.getType(), Place));
  }
  B.CreateCall(&Kernel, Arguments)->setAttributes(Kernel.getAttributes());
  Sizes.push_back(0);
  Constant *List = ConstantDataArray::get(B.getContext(), Sizes);
  cast<GlobalVariable>(Kernel.getParent()->getOrInsertGlobal(
                           (Entry->getName() + ParameterBytes).str(), List->getType()))
      ->setInitializer(List);
  B.CreateRetVoid();
}

void declareVariables(Module &M) {
  IRBuilder<> B(M.getContext());
  auto *F = Function::Create(FunctionType::get(B.getVoidTy(), false), GlobalValue::ExternalLinkage,
                             DeclareVariables, M);
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", F));
  GlobalVariable *Dynamic = nullptr;
  for (GlobalVariable &G : M.globals()) {
    bool IsShared = G.getAddressSpace() == SharedSpace;
    if (IsShared && G.isDeclaration()) {
      Dynamic ? G.replaceAllUsesWith(Dynamic) : (Dynamic = &G)->setName("SimtDynamicShared");
      G.setDSOLocal(false);
    } else if (G.hasExternalWeakLinkage()) {
      // `threadIdx` and the like, whose addresses unoptimised code passes on.
      G.setInitializer(Constant::getNullValue(G.getValueType()));
      G.setLinkage(GlobalValue::InternalLinkage);
    } else if (!G.isDeclaration() && !G.getName().starts_with("llvm.")) {
      Space Kind = IsShared                                                 ? Space::Shared
                   : G.isConstant() || G.getAddressSpace() == ConstantSpace ? Space::Constant
                                                                            : Space::Global;
      G.setConstant(false);
      callSimulator(B, "simtVariable", B.getVoidTy(),
                    {B.CreateAddrSpaceCast(&G, B.getPtrTy()),
                     B.getInt64(M.getDataLayout().getTypeAllocSize(G.getValueType())),
                     B.getInt32(static_cast<unsigned>(Kind))});
    }
  }
  B.CreateRetVoid();
}

/// Libdevice, if it was not linked, becomes libm.
void bindLibrary(Function &F) {
  static constexpr std::pair<StringLiteral, StringLiteral> Provided[] = {
      {"malloc", "simtMalloc"},
      {"free", "simtFree"},
      {"vprintf", "simtPrint"},
      {"__assertfail", "simtAssertionFailed"}};
  StringRef Name = F.getName();
  if (Name.consume_front("__nv_"))
    Name.consume_front("fast_");
  for (auto [Theirs, Ours] : Provided)
    Name = Name == Theirs ? Ours : Name;
  Function *Same = F.getParent()->getFunction(Name);
  if (Same && Same != &F)
    F.replaceAllUsesWith(Same);
  else
    F.setName(Name.str());
  F.setDSOLocal(false);
}

} // namespace

void stopAtUnknownCalls(Module &Host) {
  for (Function &F : Host) {
    if (!F.isDeclaration() ||
        !(F.getName().starts_with("cuda") || F.getName().starts_with("cublas")) ||
        dlsym(RTLD_DEFAULT, F.getName().str().c_str()))
      continue;
    IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
    callSimulator(B, "simtUnknown", B.getVoidTy(), B.getInt32(simulator().Sites.size()));
    B.CreateUnreachable();
    simulator().Sites.push_back(("'" + F.getName() + "'").str());
  }
}

void retarget(Module &Device, const Module &Host) {
  for (Function &F : Device) {
    for (StringRef Name : {"target-cpu", "target-features"})
      F.removeFnAttr(Name);
    if (F.isDeclaration())
      continue;
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (auto *Call = dyn_cast<CallInst>(&I); Call && Call->isInlineAsm())
        kinase::lowering::translatePtx(*Call, PtxOnCpu());
    // The sites are numbered in the order in which they run.
    for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
      for (Instruction &I : make_early_inc_range(*Block))
        Rewriter(I).run();
  }
  StripDebugInfo(Device);
  for (GlobalVariable &G : make_early_inc_range(Device.globals()))
    if (G.getSection() == "llvm.metadata") {
      G.replaceAllUsesWith(PoisonValue::get(G.getType()));
      G.eraseFromParent();
    }
  for (Function *F : SmallVector<Function *>(make_pointer_range(Device)))
    if (F->getCallingConv() == CallingConv::PTX_Kernel)
      defineEntry(*F);
  declareVariables(Device);
  for (GlobalObject &G : Device.global_objects())
    if (!G.isDeclaration() && G.hasName() && !G.getName().starts_with("llvm.")) {
      G.setName(DevicePrefix + G.getName().str());
      G.setComdat(nullptr);
      G.setLinkage(GlobalValue::ExternalLinkage);
    }
  for (Function &F : Device)
    if (F.isDeclaration() && !F.isIntrinsic())
      bindLibrary(F);
  Device.setTargetTriple(Host.getTargetTriple());
  Device.setDataLayout(Host.getDataLayout());
}

} // namespace simt
