#include "Restore/Execution.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

namespace {
/// The operations that are not instructions.
enum : uintptr_t { LeafAtom = Instruction::OtherOpsEnd, LoadAtom, LaneAtom };
} // namespace

static uintptr_t identityOf(const void *Object) { return reinterpret_cast<uintptr_t>(Object); }

static unsigned laneCountOf(const Type *Ty) {
  const auto *Vector = dyn_cast<FixedVectorType>(Ty);
  return Vector ? Vector->getNumElements() : 1;
}

/// Whether a term can hold it as a number.
static bool isNumber(const Type *Ty) {
  return Ty->isPtrOrPtrVectorTy() ||
         (Ty->isIntOrIntVectorTy() && Ty->getScalarSizeInBits() <= Term::MostBits);
}

unsigned Execution::bitsOf(Type *Ty) const {
  return isNumber(Ty)
             ? std::min<uint64_t>(Layout.getTypeSizeInBits(Ty->getScalarType()), Term::MostBits)
             : Term::MostBits;
}

/// The same for a vector instruction as for its scalar form.
static Atoms::Operation operationOf(const Instruction &I) {
  Atoms::Operation What = {I.getOpcode(), identityOf(I.getType()->getScalarType())};
  if (const auto *Test = dyn_cast<CmpInst>(&I))
    What.push_back(Test->getPredicate());
  else if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
    What.push_back(Call->getIntrinsicID());
  else if (const auto *Part = dyn_cast<ExtractValueInst>(&I))
    append_range(What, Part->indices());
  else if (!isa<BinaryOperator, UnaryOperator, CastInst, SelectInst, CallInst, InsertElementInst,
                ExtractElementInst>(I))
    What.push_back(identityOf(&I));
  return What;
}

static bool worksByLanes(const Instruction &I) {
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
    return isTriviallyVectorizable(Call->getIntrinsicID());
  if (isa<CastInst>(I))
    return laneCountOf(I.getType()) == laneCountOf(I.getOperand(0)->getType());
  return isa<BinaryOperator, UnaryOperator, CmpInst, SelectInst, GetElementPtrInst>(I);
}

/// For instructions that only pick lanes of their operands.
static std::optional<LaneTerms> moveLanes(const Instruction &I,
                                          const std::vector<LaneTerms> &Operands, Atoms &Known) {
  if (const auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I)) {
    LaneTerms Both = Operands[0], Picked;
    append_range(Both, Operands[1]);
    for (int Lane : Shuffle->getShuffleMask())
      Picked.push_back(Lane < 0 ? Known.get({LeafAtom}, {}, Both[0].bits()) : Both[Lane]);
    return Picked;
  }
  if (!isa<ExtractElementInst, InsertElementInst>(I))
    return std::nullopt;
  LaneTerms Vector = Operands[0];
  std::optional<uint64_t> Lane = Operands.back()[0].constant();
  if (!Lane || *Lane >= Vector.size())
    return std::nullopt;
  if (isa<ExtractElementInst>(I))
    return LaneTerms{Vector[*Lane]};
  Vector[*Lane] = Operands[1][0];
  return Vector;
}

static std::optional<Term> foldWithConstant(unsigned Opcode, const Term &Left, uint64_t Right) {
  unsigned Bits = Left.bits();
  if (Opcode == Instruction::Shl && Right < Bits)
    return Left * Term(uint64_t(1) << Right);
  if (Opcode == Instruction::Xor && Right == maskTrailingOnes<uint64_t>(Bits))
    return Term(Right, Bits) - Left;
  if (Opcode == Instruction::And)
    if (std::optional<uint64_t> Low = Left.truncated(bit_width(Right)).constant())
      return Term(*Low & Right, Bits);
  return std::nullopt;
}

