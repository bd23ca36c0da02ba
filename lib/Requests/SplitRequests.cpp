#include "Requests/SplitRequests.h"

#include "Differentiate/Differentiate.h"
#include "Requests/Replacement.h"
#include "Reverse/Split/Tape.h"
#include "Support/Calls.h"
#include "Support/Functions.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

TapeModes::TapeModes(Module &M) {
  for (Function &F : M)
    for (CallBase *Call : requestsIn(F)) {
      EntryPoint Kind = entryPointOf(*cast<Function>(Call->getCalledOperand()));
      if (!usesTape(Kind) || !targetOf(*Call))
        continue;
      Mode Used = Kind == EntryPoint::SplitTangent ? Mode::Forward : Mode::Reverse;
      auto &Known = Modes[targetOf(*Call)];
      if (!is_contained(Known, Used))
        Known.push_back(Used);
    }
}

SmallVector<Config, 2> TapeModes::usesOf(Request R, ModuleContext &Context) const {
  SmallVector<Config, 2> Uses;
  R.WantsResult = false;
  for (Mode M :
       Modes.contains(R.Target) ? Modes.lookup(R.Target) : SmallVector<Mode, 2>{Mode::Reverse}) {
    R.M = M;
    R.Kind = M == Mode::Forward ? EntryPoint::SplitTangent : EntryPoint::SplitAdjoint;
    Uses.push_back(R.configure(Context));
  }
  return Uses;
}

static SplitSignature splitSignatureOf(const Request &R) {
  SplitSignature Split = {*R.Target, R.Width, {}, {}};
  for (const Request::Parameter &P : R.Parameters) {
    Split.Parameters.push_back(P.Ty);
    Split.Active.push_back(P.K != Request::Parameter::Constant);
  }
  return Split;
}

Error replaceAugmentedPrimal(const Request &R, ArrayRef<Config> Uses) {
  Expected<Function *> Augmented =
      differentiateSplit(*R.Target, splitSignatureOf(R), Uses, R.returnsTangent());
  if (!Augmented)
    return Augmented.takeError();
  Replacer Carry(R);
  IRBuilder<> &Outside = Carry.builder();
  Bundle First = Carry.arguments().front();
  Values Arguments = {R.Tape.Place ? R.Tape.Place : Carry.place(),
                      R.Tape.Bytes ? R.Tape.Bytes : Outside.getInt64(TapeWord)};
  Arguments.append(First.Primals);
  Arguments.append(First.Shadows);
  Values Returned = unpack(Outside, Carry.call(**Augmented, Arguments));
  Bundle Results;
  Results.Primals = Values(ArrayRef(Returned).take_front(Returned.size() / 2));
  Results.Floats = Values(ArrayRef(Returned).drop_front(Returned.size() / 2));
  Carry.finish(Results);
  return Error::success();
}

Error replaceTapeSize(const Request &R, ArrayRef<Config> Uses) {
  if (!R.Call->getType()->isIntegerTy())
    return refuse("__enzyme_augmentsize is declared to return " + describeType(*R.Call->getType()),
                  "declare it to return an integer");
  Expected<uint64_t> Bytes = bestTapeSize(*R.Target, Uses);
  if (!Bytes)
    return Bytes.takeError();
  eraseCall(*R.Call, ConstantInt::get(R.Call->getType(), *Bytes));
  return Error::success();
}

void replaceUseOfTape(Request R, const Target &Machine) {
  R.Call = dropUnwindEdge(*R.Call);
  Replacer Carry(R);
  Carry.finish(callTapeUser(splitSignatureOf(R), {*R.Call, R.M, R.Tape.Place, R.Tape.Kept},
                            Carry.builder(), Carry.arguments(), Machine));
}

} // namespace kinase
