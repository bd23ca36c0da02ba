// The transfer functions of calls that are not looked into, and the ways through the outside.
//
// A timeline's moments are twice the positions. What the program stores comes at the even moment,
// where a call reads too, and what the call writes comes at the odd one after it.
#include "Analysis/DataFlow.h"

#include "Analysis/Media.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {

using Usage = LibraryFunction::Use;

static uint64_t readingMoment(Site S) { return 2 * S.span().Last; }
static uint64_t writingMoment(Site S) { return 2 * S.span().First + 1; }

static bool isWritable(Slot Pointer) {
  return Pointer.Target && (Pointer.Origins & (FromShadowed | FromForeign));
}

void DataFlow::shareWrite(Site S, Slot Pointer, Vertex From) {
  if (Shared.isUnreached() || !isWritable(Pointer) || From == NoId)
    return;
  if (uint64_t Since = Shared.readableFrom(Pointer.Target.Node); Since != Outside::Never)
    add(From, at(Shown, 2 * std::max(Since, S.span().First)), LowBits);
  if (Shared.mayLeadAnywhere(Pointer)) {
    Vertex Through = create();
    add(From, Through);
    addStep({S, Through, at(Written, writingMoment(S))}, Unseen);
  }
}

void DataFlow::shareRead(Site S, Slot Pointer, Vertex To) {
  if (Shared.isUnreached() || !isWritable(Pointer))
    return;
  if (Shared.writableFrom(Pointer.Target.Node) <= S.span().Last)
    add(at(Written, readingMoment(S)), To);
  if (Shared.mayLeadAnywhere(Pointer)) {
    Vertex Through = create();
    add(Through, To);
    addStep({S, at(Shown, readingMoment(S)), Through}, Unseen);
  }
}

/// The caller's active memory has derivatives from the start, and is an output at the end.
void DataFlow::shareCallersMemory() {
  if (Shared.isUnreached())
    return;
  for (unsigned Id : Graph.nodesWith(Visible)) {
    if (uint64_t Since = Shared.readableFrom(Id); Since != Outside::Never)
      add(Activity.bytesOf({Id}), at(Shown, 2 * Since), LowBits);
    if (Shared.writableFrom(Id) != Outside::Never)
      add(at(Written, Outside::Never), Activity.bytesOf({Id}));
  }
}

/// An empty path stands for any file.
void DataFlow::writeFile(StringRef Path, uint64_t Moment, Vertex From) {
  add(From, at(Files[Path], Moment));
  add(From, at(AllFiles, Moment));
}

void DataFlow::readFile(StringRef Path, uint64_t Moment, Vertex To) {
  add(at(Path.empty() ? AllFiles : Files[Path], Moment), To);
  add(at(Files[""], Moment), To);
}

/// Whether a function that has no row in the table is known to give what files hold.
static bool readsFiles(const CallBase &Call) {
  return is_contained({"mmap",
                       "mmap64",
                       "readv",
                       "preadv",
                       "recv",
                       "recvfrom",
                       "recvmsg",
                       "popen",
                       "fmemopen",
                       "open_memstream",
                       "fgetwc",
                       "fgetws",
                       "getw",
                       "vfscanf",
                       "__isoc99_vfscanf",
                       "__isoc23_vfscanf",
                       "gzread",
                       "gzgets",
                       "_FortranAioInputDescriptor",
                       "_FortranAioInputNamelist",
                       "_FortranAioInputDerivedType"},
                      Call.getCalledOperand()->getName());
}

/// Says whether the stream may keep text in memory too.
bool DataFlow::useStream(const Step &Call, const Value *Stream, Usage How) {
  Site S = Call.At;
  Medium Where = mediumOf(*S.In, Stream);
  if (Where.MayBeFile && How != Usage::Out)
    readFile(Where.Path, readingMoment(S), Call.From);
  if (Where.MayBeFile && How != Usage::In)
    writeFile(Where.Path, writingMoment(S), Call.To);
  return Where.MayBeMemory;
}

void DataFlow::shareText(const Step &Call, Vertex Characters) {
  add(Characters, Call.From);
  add(Call.To, Characters);
}

