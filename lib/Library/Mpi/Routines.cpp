#include "Library/Mpi/Routines.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/GlobalVariable.h"

using namespace llvm;

namespace kinase::mpi {

#define SENT "sendbuf sendcount sendtype "
#define RECEIVED "recvbuf recvcount recvtype "
#define SENT_BLOCKS "sendbuf sendcounts senddispls sendtype "
#define RECEIVED_BLOCKS "recvbuf recvcounts recvdispls recvtype "
#define COLLECTIVE(Kind) "collective", "collective", "collective", Kind

// clang-format off
static constexpr Routine Routines[] = {
    {"Send Rsend",   SENT "dest sendtag comm",         "send", "send", "message"},
    {"Ssend",        SENT "dest sendtag comm",         "send", "send", "message", SynchronousSend},
    {"Bsend",        SENT "dest sendtag comm",         "send", "send", "message", BufferedSend},
    {"Isend Irsend", SENT "dest sendtag comm handles", "send", "send", "message"},
    {"Issend",       SENT "dest sendtag comm handles", "send", "send", "message", SynchronousSend},
    {"Ibsend",       SENT "dest sendtag comm handles", "send", "send", "message", BufferedSend},

    {"Recv",     RECEIVED "source recvtag comm status",  "receive", "receive", "message"},
    {"Irecv",    RECEIVED "source recvtag comm handles", "receive", "post",    "message"},
    {"Sendrecv", SENT "dest sendtag " RECEIVED "source recvtag comm status", "exchange", "exchange", "message"},
    {"Sendrecv_replace", RECEIVED "dest sendtag source recvtag comm status", "exchange", "exchange", "message", ReceiveInPlace},

    {"Send_init Rsend_init", SENT "dest sendtag comm handles", "prepare", "prepare", ""},
    {"Ssend_init",           SENT "dest sendtag comm handles", "prepare", "prepare", "", SynchronousSend},
    {"Bsend_init",           SENT "dest sendtag comm handles", "prepare", "prepare", "", BufferedSend},
    {"Recv_init", RECEIVED "source recvtag comm handles", "prepare", "prepare", "", PlainReceive},
    {"Start",     "handles",                              "startall", "startall", "message"},
    {"Startall",  "requests handles",                     "startall", "startall", "message"},

    {"Wait",               "handles status",                          "complete", "complete", "message"},
    {"Test",               "handles flag status",                     "complete", "complete", "message"},
    {"Waitall",            "requests handles status",                 "complete", "complete", "message"},
    {"Testall",            "requests handles flag status",            "complete", "complete", "message"},
    {"Waitany",            "requests handles outcome status",         "complete", "complete", "message"},
    {"Testany",            "requests handles outcome flag status",    "complete", "complete", "message"},
    {"Waitsome Testsome",  "requests handles outcome indices status", "complete", "complete", "message"},
    {"Request_free",       "handles",                                 "abandon",  "abandon",  ""},
    {"Cancel",             "handles",                                 "cancel",   "",         ""},
    {"Request_get_status", "request flag status",                     "query",    "",         ""},

    {"Pack",   SENT "packedbuf packedsize outcome comm",         "pack", "pack", "packing"},
    {"Unpack", "packedbuf packedsize outcome " RECEIVED "comm", "pack", "pack", "packing", PlainReceive},

    {"Bcast",     RECEIVED "root comm",               COLLECTIVE(Bcast)},
    {"Reduce",    "sendbuf " RECEIVED "op root comm", COLLECTIVE(Reduce)},
    {"Allreduce", "sendbuf " RECEIVED "op comm",      COLLECTIVE(Allreduce)},
    {"Gather",    SENT RECEIVED "root comm",          COLLECTIVE(Gather)},
    {"Scatter",   SENT RECEIVED "root comm",          COLLECTIVE(Scatter)},
    {"Allgather", SENT RECEIVED "comm",               COLLECTIVE(Allgather)},
    {"Alltoall",  SENT RECEIVED "comm",               COLLECTIVE(Alltoall)},

    {"Scan",                 "sendbuf " RECEIVED "op comm",                 COLLECTIVE(Scan)},
    {"Exscan",               "sendbuf " RECEIVED "op comm",                 COLLECTIVE(Exscan)},
    {"Reduce_scatter_block", "sendbuf " RECEIVED "op comm",                 COLLECTIVE(ReduceScatter)},
    {"Reduce_scatter",       "sendbuf recvbuf sendcounts recvtype op comm", COLLECTIVE(ReduceScatterv)},

    {"Gatherv",    SENT RECEIVED_BLOCKS "root comm",   COLLECTIVE(Gatherv)},
    {"Scatterv",   SENT_BLOCKS RECEIVED "root comm",   COLLECTIVE(Scatterv)},
    {"Allgatherv", SENT RECEIVED_BLOCKS "comm",        COLLECTIVE(Allgatherv)},
    {"Alltoallv",  SENT_BLOCKS RECEIVED_BLOCKS "comm", COLLECTIVE(Alltoallv)},

    {"Get_count",                 "status recvtype outcome", "count",    "",     ""},
    {"Get_elements",              "status recvtype outcome", "elements", "",     ""},
    {"Comm_free Comm_disconnect", "handles",                 "",         "free", ""},
};
// clang-format on
#undef SENT
#undef RECEIVED
#undef SENT_BLOCKS
#undef RECEIVED_BLOCKS
#undef COLLECTIVE

#define AT(Member) offsetof(MpiCall, Member)
static constexpr Parameter Parameters[] = {
    {"sendbuf", Parameter::Sent, AT(Sent)},
    {"sendcount", Parameter::Integer, AT(Sent.Count)},
    {"sendcounts", Parameter::Numbers, AT(Sent.Counts)},
    {"senddispls", Parameter::Numbers, AT(Sent.Displacements)},
    {"sendtype", Parameter::Handle, AT(Sent.Type)},
    {"dest", Parameter::Integer, AT(Sent.Peer)},
    {"sendtag", Parameter::Integer, AT(Sent.Tag)},
    {"recvbuf", Parameter::Received, AT(Received)},
    {"recvcount", Parameter::Integer, AT(Received.Count)},
    {"recvcounts", Parameter::Numbers, AT(Received.Counts)},
    {"recvdispls", Parameter::Numbers, AT(Received.Displacements)},
    {"recvtype", Parameter::Handle, AT(Received.Type)},
    {"source", Parameter::Integer, AT(Received.Peer)},
    {"recvtag", Parameter::Integer, AT(Received.Tag)},
    {"packedbuf", Parameter::Packed, AT(Packed)},
    {"packedsize", Parameter::Integer, AT(Packed.Count)},
    {"op", Parameter::Handle, AT(Op)},
    {"root", Parameter::Integer, AT(Root)},
    {"comm", Parameter::Handle, AT(Comm)},
    {"request", Parameter::Handle, AT(Request)},
    {"requests", Parameter::Integer, AT(RequestCount)},
    {"handles", Parameter::Output, AT(Handles)},
    {"status", Parameter::Output, AT(Status)},
    {"outcome", Parameter::Output, AT(Outcome)},
    {"flag", Parameter::Output, AT(Flag)},
    {"indices", Parameter::Output, AT(Indices)},
};
#undef AT

SmallVector<Parameter, 12> Routine::parameters() const {
  SmallVector<Parameter, 12> Result;
  auto Add = [&](StringRef Word) {
    Result.push_back(*find_if(Parameters, [&](const Parameter &P) { return P.Name == Word; }));
  };
  for_each(split(Signature, ' '), Add);
  if (IsNonblocking)
    Add("handles");
  return Result;
}

bool Routine::fits(const FunctionType &Ty) const {
  SmallVector<Parameter, 12> Own = parameters();
  return Ty.getReturnType()->isIntegerTy(32) && Own.size() == Ty.getNumParams() &&
         all_of(zip(Own, Ty.params()), [](const auto &Pair) {
           auto [P, Given] = Pair;
           return Given->isPointerTy() ? P.K != Parameter::Integer
                                       : Given->isIntegerTy(32) && P.K <= Parameter::Handle;
         });
}

bool Routine::takes(StringRef Name) const { return is_contained(split(Signature, ' '), Name); }

Value *Routine::argument(const CallBase &Call, StringRef Name) const {
  for (auto [Index, P] : enumerate(parameters()))
    if (P.Name == Name)
      return Call.getArgOperand(Index);
  return nullptr;
}

const Routine *findRoutine(StringRef Symbol) {
  static const StringMap<Routine> ByName = [] {
    StringMap<Routine> Result;
    for (const Routine &R : Routines)
      for (StringRef Name : split(R.Names, ' ')) {
        Result.try_emplace(Name, R);
        if (R.Reverse == "collective")
          Result.try_emplace("I" + Name.lower(), R).first->second.IsNonblocking = true;
      }
    return Result;
  }();
  auto Found = Symbol.consume_front("MPI_") ? ByName.find(Symbol) : ByName.end();
  return Found == ByName.end() ? nullptr : &Found->second;
}

static bool isHandle(const Value *V, StringRef InOpenMpi, uint32_t InMpich) {
  if (const auto *Number = dyn_cast<ConstantInt>(V))
    return Number->equalsInt(InMpich);
  StringRef Name = isa<GlobalVariable>(V) ? V->getName() : "";
  return Name.consume_front("ompi_mpi_") && Name == InOpenMpi;
}

std::optional<Elements> elementsOf(const Value *Datatype) {
  struct Row {
    StringLiteral InOpenMpi;
    uint32_t InMpich;
  };
#define ROW(Name, InMpich) {#Name, InMpich},
  static constexpr Row Floats[] = {KINASE_MPI_FLOATS(ROW)}, Integers[] = {KINASE_MPI_INTEGERS(ROW)},
                       Bytes[] = {KINASE_MPI_BYTES(ROW)};
#undef ROW
  for (auto [K, Rows] : {std::pair(Elements::Floats, ArrayRef(Floats)),
                         {Elements::Integers, Integers},
                         {Elements::Bytes, Bytes}})
    for (const Row &R : Rows)
      if (isHandle(Datatype, R.InOpenMpi, R.InMpich))
        return Elements{K, KINASE_MPI_WIDTH(R.InMpich)};
  return std::nullopt;
}

Effects::Operand bufferOf(const Value *Datatype, const Value *Count, bool Reads, bool Writes) {
  std::optional<Elements> Named = elementsOf(Datatype);
  LLVMContext &Context = Datatype->getContext();
  if (!Named)
    return {Reads, Writes};
  if (Named->K == Elements::Floats)
    return {Reads, Writes,
            Named->Width == sizeof(float) ? Type::getFloatTy(Context) : Type::getDoubleTy(Context)};
  Effects::Operand Integers = {Reads, Writes, Type::getInt8Ty(Context)};
  const auto *Known = dyn_cast_or_null<ConstantInt>(Count);
  uint64_t Bytes = Known ? Known->getZExtValue() * Named->Width : 0;
  if (Named->Width && (Bytes || !Known))
    Integers.Copies = {Bytes, Named->K == Elements::Bytes};
  return Integers;
}

Effects::Operand handlesOf(const CallBase &Call) {
  return {true, true, Type::getInt8Ty(Call.getContext())};
}

bool isDatatype(const Value *V) {
  constexpr uint32_t MpichKind = 0x3F000000, MpichDatatype = 0x0C000000;
  if (const auto *Number = dyn_cast<ConstantInt>(V))
    return Number->getBitWidth() == 32 && (Number->getZExtValue() & MpichKind) == MpichDatatype;
  const auto *Global = dyn_cast<GlobalVariable>(V);
  const auto *Ty = Global ? dyn_cast<StructType>(Global->getValueType()) : nullptr;
  return Ty && Ty->hasName() && Ty->getName().contains("ompi_predefined_datatype_t");
}

static bool isPair(const Value *Datatype) {
#define IS(Name, InMpich) isHandle(Datatype, #Name, InMpich),
  return is_contained({KINASE_MPI_PAIRS(IS)}, true);
#undef IS
}

bool isPackedDatatype(const Value *Datatype) { return isHandle(Datatype, "packed", MpichPacked); }

Cargo::Cargo(ArrayRef<Value *> Datatypes, bool PacksFloats) {
  for (const Value *Datatype : Datatypes) {
    if (!Datatype)
      continue;
    if (std::optional<Elements> Named = elementsOf(Datatype))
      (Named->K == Elements::Floats  ? Floats
       : Named->K == Elements::Bytes ? Bytes
                                     : Integers) = true;
    else if (isPair(Datatype) || (PacksFloats && isPackedDatatype(Datatype)))
      Floats = true;
    else
      (isDatatype(Datatype) ? Opaque : Unknown) = true;
  }
}

bool hasUnsupportedOperation(const Routine &R, const CallBase &Call) {
  const Value *Op = R.argument(Call, "op"), *Datatype = R.argument(Call, "recvtype");
  if (!isa_and_nonnull<Constant>(Op) || isHandle(Op, "op_sum", MpichSum))
    return false;
  bool IsScan = is_contained({"Scan", "Exscan"}, R.Names);
  if (isPair(Datatype))
    return IsScan ||
           (!isHandle(Op, "op_minloc", MpichMinloc) && !isHandle(Op, "op_maxloc", MpichMaxloc));
  std::optional<Elements> Named = elementsOf(Datatype);
  return Named && Named->K == Elements::Floats &&
         (IsScan || (!isHandle(Op, "op_min", MpichMin) && !isHandle(Op, "op_max", MpichMax)));
}

} // namespace kinase::mpi
