// Reading a request takes four steps:
//  1. The markers for the whole request are taken out, wherever they stand.
//  2. The other operands are matched with the function's parameters, one argument of the source at
//     a time. Such an argument is one leaf, or a struct that travels in several registers.
//  3. The adjoint or tangent of a split request takes its seeds and its tape from what is left.
//  4. The declared result is checked against what the request gives.
#include "Requests/Request.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"

using namespace llvm;

namespace kinase {

using Parameter = Request::Parameter;

static constexpr unsigned MostDoubts = 8;

namespace {
/// A leaf of the function's parameters.
struct Formal {
  const Argument *Of;
  Type *Ty;
};

/// What the markers before an argument say.
struct Marking {
  Marker Kind = Marker::None;
  /// The bytes from one shadow, or one lane of a batch, to the next.
  Value *Stride = nullptr;
  bool ByReference = false;
};

/// The choices that a request's operands leave open.
struct Reading {
  /// Without this a marker reaches only the first register of a struct, as in Enzyme.
  bool WholeStructs = true;
  /// A bit for each marker that may be for an empty struct, which is not passed: whether it is.
  unsigned ForEmptyStructs = 0;
};

class Reader {
public:
  Reader(Request &R, Reading Chosen)
      : Call(*R.Call), R(R), Name(inQuotes(*R.Target)), Chosen(Chosen), B(&Call),
        Rest(operandsOf(Call)) {}
  Error read();
  /// How many markers it has met that may be for an empty struct.
  unsigned doubts() const { return Doubts; }

private:
  std::string nameOfNext() const { return "parameter " + std::to_string(Position); }
  Expected<Value *> take(Operands &From, Type *Ty, const Twine &What);
  Error readOption(Marker Kind, StringRef Spelling);
  Error readOptions();
  bool marksEmptyStruct(const Operand &Given, unsigned MarkersBefore);
  Expected<Marking> readMarking();
  Marker defaultMarker(Type *Ty) const;
  Expected<Values> readValue(Operands &From, const Marking &How, const Twine &What);
  Error readShadow(MutableArrayRef<Parameter> Pieces, const Marking &How);
  Error readLanes(MutableArrayRef<Parameter> Pieces, const Marking &How);
  Error readArgument();
  Error readResultInMemory();
  Error readSeeds();
  Error readTape();