void DataFlow::useArgument(const Step &Call, unsigned Index, Usage How, uint64_t Size) {
  Site S = Call.At;
  Value *Argument = S.instruction().getOperand(Index);
  Slot Pointer = Types.of(*S.In, Argument);
  auto Read = [&](Vertex Place) { add(Place, Call.From); };
  auto Write = [&](Vertex Place) { add(Call.To, Place); };
  if (How == Usage::Variable)
    return Read(at(Written, readingMoment(S)));
  if (How == Usage::KeepsText)
    shareText(Call, Kept);
  if (is_contained({Usage::Out, Usage::In, Usage::InOut}, How) && !useStream(Call, Argument, How))
    return;
  if (How == Usage::PointsToText)
    for (const Cell &C : Graph.cellsAt(Pointer.Target, 1, PointerFacet))
      shareText(Call, of(Graph.targetOf(C), Text));
  if (is_contained({Usage::Nothing, Usage::Length, Usage::Path, Usage::PointsToText}, How))
    return;
  if (!Argument->getType()->isPointerTy())
    return (void)for_each(suppliedLeaves(Argument), [&](const Value *V) { Read(of(S, V)); });
  if (!isWritable(Pointer))
    return;

  if (How == Usage::Parses || How == Usage::WritesBytes) {
    Write(of(Pointer.Target, Text));
    if (How == Usage::Parses)
      forEachFloatBeneath(S, Pointer, Size, Write);
    else
      forEachPlace(S, Pointer, Size, Write);
    return shareWrite(S, Pointer, Call.To);
  }
  Read(of(Pointer.Target, Text));
  // A reference is to a string or a stream, whose own members are no characters.
  bool IsReference = cast<CallBase>(S.instruction()).getParamDereferenceableBytes(Index);
  if (How == Usage::ReadsBytes && !IsReference) {
    forEachPlace(S, Pointer, Size, Read);
  } else if (How == Usage::ReadsAll) {
    Read(of(Pointer.Target, Readable));
    Read(Activity.readableFrom(Pointer.Target));
  } else if (How != Usage::ReadsText && How != Usage::ReadsBytes) {
    Write(of(Pointer.Target, Text));
  }
  if ((How == Usage::ReadsText || How == Usage::EditsText) && !IsReference)
    for_each(rawCellsAt(Pointer.Target, 1, only(IntegerFacet)), Read);
  if (How == Usage::ReadsText || How == Usage::ReadsBytes || How == Usage::ReadsAll)
    shareRead(S, Pointer, Call.From);
}

void DataFlow::visitLibraryCall(Site S, const LibraryFunction &Known) {
  auto &Call = cast<CallBase>(S.instruction());
  if (Known.allocates() && Known.Second != LibraryFunction::None)
    append_range(IntegerSources,
                 rawCellsAt(Types.of(*S.In, &Call).Target, UnknownSize, only(IntegerFacet)));
  if (Known.K == LibraryFunction::AllocateThrown)
    add(of(Types.of(*S.In, &Call).Target, Text), of(Types.caught(), Text));
  if (Known.Uses == "-")
    return;
  Step Through = {S, create(), create(/*IsRaw=*/true)};
  addStep(Through, Unseen);
  for (unsigned Index : seq(Call.arg_size()))
    useArgument(Through, Index, Known.useOf(Call, Index),
                Known.bytesAt(Call, Index).value_or(UnknownSize));
  for (const Value *Result : receivedLeaves(&Call)) {
    if (Address Target = Types.of(*S.In, Result).Target) {
      shareText(Through, of(Target, Text));
    } else if (Result && (Known.Uses.ends_with(">") || !Result->getType()->isIntegerTy() ||
                          Result->getType()->isIntegerTy(8))) {
      add(Through.To, of(S, Result));
    }
  }
}

