// An augmented primal records its run in one of two ways.
//  - As a log that is replayed (Reverse/Split/Replay.h). That suits both modes and any width, any
//    number of times, and the shadows need not exist before the tape is used. It is tried first.
//  - As the forward sweep of a gradient (Reverse/Split/Sweeps.h). That suits every function, but
//    only reverse mode, and only with the shadows that the augmented primal was given.
#include "Differentiate/Derivatives.h"
#include "Differentiate/Differentiate.h"
#include "Differentiate/Stages.h"
#include "Reverse/Split/Recording.h"
#include "Reverse/Split/Sweeps.h"

using namespace llvm;

namespace kinase {

static Expected<Function *> prepareToSplit(Function &F, const Config &Q) {
  Expected<Function *> Normal = normalize(F, Q);
  if (!Normal)
    return Normal;
  Primal P(**Normal, Q);
  if (Error E = prepare(P))
    return E;
  return &P.function();
}

static Replay createLog(Function &Prepared, ArrayRef<Config> Uses) {
  ModuleContext &Context = *Uses.front().Context;
  SmallVector<Mode, 2> Modes(map_range(Uses, [](const Config &Q) { return Q.M; }));
  return {Prepared, Context.Registered, Modes, Context.Analyses};
}

static Expected<Function *> recordSweep(Function &Prepared, const SplitSignature &Split, Config Q) {
  Q.NeedsResult = true;
  Primal P(Prepared, Q);
  repair(P);
  if (Error E = P.collectFacts())
    return E;
  for (const Config::Parameter &Passed : Q.Parameters)
    if (is_contained(P.facts().Globals, Passed.Global))
      return refuse(inQuotes(*Passed.Global) + " is an argument of this augmented primal, and " +
                        inQuotes(Split.Primal) + " also uses it by name",
                    "use it through the parameter only");
  GlobalShadows Globals(Q.Width);
  Expected<Derivative> Sweeps = emitSweeps(P, Globals);
  if (!Sweeps)
    return Sweeps.takeError();
  return &createSweepingPrimal(Split, {P.facts(), *Sweeps, Globals}, *Q.Request,
                               *Q.Context->Machine);
}

/// Adds the analysed player for one use of the log. The result is what keeps it from being played,
/// and an error what keeps it from having any derivative.
static Expected<std::optional<Problem>> addPlayer(Replay &Log, Config Q,
                                                  std::deque<Primal> &Players) {
  Replay::Player Player = Log.createPlayer();
  Q.Split = false;
  Q.Parameters.emplace_back();
  Primal &P = Players.emplace_back(*Player.F, Q);
  repair(P);
  if (Error E = P.collectFacts())
    return E;
  if (&P.function() != Player.F)
    return Problem{Q.Request, "keeps active data in memory that has no shadow", ""};
  return Log.silence(Player, P.facts(), Q.M);
}

static Expected<Function *> recordLog(const Replay &Log, const SplitSignature &Split,
                                      std::deque<Primal> &Players) {
  ModuleContext &Context = Players.front().context();
  Function *Adjoint = nullptr, *Tangent = nullptr;
  for (Primal &P : Players) {
    Expected<Function *> Entry = emitEntry(P);
    if (!Entry)
      return Entry;
    (P.config().M == Mode::Forward ? Tangent : Adjoint) =
        &createReplayingUser(Split, Log, keyOfEntry(P), **Entry, *Context.Machine);
  }
  Function &Augmented = createRecordingPrimal(
      Split, Log, *createDescriptor(Split, Adjoint, Tangent), *Context.Machine);
  if (Log.hasAnnex())
    linkLogRuntime(Context.M);
  return &Augmented;
}

/// What is wanted that only a log can give. Null if a sweep would do too.
static const char *needOfLog(const Function &F, ArrayRef<Config> Uses) {
  auto IsTangent = [](const Config &Q) { return Q.M == Mode::Forward; };
  return any_of(Uses, IsTangent)  ? "__enzyme_fwdsplit"
         : Uses.front().Width > 1 ? "a split request with a width"
         : F.hasStructRetAttr()   ? "a split request for a result in memory"
                                  : nullptr;
}

Expected<Function *> differentiateSplit(Function &F, const SplitSignature &Split,
                                        ArrayRef<Config> Uses, bool ReturnsShadow) {
  Expected<Function *> Prepared = prepareToSplit(F, Uses.front());
  if (!Prepared)
    return Prepared;
  const char *Need = needOfLog(F, Uses);
  Replay Log = createLog(**Prepared, Uses);
  std::deque<Primal> Players;
  std::optional<Problem> Obstacle;
  if (ReturnsShadow)
    Obstacle = {Uses.front().Request, "returns a pointer with its shadow", ""};
  for (const Config &Use : Uses)
    if (Error E = Obstacle ? Error::success() : addPlayer(Log, Use, Players).moveInto(Obstacle)) {
      if (Need)
        return E;
      Obstacle = problemFrom(std::move(E), *Use.Request);
    }
  if (!Obstacle)
    return recordLog(Log, Split, Players);
  if (!Need)
    return recordSweep(**Prepared, Split, Uses.front());
  Obstacle->Cause = inQuotes(F) + " " + Obstacle->Cause + ", which " + Need + " can't record";
  Obstacle->Cure = "use __enzyme_fwddiff or __enzyme_autodiff, or do this outside the function";
  return refuse({*Obstacle});
}

Expected<uint64_t> bestTapeSize(Function &F, ArrayRef<Config> Uses) {
  Expected<Function *> Prepared = prepareToSplit(F, Uses.front());
  if (!Prepared)
    return Prepared.takeError();
  return tapeBytesFor(createLog(**Prepared, Uses));
}

} // namespace kinase