/// For an instruction whose operands and result are numbers.
static std::optional<Term> foldNumbers(const Instruction &I, const std::vector<Term> &Operands,
                                       unsigned Bits) {
  constexpr size_t MostProducts = 64;
  const Term &Left = Operands.front(), &Right = Operands.back();
  switch (I.getOpcode()) {
  case Instruction::Add:
    return Left + Right;
  case Instruction::Or:
    return cast<PossiblyDisjointInst>(I).isDisjoint() ? std::optional(Left + Right) : std::nullopt;
  case Instruction::Sub:
    return Left - Right;
  case Instruction::Mul:
    return Left.size() * Right.size() <= MostProducts ? std::optional(Left * Right) : std::nullopt;
  case Instruction::Trunc:
    return Left.truncated(Bits);
  case Instruction::ZExt:
  case Instruction::SExt:
    if (std::optional<uint64_t> Narrow = Left.constant())
      return Term(isa<ZExtInst>(I) ? *Narrow : SignExtend64(*Narrow, Left.bits()), Bits);
    return std::nullopt;
  case Instruction::ICmp:
    if (std::optional<uint64_t> Gap = (Left - Right).constant();
        Gap && cast<ICmpInst>(I).isEquality())
      return Term((*Gap == 0) == cast<ICmpInst>(I).isTrueWhenEqual(), Bits);
    return std::nullopt;
  default:
    std::optional<uint64_t> Constant = Right.constant();
    return Constant ? foldWithConstant(I.getOpcode(), Left, *Constant) : std::nullopt;
  }
}

std::optional<Term> Execution::addressOf(const GetElementPtrInst &Step,
                                         const std::vector<Term> &Operands) {
  Term Address = Operands[0];
  gep_type_iterator Level = gep_type_begin(Step);
  for (const Term &Index : drop_begin(Operands)) {
    std::optional<uint64_t> Fixed = Index.constant();
    if (StructType *Record = Level.getStructTypeOrNull(); Record && Fixed)
      Address = Address + Term(Layout.getStructLayout(Record)->getElementOffset(*Fixed));
    else if (!Record && Index.bits() == Address.bits() && !Level.getIndexedType()->isScalableTy())
      Address = Address + Index * Term(Level.getSequentialElementStride(Layout));
    else
      return std::nullopt;
    ++Level;
  }
  return Address;
}

Term Execution::computeLane(const Instruction &I, std::vector<Term> Operands) {
  unsigned Bits = bitsOf(I.getType());
  std::optional<Term> Folded;
  if (const auto *Step = dyn_cast<GetElementPtrInst>(&I))
    Folded = addressOf(*Step, Operands);
  else if (isNumber(I.getType()) && isNumber(I.getOperand(0)->getType()))
    Folded = foldNumbers(I, Operands, Bits);
  if (Folded)
    return *Folded;
  if (I.isCommutative() && Operands[1] < Operands[0])
    std::swap(Operands[0], Operands[1]);
  return Known.get(operationOf(I), Operands, Bits);
}

LaneTerms Execution::opaque(const Instruction &I, const std::vector<LaneTerms> &Operands) {
  std::vector<Term> All;
  for (const LaneTerms &Operand : Operands)
    append_range(All, Operand);
  if (hasEffect(I) || I.mayReadFromMemory())
    All.emplace_back(Effects.size());
  Term Whole = Known.get(operationOf(I), All, Term::MostBits);
  LaneTerms Result;
  for (unsigned Lane = 0; Lane < laneCountOf(I.getType()); Lane++)
    Result.push_back(Known.get({LaneAtom, Lane}, {Whole}, bitsOf(I.getType())));
  return Result;
}

LaneTerms Execution::compute(Instruction &I, unsigned Depth) {
  std::vector<LaneTerms> Operands;
  for (Value *Operand : isa<IntrinsicInst>(I) ? cast<CallInst>(I).args() : I.operands())
    Operands.push_back(valueOf(Operand, Depth));
  if (isa<ScalableVectorType>(I.getType()))
    return unknown(I.getType());
  if (std::optional<LaneTerms> Moved = moveLanes(I, Operands, Known))
    return *Moved;
  if (!worksByLanes(I))
    return opaque(I, Operands);
  LaneTerms Result;
  for (unsigned Lane = 0; Lane < laneCountOf(I.getType()); Lane++) {
    std::vector<Term> OfLane;
    OfLane.reserve(Operands.size());
    for (const LaneTerms &Operand : Operands)
      OfLane.push_back(Operand[Lane % Operand.size()]);
    Result.push_back(computeLane(I, std::move(OfLane)));
  }
  return Result;
}

LaneTerms Execution::constantOrLeaf(Value *V) {
  LaneTerms Result;
  for (unsigned Lane = 0; Lane < laneCountOf(V->getType()); Lane++) {
    Value *Element = isa<Constant>(V) && V->getType()->isVectorTy()
                         ? cast<Constant>(V)->getAggregateElement(Lane)
                         : nullptr;
    Value *Leaf = Element ? Element : V;
    unsigned Bits = bitsOf(V->getType());
    if (isa<ConstantInt>(Leaf) && isNumber(Leaf->getType()))
      Result.emplace_back(cast<ConstantInt>(Leaf)->getZExtValue(), Bits);
    else
      Result.push_back(Known.get({LeafAtom, identityOf(Leaf), Element ? 0 : Lane}, {}, Bits));
  }
  return Result;
}