/// `Changes` is the vertex for what the call does to floats in memory.
void DataFlow::giveToUnknown(const Step &Through, Vertex Changes, const Value *Operand) {
  Site S = Through.At;
  const Instruction &I = S.instruction();
  const auto *Call = dyn_cast<CallBase>(&I);
  add(of(S, Operand), Through.From);
  if (Operand->getType()->isPointerTy()) {
    Medium Where = mediumOf(*S.In, Operand);
    if ((getConstantStringInfo(Operand, Where.Path) && Files.count(Where.Path) &&
         !Where.Path.empty()) ||
        !Where.MayBeMemory)
      readFile(Where.Path, readingMoment(S), Through.From);
  }

  // Assembly that follows a pointer in a register seldom says so.
  bool IsAssembly = Call && Call->isInlineAsm();
  Slot Pointer = Types.of(*S.In, Operand);
  if (!isWritable(Pointer) || !(IsAssembly || I.mayReadOrWriteMemory()))
    return;
  bool IsResult = Call && Call->hasStructRetAttr() && Operand == Call->getArgOperand(0);
  bool IsShadowed = Pointer.Origins & FromShadowed;
  if (keepsArguments(S) && (Pointer.Origins & FromForeign))
    for (Address A : Shared.knownArguments()) {
      add(of(A, Readable), Through.From, LowBits);
      add(Activity.readableFrom(A), Through.From, LowBits);
    }
  add(of(Pointer.Target, Text), Through.From);
  add(Through.To, of(Pointer.Target, Text));
  if (keepsArguments(S) && !IsResult)
    return;
  if (!IsResult) {
    add(of(Pointer.Target, Readable), Through.From, LowBits);
    add(IsShadowed ? Activity.readableFrom(Pointer.Target) : NoId, Through.From, LowBits);
    shareRead(S, Pointer, Through.From);
  }
  if (IsAssembly || I.mayWriteToMemory()) {
    add(Changes, of(Pointer.Target, Writable));
    add(Changes, IsShadowed ? Activity.writableFrom(Pointer.Target) : NoId);
  }
}

/// The default transfer function.
void DataFlow::visitUnknownCall(Site S) {
  Instruction &I = S.instruction();
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!S.In->Code.Live.contains(I.getParent()))
    return;
  Step Through = {S, create(), create()};
  addStep(Through, Unseen);
  // An indirect call out of the file is seldom made, and then mostly to the library's streams. So
  // it is not suspected of making floats from text, but only from the floats that it is given.
  Vertex Changes = Through.To;
  if (Call && Call->isIndirectCall())
    Steps.push_back({S, Through.From, Changes = create()});
  for (const Value *Operand : Call ? suppliedLeaves(*Call) : Values(I.operand_values()))
    giveToUnknown(Through, Changes, Operand);
  for (const Value *Result : receivedLeaves(&I)) {
    add(Through.To, of(S, Result));
    // So that one obstacle does not hide the next.
    add(Through.From, Result && !hasRawType(Result) ? of(S, Result) : NoId, LowBits);
    add(Through.To, of(Types.of(*S.In, Result).Target, Writable));
  }
  if (Call && readsFiles(*Call))
    readFile("", Outside::Never, Through.From);
  if (!reachesOutside(S))
    return;
  add(at(Shown, readingMoment(S)), Through.From);
  if (!Call->isInlineAsm() && !I.mayWriteToMemory())
    return;
  writeFile("", writingMoment(S), Changes);
  for (Timeline *Line : {&Shown, &Written})
    add(Changes, at(*Line, writingMoment(S)));
}

/// The activity analysis has its edges, apart from those through the outside.
void DataFlow::visitRuledCall(Site S) {
  Vertex Self = Activity.vertexOf(S);
  for (const TypeAnalysis::Access &A : Types.accessesOf(S)) {
    if (A.Does.Reads && A.Does.mayHoldFloats())
      shareRead(S, A.Pointer, Self);
    if (A.Does.Writes && A.Does.mayHoldFloats())
      shareWrite(S, A.Pointer, Self);
  }
  if (!S.effects())
    for (const Value *Argument : suppliedLeaves(cast<CallBase>(S.instruction()))) {
      shareRead(S, Types.of(*S.In, Argument), Self);
      shareWrite(S, Types.of(*S.In, Argument), Self);
    }
}

} // namespace kinase
