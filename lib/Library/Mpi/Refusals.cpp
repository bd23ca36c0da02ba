// A call needs a derivative if it may move active data of this rank, which the analyses find out
// from its effects. It is also refused, as a collective, if other ranks may count on one.
#include "Library/Mpi/Refusals.h"

#include "Library/Mpi/Routines.h"
#include "Support/Diagnostics.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase::mpi {

/// Whether a function takes the addresses of several objects. Unoptimised code loads a pointer from
/// its variable for each use.
static bool measuresSeveralObjects(const Function &GetAddress) {
  DenseMap<const Function *, const Value *> Objects;
  return any_of(GetAddress.users(), [&](const User *U) {
    const auto *Call = dyn_cast<CallBase>(U);
    if (!Call || Call->arg_empty())
      return true;
    const Value *Object = getUnderlyingObject(Call->getArgOperand(0), /*MaxLookup=*/0);
    if (const auto *Load = dyn_cast<LoadInst>(Object);
        Load && isa<AllocaInst>(Load->getPointerOperand()))
      Object = Load->getPointerOperand();
    return Objects.try_emplace(Call->getFunction(), Object).first->second != Object;
  });
}

static bool mayMapSharedMemory(const User *Mapping) {
  constexpr unsigned FlagsOperand = 3, Shared = 1;
  const auto *Call = dyn_cast<CallBase>(Mapping);
  const auto *Flags = Call && Call->arg_size() > FlagsOperand
                          ? dyn_cast<ConstantInt>(Call->getArgOperand(FlagsOperand))
                          : nullptr;
  return !Flags || (Flags->getZExtValue() & Shared);
}

bool startsOwnRequests(const CallBase &Start) {
  if (Start.arg_empty())
    return false;
  SmallVector<const Value *> Addresses = {
      getUnderlyingObject(Start.getArgOperand(Start.arg_size() - 1))};
  if (!isa<AllocaInst>(Addresses.front()))
    return false;
  while (!Addresses.empty())
    for (const User *U : Addresses.pop_back_val()->users()) {
      const auto *Call = dyn_cast<CallBase>(U);
      std::optional<Conduct> Does =
          Call ? conductOf(Call->getCalledOperand()->getName()) : std::nullopt;
      if (isa<GetElementPtrInst>(U))
        Addresses.push_back(U);
      else if (!isa<LoadInst>(U) && !(Call && Call->isLifetimeStartOrEnd()) &&
               (!Does || Does == Conduct::Keeps))
        return false;
    }
  return true;
}

/// Without one-sided calls there is no other use for that than to share memory.
static bool synchronizesUnusedWindows(const Module &M) {
  auto Synchronizes = [](const Function &F) {
    return conductOf(F.getName()) == Conduct::Synchronizes &&
           F.getName().starts_with_insensitive("MPI_Win_") &&
           !F.getName().contains_insensitive("_free") && !F.getName().contains_insensitive("_info");
  };
  return any_of(M, Synchronizes) &&
         none_of(M, [](const Function &F) { return conductOf(F.getName()) == Conduct::Remote; });
}

static bool mayStartAnyRequest(const User *Start) {
  return !isa<CallBase>(Start) || !startsOwnRequests(*cast<CallBase>(Start));
}

/// Whether a call to a routine with a buffer may name a datatype that has floats.
static bool mayNameFloats(const Function &F, bool PacksFloats) {
  const Routine *R = findRoutine(F.getName());
  auto MayHaveFloats = [&](const CallBase &Call) {
    Cargo Moved = R->cargoOf(Call, PacksFloats);
    return Moved.Floats || Moved.Unknown;
  };
  return R && R->fits(*F.getFunctionType()) && any_of(F.users(), [&](const User *U) {
           const auto *Call = dyn_cast<CallBase>(U);
           return !Call || Call->getCalledFunction() != &F || MayHaveFloats(*Call);
         });
}

static bool mayStartFloats(const Module &M, bool PacksFloats) {
  bool Starts = false, MayBeFloats = false;
  for (const Function &F : M) {
    std::optional<Conduct> Does = conductOf(F.getName());
    Starts |= Does == Conduct::Starts;
    MayBeFloats |= (Does == Conduct::Starts && any_of(F.users(), mayStartAnyRequest)) ||
                   (Does == Conduct::Prepares && mayNameFloats(F, PacksFloats));
  }
  return Starts && MayBeFloats;
}

SideChannels::SideChannels(const Module &M) {
  for (const Function &F : M) {
    StringRef Symbol = F.getName();
    SharesMemory |= is_contained({"MPI_Win_allocate_shared", "MPI_Win_shared_query", "MPI_Win_sync",
                                  "mpi_win_allocate_shared_", "mpi_win_shared_query_",
                                  "mpi_win_sync_", "shm_open", "shmat"},
                                 Symbol);
    SharesMemory |=
        is_contained({"mmap", "mmap64"}, Symbol) && any_of(F.users(), mayMapSharedMemory);
    SpansObjects |=
        is_contained({"MPI_Get_address", "MPI_Address"}, Symbol) && measuresSeveralObjects(F);
    WritesFiles |= conductOf(Symbol) == Conduct::WritesFile ||
                   is_contained({"fwrite", "write", "pwrite", "pwrite64"}, Symbol);
    PacksFloats |= is_contained({"MPI_Pack", "MPI_Unpack"}, Symbol) && mayNameFloats(F, false);
  }
  SharesMemory |= synchronizesUnusedWindows(M);
  StartsFloats = mayStartFloats(M, PacksFloats);
  HasNonblockingCollectives = any_of(M, [&](const Function &F) {
    const Routine *R = findRoutine(F.getName());
    return R && R->IsNonblocking && mayNameFloats(F, PacksFloats);
  });
}