LaneTerms Execution::valueOf(Value *V, unsigned Depth) {
  constexpr unsigned MostDepth = 8;
  if (auto Found = Values.find(V); Found != Values.end())
    return Found->second;
  auto *I = dyn_cast<Instruction>(V);
  // The arithmetic behind a scalar float would make no more terms equal.
  if (!I || Depth == MostDepth || I->getType()->isFloatingPointTy() ||
      !(worksByLanes(*I) || isa<ShuffleVectorInst, InsertElementInst, ExtractElementInst>(I)))
    return constantOrLeaf(V);
  return compute(*I, Depth + 1);
}

LaneTerms Execution::unknown(Type *Ty) {
  LaneTerms Result;
  for (unsigned Lane = 0; Lane < laneCountOf(Ty); Lane++)
    Result.push_back(Known.unknown(bitsOf(Ty)));
  return Result;
}

/// The value of the last store to the address, or else an atom for what is there after the last
/// effect that may have changed it.
Term Execution::load(const Term &Address, Type *Ty) {
  size_t Seen = Reading == Loads::SeeEffects ? Effects.size() : 0;
  for (; Seen && Effects[Seen - 1].Stored; Seen--) {
    const Effect &Store = Effects[Seen - 1];
    std::optional<uint64_t> Above = (Address - Store.Address).constant();
    if (Above == 0U && Store.Stored == Ty)
      return Store.What;
    if (!Above || *Above < Layout.getTypeStoreSize(Store.Stored) ||
        *(Store.Address - Address).constant() < Layout.getTypeStoreSize(Ty))
      break;
  }
  return Known.get({LoadAtom, identityOf(Ty), Seen}, {Address}, bitsOf(Ty));
}

bool Execution::hasEffect(const Instruction &I) {
  return isa<AllocaInst>(I) || (I.mayHaveSideEffects() && !isa<AssumeInst>(I));
}

/// Whether it is a load or store whose lanes are each an access of their own.
static bool isPlainAccess(Instruction &I, const DataLayout &Layout) {
  if (!isa<LoadInst, StoreInst>(I) || I.isVolatile() || I.isAtomic())
    return false;
  Type *Ty = getLoadStoreType(&I);
  return !Ty->isScalableTy() && Layout.typeSizeEqualsStoreSize(Ty->getScalarType());
}

void Execution::run(Instruction &I) {
  if (isa<PHINode, AssumeInst>(I) || I.isTerminator())
    return;
  if (!isPlainAccess(I, Layout)) {
    LaneTerms Result = compute(I, /*Depth=*/0);
    if (hasEffect(I))
      Effects.push_back({Result[0]});
    return set(&I, std::move(Result));
  }
  Type *Ty = getLoadStoreType(&I), *Element = Ty->getScalarType();
  Term Address = valueOf(getLoadStorePointerOperand(&I))[0];
  LaneTerms Lanes = isa<StoreInst>(I) ? valueOf(I.getOperand(0)) : LaneTerms(laneCountOf(Ty));
  // A store has no value, so it is known by its address.
  LaneTerms Start = {Address};
  for (Term &Lane : Lanes) {
    if (isa<StoreInst>(I))
      Effects.push_back({Lane, Address, Element});
    else
      Lane = load(Address, Element);
    Address = Address + Term(Layout.getTypeStoreSize(Element));
  }
  set(&I, isa<StoreInst>(I) ? Start : Lanes);
}

void Execution::run(BasicBlock &Block) {
  for (Instruction &I : Block)
    run(I);
}

void Execution::follow(const BasicBlock &From, BasicBlock &To) {
  std::vector<LaneTerms> Incoming;
  for (PHINode &Phi : To.phis())
    Incoming.push_back(valueOf(Phi.getIncomingValueForBlock(&From)));
  for (auto [Phi, Lanes] : zip(To.phis(), Incoming))
    set(&Phi, Lanes);
}

BasicBlock *Execution::successorOf(BasicBlock &Block) {
  auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
  if (!Branch || Branch->isUnconditional())
    return Branch ? Branch->getSuccessor(0) : nullptr;
  std::optional<uint64_t> Holds = valueOf(Branch->getCondition())[0].constant();
  return Holds ? Branch->getSuccessor(*Holds ? 0 : 1) : nullptr;
}

} // namespace kinase