  CallBase &Call;
  Request &R;
  std::string Name;
  Reading Chosen;
  unsigned Doubts = 0;
  IRBuilder<> B;
  /// The operands that are still to be read: before `enzyme_interleave`, and after it.
  Operands Rest, Interleaved;
  bool Interleaves = false;
  Marker Previous = Marker::Dup;
  ArrayRef<Formal> Unread;
  /// Of the argument that is being read, as the source counts them.
  unsigned Position = 0;
};
} // namespace

static Error missing(const Twine &What, StringRef Function) {
  return refuse("this request gives nothing for " + What + " of " + Function,
                "pass every parameter, with a shadow after each one that is duplicated; pointers "
                "and structs that are passed in memory are, and in forward mode floats too, unless "
                "marked enzyme_const or enzyme_out");
}

static Error checkType(Value *V, Type *Ty, const Twine &What, StringRef Function) {
  if (converts(V->getType(), Ty))
    return Error::success();
  return refuse(What + " of " + Function + " must be " + describeType(*Ty) + ", but " +
                    describeType(*V->getType()) + " is given",
                "pass a value of that type; a shadow has the type of its parameter");
}

Expected<Value *> Reader::take(Operands &From, Type *Ty, const Twine &What) {
  if (!startsWithValue(From))
    return missing(What, Name);
  Value *V = From.front().V;
  From.pop_front();
  if (Error E = checkType(V, Ty, What, Name))
    return E;
  Value *Known = lookThroughCopies(V);
  return convert(B, {isa<ConstantInt>(Known) ? Known : V}, Ty);
}

Error Reader::readOption(Marker Kind, StringRef Spelling) {
  constexpr uint64_t Widest = 1024;
  if (is_contained({Marker::Allocated, Marker::Tape, Marker::NoFree}, Kind) && !usesTape(R.Kind) &&
      R.Kind != EntryPoint::AugmentedPrimal && R.Kind != EntryPoint::TapeSize)
    return refuse("this request for " + Name + " has no tape that " + Spelling + " could apply to",
                  "remove the marker, or use __enzyme_augmentfwd and __enzyme_reverse");
  if (Kind == Marker::PrimalReturn && usesTape(R.Kind))
    return refuse("this derivative call for " + Name + " does not compute its result",
                  "take the result from __enzyme_augmentfwd, and remove enzyme_primal_return");
  if (Kind == Marker::Budget) {
    // A size such as 2e9 is a number like any other.
    if (startsWithValue(Rest) && Rest.front().V->getType()->isFloatingPointTy())
      Rest.front().V = B.CreateIntrinsic(
          Intrinsic::fptosi_sat, {B.getInt64Ty(), Rest.front().V->getType()}, Rest.front().V);
    return take(Rest, B.getInt64Ty(), "the budget").moveInto(R.Budget);
  }
  if (Kind == Marker::Allocated)
    return take(Rest, B.getInt64Ty(), "the size of the tape").moveInto(R.Tape.Bytes);
  if (Kind == Marker::Tape)
    return take(Rest, B.getPtrTy(), "the address of the tape").moveInto(R.Tape.Place);
  if (Kind == Marker::Width) {
    auto *Width = Rest.empty() ? nullptr : dyn_cast<ConstantInt>(lookThroughCopies(Rest.front().V));
    if (!Width || Width->isZero() || Width->getValue().ugt(Widest))
      return refuse("the width of this derivative of " + Name +
                        (Width ? " is out of range" : " is not a compile-time constant"),
                    "write a number from 1 to " + Twine(Widest) + " after enzyme_width");
    R.Width = Width->getZExtValue();
    Rest.pop_front();
  }
  if (Kind == Marker::NoReturn && R.Kind == EntryPoint::AugmentedPrimal)
    R.WantsResult = false;
  R.WantsResult |= Kind == Marker::PrimalReturn;
  R.ConstantResult |= Kind == Marker::ConstReturn;
  R.StrongZero |= Kind == Marker::StrongZero;
  R.Traces |= Kind == Marker::Trace;
  R.Tape.Kept |= Kind == Marker::NoFree;
  Interleaves |= Kind == Marker::Interleave;
  return Error::success();
}

Error Reader::readOptions() {
  Operands Arguments;
  while (!Rest.empty()) {
    Operand Next = Rest.front();
    Rest.pop_front();
    auto [Kind, Spelling] = markerIn(Next.V);
    if (Kind == Marker::Unknown)
      return refuse("the marker '" + Spelling + "' in this request for " + Name + " is unknown",
                    "use enzyme_const, enzyme_dup, enzyme_dupnoneed or enzyme_out");
    if (Kind < Marker::PrimalReturn)
      (Interleaves ? Interleaved : Arguments).push_back(Next);
    else if (Error E = readOption(Kind, Spelling))
      return E;
  }
  Rest = std::move(Arguments);
  return Error::success();
}

/// For a marker that has just been taken. Where the entry point's prototype does not show what
/// follows it, the function's own has to do.
bool Reader::marksEmptyStruct(const Operand &Given, unsigned MarkersBefore) {
  if (Given.Next && (Given.Next->SurelyFollowsEmpty || !Given.Next->MostEmptyBefore))
    return Given.Next->SurelyFollowsEmpty;
  if (!startsWithValue(Rest))
    return false;
  SmallVector<SourceParameter> Own = recoverPrototype(*R.Target);
  bool MayBe = Given.Next ||
               (!Own.empty() && MarkersBefore < Own[Unread.front().Of->getArgNo()].MostEmptyBefore);
  if (!MayBe || Doubts == MostDoubts)
    return false;
  return Chosen.ForEmptyStructs >> Doubts++ & 1;
}

Expected<Marking> Reader::readMarking() {
  Marking How;
  // One marker follows another where the first was for an empty struct.
  for (unsigned Count = 0; !Rest.empty() && !startsWithValue(Rest); Count++) {
    Operand Given = Rest.front();
    Rest.pop_front();
    auto [Kind, Spelling] = markerIn(Given.V);
    bool IsForBatch = is_contained({Marker::Scalar, Marker::Vector, Marker::Buffer}, Kind);
    if (IsForBatch != (R.Kind == EntryPoint::Batch))
      return refuse("the marker '" + Spelling + "' has no meaning in this request for " + Name,
                    "use enzyme_scalar, enzyme_vector and enzyme_buffer with __enzyme_batch, and "
                    "the other markers for derivatives");
    Value *Bytes = nullptr;
    if (is_contained(
            {Marker::DupStrided, Marker::DupNoNeedStrided, Marker::Buffer, Marker::ByReference},
            Kind))
      if (Error E =
              take(Rest, B.getInt64Ty(), "the bytes after " + Spelling + " for " + nameOfNext())
                  .moveInto(Bytes))
        return E;
    if (Kind == Marker::ByReference) {
      How.ByReference = true;
      continue;
    }
    if (!Bytes && marksEmptyStruct(Given, Count)) {
      Previous = Kind;
      How.Kind = Marker::None;
      continue;
    }
    How.Stride = Bytes ? Bytes : How.Stride;
    How.Kind = Kind == Marker::DupStrided         ? Marker::Dup
               : Kind == Marker::DupNoNeedStrided ? Marker::DupNoNeed
               : Kind == Marker::Buffer           ? Marker::Vector
                                                  : Kind;
  }
  return How;
}

Marker Reader::defaultMarker(Type *Ty) const {
  bool IsFloat = Ty->isFPOrFPVectorTy();
  return R.Kind == EntryPoint::Batch       ? Marker::Vector
         : Interleaves                     ? Previous
         : IsFloat && R.M == Mode::Reverse ? Marker::Out
         : IsFloat || Ty->isPointerTy()    ? Marker::Dup
                                           : Marker::Const;
}

/// Gives a value for each of the leaves that one argument covers.
Expected<Values> Reader::readValue(Operands &From, const Marking &How, const Twine &What) {
  const Formal &First = Unread.front();
  if (How.ByReference && !First.Of->hasByValAttr()) {
    Expected<Value *> Address = take(From, B.getPtrTy(), "the address of " + What);
    if (!Address)
      return Address.takeError();
    return Values{B.CreateLoad(First.Ty, *Address)};
  }
  if (!startsWithValue(From))
    return missing(What, Name);
  SmallVector<Operand, 2> Pieces;
  for (const Operand &Piece : takeArgument(From, *First.Of, B))
    if (Piece.V->getType()->isAggregateType())
      for (Value *V : unpack(B, Piece.V))
        Pieces.push_back({V});
    else
      Pieces.push_back(Piece);
  while (Pieces.size() > (Chosen.WholeStructs ? Unread.size() : 1))
    From.push_front({Pieces.pop_back_val().V});
  Values Converted;
  for (auto [Piece, Leaf] : zip(Pieces, Unread)) {
    if (Error E = checkType(Piece.V, Leaf.Ty, What, Name))
      return E;
    if (std::optional<Objection> O = objectToConverting(B, Piece, Leaf.Ty, What + " of " + Name))
      R.Objections.push_back(*O);
    Converted.push_back(convert(B, Piece, Leaf.Ty));
  }
  return Converted;
}

/// Adds one direction's shadow to each piece of an argument.
Error Reader::readShadow(MutableArrayRef<Parameter> Pieces, const Marking &How) {
  Operands &From = Interleaves ? Interleaved : Rest;
  std::string What = "the shadow of " + nameOfNext();
  bool IsReverse = R.M == Mode::Reverse, IsGiven = startsWithValue(From);
  bool OnlyFloats = all_of(Pieces, [](const Parameter &P) { return P.Ty->isFPOrFPVectorTy(); });
  bool IsCopy =
      IsGiven &&
      (From.front().InMemory
           ? (Pieces.front().InMemory && mayHoldFloats(*Pieces.front().InMemory)) || OnlyFloats
           : Pieces.size() > 1 && OnlyFloats && !From.front().V->getType()->isPointerTy());
  IsCopy |= IsGiven && isTemporaryOwner(From.front());
  if (IsReverse && IsCopy && R.Kind != EntryPoint::AugmentedPrimal)
    return refuse(What + " of " + Name + " is passed by value, so its gradient would be lost",
                  "pass the address of the shadow");
  bool IsAddress = IsGiven && !From.front().InMemory && From.front().V->getType()->isPointerTy();
  bool IsStruct = mayStartStruct(*Unread.front().Of) || How.ByReference;
  if (IsReverse && IsAddress && IsStruct && !Pieces.front().Ty->isPointerTy()) {
    Value *Address = cantFail(take(From, B.getPtrTy(), What));
    for (Parameter &P : Pieces) {
      P.Shadows.push_back(P.Ty->isFPOrFPVectorTy() ? Address : B.CreateLoad(P.Ty, Address));
      Address = B.CreatePtrAdd(Address, B.getInt64(Call.getDataLayout().getPointerSize()));
    }
    return Error::success();
  }
  Expected<Values> Given = readValue(From, How, What);
  if (!Given)
    return Given.takeError();
  if (Given->size() != Pieces.size())
    return refuse(What + " of " + Name + " is not the kind of struct that the parameter is",
                  "pass a shadow of the parameter's type");
  for (auto [P, V] : zip(Pieces, *Given))
    P.Shadows.push_back(V);
  return Error::success();
}

/// Reads what follows an argument: its shadows, or in a batch the values of its other lanes.
Error Reader::readLanes(MutableArrayRef<Parameter> Pieces, const Marking &How) {
  bool InBatch = R.Kind == EntryPoint::Batch;
  if (How.Stride && (Pieces.size() > 1 || !Pieces.front().Ty->isPointerTy()))
    return refuse(nameOfNext() + " of " + Name + " is given a stride, but is not a pointer",
                  "list its values for the lanes one after another");
  for (unsigned Lane = InBatch; Lane < R.Width; Lane++) {
    if (How.Stride && Lane) {
      Values &Lanes = InBatch ? Pieces.front().Primals : Pieces.front().Shadows;
      Pieces.front().Strided = !isa<ConstantPointerNull>(Lanes.front());
      Value *Offset = B.CreateMul(How.Stride, B.getInt64(Pieces.front().Strided ? Lane : 0));
      Lanes.push_back(B.CreatePtrAdd(Lanes.front(), Offset));
    } else if (InBatch) {
      Expected<Values> Given = readValue(Rest, How, "lane " + Twine(Lane) + " of " + nameOfNext());
      if (!Given)
        return Given.takeError();
      if (Given->size() != Pieces.size())
        return missing("a part of " + nameOfNext(), Name);
      for (auto [P, V] : zip(Pieces, *Given))
        P.Primals.push_back(V);
    } else if (Error E = readShadow(Pieces, How)) {
      return E;
    }
  }
  return Error::success();
}

Error Reader::readArgument() {
  Position++;
  Expected<Marking> How = readMarking();
  if (!How)
    return How.takeError();
  Expected<Values> Given = readValue(Rest, *How, nameOfNext());
  if (!Given)
    return Given.takeError();
  SmallVector<Parameter, 2> Pieces;
  Marker Whole = How->Kind;
  for (auto [V, Leaf] : zip(*Given, Unread)) {
    Pieces.push_back({Parameter::Constant, Leaf.Ty, {V}, {}, Leaf.Of->getParamByValType()});
    // Unmarked, a struct is duplicated if any of its pieces would be.
    if (How->Kind == Marker::None && Whole != Marker::Dup &&
        (Whole != Marker::Out || Leaf.Ty->isPointerTy()))
      Whole = defaultMarker(Leaf.Ty);
  }
  Previous = Whole;
  auto IsFloat = [](const Parameter &P) { return P.Ty->isFPOrFPVectorTy() || P.InMemory; };
  if (Whole == Marker::Out && (none_of(Pieces, IsFloat) || R.M == Mode::Forward))
    return refuse(nameOfNext() + " of " + Name + " is marked enzyme_out, but " +
                      (IsFloat(Pieces.front()) ? "forward mode returns no gradient"
                                               : "it is " + describeType(*Pieces.front().Ty)),
                  "mark it enzyme_dup and pass a shadow after it");
  bool HasShadow = Whole == Marker::Dup || Whole == Marker::DupNoNeed;
  for (Parameter &P : Pieces)
    if (HasShadow)
      P.K = Whole == Marker::Dup ? Parameter::Duplicated : Parameter::Unneeded;
    else if (Whole == Marker::Out && IsFloat(P))
      P.K = Parameter::Returned;
  if (HasShadow || Whole == Marker::Vector)
    if (Error E = readLanes(Pieces, *How))
      return E;
  R.Parameters.append(Pieces);
  Unread = Unread.drop_front(Pieces.size());
  return Error::success();
}

Error Reader::readResultInMemory() {
  const Argument &A = *Unread.front().Of;
  Parameter P = {Parameter::Duplicated, A.getType(), {}, {}, A.getParamStructRetType()};
  bool IsSeeded = (R.Kind == EntryPoint::Reverse || R.Kind == EntryPoint::SplitAdjoint);
  for (unsigned Lane = 0; IsSeeded && !R.ConstantResult && Lane < R.Width; Lane++)
    if (Error E = take(Rest, P.Ty, "the seed of the result").moveInto(P.Shadows.emplace_back()))
      return E;
  R.Parameters.push_back(P);
  Unread = Unread.drop_front();
  return Error::success();
}

Error Reader::readSeeds() {
  if (R.Kind != EntryPoint::SplitAdjoint || R.ConstantResult || (R.Tape.Place && Rest.empty()))
    return Error::success();
  for (unsigned Lane = 0; Lane < R.Width; Lane++)
    for (const Leaf &L : leavesOf(R.Target->getReturnType()))
      if (L.Ty->isFPOrFPVectorTy())
        if (Error E = take(Rest, L.Ty, "the seed of the result").moveInto(R.Seeds.emplace_back()))
          return E;
  return Error::success();
}

/// A tape that is passed by value gets a place in memory.
Error Reader::readTape() {
  if (!usesTape(R.Kind) || R.Tape.Place)
    return Error::success();
  if (!startsWithValue(Rest) || (!R.Tape.Bytes && !Rest.front().V->getType()->isPointerTy()))
    return refuse("this request for " + Name + " does not end with a tape",
                  "pass last what __enzyme_augmentfwd returned, or use enzyme_tape in both calls");
  Operand First = Rest.front();
  Rest.pop_front();
  if (First.InMemory) {
    R.Tape.Place = First.V;
    return Error::success();
  }
  Values Pieces = {First.V};
  if (R.Tape.Bytes && startsWithValue(Rest)) {
    Pieces.push_back(Rest.front().V);
    Rest.pop_front();
  }
  SmallVector<Type *> Types(map_range(Pieces, [](Value *V) { return V->getType(); }));
  auto *Whole = StructType::get(B.getContext(), Types);
  R.Tape.Place = createLocal(B, Whole, "tape");
  for (auto [Index, V] : enumerate(Pieces))
    B.CreateStore(V, B.CreateStructGEP(Whole, R.Tape.Place, Index));
  return Error::success();
}

static Error checkTapeSize(const Request &R) {
  if (!R.Tape.Bytes)
    return Error::success();
  auto *Known = dyn_cast<ConstantInt>(R.Tape.Bytes);
  if (Known ? Known->getZExtValue() < R.Call->getDataLayout().getPointerSize() : R.returnsTape())
    return refuse(
        "the size of the tape for " + inQuotes(*R.Target) +
            (Known ? " is less than that of a pointer" : " is not a compile-time constant"),
        "write the size of the tape's type after enzyme_allocated");
  return Error::success();
}

/// Whether the request is declared to return what it gives.
static Error checkResult(const Request &R) {
  if (Error E = checkTapeSize(R))
    return E;
  const CallBase &Call = *R.Call;
  bool InMemory = typeReturnedInMemory(Call.getAttributes());
  Type *Declared = R.declaredType();
  Record Returned = R.returned();
  auto IsConstant = [](const Parameter &P) { return P.K == Parameter::Constant; };
  if (R.Kind == EntryPoint::Reverse && !Returned.count() && !Call.use_empty() &&
      all_of(R.Parameters, IsConstant))
    return refuse("every parameter of " + inQuotes(*R.Target) +
                      " is constant, so this request has no result",
                  "mark the parameter to differentiate by with enzyme_out");
  if (Declared->isVoidTy() || Returned.count() == 0 || Returned.isReturnedAs(Declared, InMemory) ||
      Returned.startsWith(Declared) || (Call.use_empty() && !InMemory))
    return Error::success();
  uint64_t Bytes = Call.getDataLayout().getTypeAllocSize(Declared);
  bool IsOpaque = R.returnsTape() ? R.Tape.Bytes != nullptr
                                  : R.M == Mode::Forward && !Declared->isFloatingPointTy();
  if (IsOpaque && Bytes == Returned.size())
    return Error::success();
  return refuse("this request for " + inQuotes(*R.Target) + " is declared to return " +
                    describeType(*Declared) + ", which does not match the " +
                    Twine(Returned.count()) + " value" + (Returned.count() == 1 ? "" : "s") +
                    " that it gives",
                "declare the result as a struct with one member of the right type for each");
}

static bool mayEndWithEmptyStruct(const Function &F) {
  SmallVector<SourceParameter> Own = recoverPrototype(F);
  return !Own.empty() && Own.back().MostEmptyBefore;
}

Error Reader::read() {
  if (Error E = readOptions())
    return E;
  if (R.Budget && (R.Kind != EntryPoint::Reverse || R.Width > 1 || mayBeNested(Call) ||
                   isGpu(tripleOf(*Call.getModule()))))
    return refuse("this request for " + Name + " can't be given a budget",
                  "remove the budget: it is for a plain gradient in one direction, on a CPU, that "
                  "is not differentiated again");
  if (R.Budget)
    R.Objections.push_back({B.CreateICmpSLE(R.Budget, B.getInt64(0)),
                            "the budget of this request for " + Name + " is not positive",
                            "give it in bytes, with a type of 64 bits from 2 GiB on"});
  if (R.Kind == EntryPoint::TapeSize)
    return Error::success();
  // A tape that is declared as the whole result leaves no room for more.
  Type *Declared = R.declaredType();
  auto *TapeBytes = dyn_cast_or_null<ConstantInt>(R.Tape.Bytes);
  if (R.returnsTape() && Declared->isSized() &&
      Call.getDataLayout().getTypeAllocSize(Declared) ==
          (TapeBytes ? TapeBytes->getZExtValue() : Call.getDataLayout().getPointerSize()))
    R.WantsResult = false;
  SmallVector<Formal> Formals;
  for (const Argument &A : R.Target->args())
    for (const Leaf &L : leavesOf(A.getType()))
      Formals.push_back({&A, L.Ty});
  for (Unread = Formals; !Unread.empty();)
    if (Error E = Unread.front().Of->hasStructRetAttr() ? readResultInMemory() : readArgument())
      return E;
  // Markers that are left were for empty structs at the end.
  while (!Rest.empty() && !startsWithValue(Rest) && mayEndWithEmptyStruct(*R.Target))
    Rest.pop_front();
  append_range(Rest, Interleaved);
  if (Error E = readSeeds())
    return E;
  if (Error E = readTape())
    return E;
  if (!Rest.empty())
    return refuse(
        "this request gives more arguments than " + Name + " has parameters",
        R.M == Mode::Reverse
            ? "remove them; in reverse mode a float takes no tangent, and nothing that is "
              "constant takes a shadow"
            : "remove them; nothing that is constant takes a shadow");
  return checkResult(R);
}

static bool haveSameActivities(const Request &One, const Request &Other) {
  return std::equal(One.Parameters.begin(), One.Parameters.end(), Other.Parameters.begin(),
                    [](const Parameter &P, const Parameter &Q) {
                      return P.K == Q.K && P.Primals.size() == Q.Primals.size();
                    });
}

/// Tries each choice of the markers that are for empty structs. Those that fit have to agree.
static Expected<Request> readAs(const Request &Blank, bool WholeStructs) {
  std::optional<Request> Fitting;
  Error Misfit = Error::success();
  for (unsigned Choice = 0, Doubts = 0; Choice < 1U << Doubts; Choice++) {
    Request R = Blank;
    Reader Read(R, {WholeStructs, Choice});
    Error E = Read.read();
    Doubts = std::max(Doubts, Read.doubts());
    if (E) {
      Misfit ? consumeError(std::move(E)) : void(Misfit = std::move(E));
    } else if (!Fitting) {
      Fitting = std::move(R);
    } else if (!haveSameActivities(*Fitting, R)) {
      Fitting->Objections.push_back(
          {ConstantInt::getTrue(R.Call->getContext()),
           "a marker in this request for " + inQuotes(*R.Target) +
               " may be for an empty struct, which is not passed, or for the argument after it",
           "give both of them a marker"});
    }
  }
  if (!Fitting)
    return Misfit;
  consumeError(std::move(Misfit));
  return *Fitting;
}

Expected<Request> readRequest(CallBase &Call) {
  auto *Target = dyn_cast_or_null<Function>(targetOf(Call));
  if (!Target)
    return refuse("the function to differentiate is not known at compile time, and none whose "
                  "address this source file takes fits the request",
                  "name it in the request, or check the arguments and take its address in this "
                  "file; for a function object, name a function that takes it and calls it");
  if (Target->isVarArg())
    return refuse(inQuotes(*Target) + " takes variable arguments",
                  "differentiate a function with fixed parameters that calls it");
  EntryPoint Kind = entryPointOf(*cast<Function>(Call.getCalledOperand()));
  bool IsForward =
      is_contained({EntryPoint::Forward, EntryPoint::SplitTangent, EntryPoint::Batch}, Kind);
  Request Plain = {&Call, Target, Kind, IsForward ? Mode::Forward : Mode::Reverse};
  Plain.WantsResult = Kind == EntryPoint::AugmentedPrimal || Kind == EntryPoint::Batch;
  // Other readings, for a request that does not fit the plain one: Enzyme's of markers before
  // structs, and for an augmented primal the defaults of the forward mode that may follow it.
  SmallVector<std::pair<Request, bool>, 2> Others = {{Plain, false}};
  if (Kind == EntryPoint::AugmentedPrimal)
    Others.emplace_back(Plain, true).first.M = Mode::Forward;
  Expected<Request> Read = readAs(Plain, /*WholeStructs=*/true);
  if (Read)
    return Read;
  for (auto &[Blank, WholeStructs] : Others)
    if (std::optional<Request> Other = expectedToOptional(readAs(Blank, WholeStructs))) {
      consumeError(Read.takeError());
      return *Other;
    }
  return Read;
}

} // namespace kinase