bool SideChannels::mayLeaveBuffer(const CallBase &Call) const {
  return none_of(Call.args(), isDatatype) &&
         (SpansObjects || any_of(Call.args(), IsaPred<ConstantPointerNull>));
}

namespace {
class RefusingRule final : public CallRule {
public:
  RefusingRule(Conduct Does, Mode M, SideChannels Channels)
      : Does(Does), M(M), Channels(Channels) {}

  Error verifyCall(const CallBase &Call) const override;
  std::optional<Effects> effectsOf(const CallBase &Call) const override;
  Replay replayOf(const CallBase &) const override { return Replay::Skipped; }
  void define(const Emission &) const override { llvm_unreachable("every call is refused"); }

private:
  /// Without a signature, only the predefined datatypes among the arguments are known.
  Cargo cargoOf(const CallBase &Call) const {
    return {Values(make_filter_range(Call.args(), isDatatype)), Channels.PacksFloats};
  }
  bool isAlwaysRefused(const CallBase &Call) const;

  Conduct Does;
  Mode M;
  SideChannels Channels;
};
} // namespace

bool RefusingRule::isAlwaysRefused(const CallBase &Call) const {
  Cargo Moved = cargoOf(Call);
  switch (Does) {
  case Conduct::Closed:
    return Channels.mayLeaveBuffer(Call);
  case Conduct::Open:
    return Moved.Floats || none_of(Call.args(), isDatatype);
  case Conduct::Remote:
    return !Moved.isIntegers();
  case Conduct::Prepares:
    return !Moved.isIntegers() && !Call.getCalledOperand()->getName().ends_with("Barrier_init");
  case Conduct::Starts:
    return Channels.StartsFloats || !startsOwnRequests(Call);
  case Conduct::Completes:
    return M == Mode::Reverse || Channels.needsCompletions();
  case Conduct::ReadsFile:
    return Channels.WritesFiles && !Moved.isIntegers();
  default:
    return Does == Conduct::Unknown;
  }
}

/// A buffer comes before its count and its datatype.
static Effects::Operand integersAt(const CallBase &Call, unsigned Index) {
  auto Rest = drop_begin(Call.args(), Index + 1);
  const Use *Datatype = find_if(Rest, isDatatype);
  if (Datatype == Rest.end())
    return handlesOf(Call);
  return bufferOf(*Datatype, *std::prev(Datatype), /*Reads=*/true, /*Writes=*/true);
}

std::optional<Effects> RefusingRule::effectsOf(const CallBase &Call) const {
  Effects Stated;
  Stated.Collective = isAlwaysRefused(Call);
  // The buffer of a persistent request is used by calls that do not name it.
  if (!Stated.Collective && (Does == Conduct::Prepares || Does == Conduct::Starts))
    return std::nullopt;
  Stated.Exports =
      is_contained({Conduct::Closed, Conduct::Open, Conduct::Remote, Conduct::ReadsFile}, Does);
  Stated.Publishes = Channels.SharesMemory && Does != Conduct::Local;
  for (auto [Index, Argument] : enumerate(Call.args()))
    Stated.Operands.push_back(!Argument->getType()->isPointerTy() ? Effects::Operand()
                              : !Stated.Exports                   ? handlesOf(Call)
                              : cargoOf(Call).isIntegers()        ? integersAt(Call, Index)
                                                                  : Effects::Operand{true, true});
  return Stated;
}

Error RefusingRule::verifyCall(const CallBase &Call) const {
  std::string Name = inQuotes(*Call.getCalledFunction());
  if (Call.getCalledFunction()->getName().starts_with(SupportPrefix))
    return refuse("a derivative that communicates through MPI can't be differentiated again",
                  "communicate outside the outer request, and nest only the local work");
  if (Does == Conduct::Completes)
    return refuse("the derivative can't follow the requests that " + Name + " completes",
                  "use the MPI_Wait and MPI_Test routines of the C interface");
  if (Does == Conduct::Prepares || Does == Conduct::Starts)
    return refuse(Name + " may move active data through a persistent request, and has no rule here",
                  "use MPI_Send_init, MPI_Recv_init and MPI_Start of the C interface, in a source "
                  "file that names a communicator" +
                      OrInactive);
  if (Does == Conduct::ReadsFile)
    return refuse(Name + " may read active data, or write over it, and has no rule",
                  "read the file before the request, and pass active data in messages" +
                      OrInactive);
  return refuse(Name + " may move active data, and has no rule",
                "use the sends, receives and collectives of the C interface that have rules" +
                    OrInactive);
}

std::unique_ptr<CallRule> createRefusingRule(Conduct Does, Mode M, SideChannels Channels) {
  return std::make_unique<RefusingRule>(Does, M, Channels);
}

} // namespace kinase::mpi
