// Compiles the two modules of a CUDA program for the CPU, and runs it once for each schedule.
#include "Memory.h"
#include "Retarget.h"
#include "Simulator.h"
#include "Streams.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

static cl::opt<std::string> HostFile(cl::Positional, cl::Required, cl::desc("<host.bc>"));
static cl::opt<std::string> DeviceFile(cl::Positional, cl::Required, cl::desc("<device.bc>"));
static cl::opt<unsigned> FirstSeed("first-seed", cl::desc("The seed of the first schedule"));
static cl::opt<unsigned> Schedules("schedules", cl::init(1), cl::desc("How many to run"));
static cl::opt<bool> PrintCounts("counts", cl::desc("Print what each launch executes"));

static ExitOnError OrExit("kinase-simt: ");
static orc::LLJIT *Jit = nullptr;

simt::Simulator &simt::simulator() {
  static Simulator Instance;
  return Instance;
}

void simt::fail(const std::string &Message) {
  fflush(stdout);
  errs() << "kinase-simt: " << StringRef(Message).rtrim() << "\n";
  _exit(1);
}

static std::unique_ptr<Module> read(StringRef Path, LLVMContext &Context) {
  SMDiagnostic Error;
  std::unique_ptr<Module> M = parseIRFile(Path, Error, Context);
  if (!M)
    simt::fail((Path + ": " + Error.getMessage()).str());
  if (verifyModule(*M, &errs()))
    simt::fail((Path + " is not valid").str());
  return M;
}

static void *findOnDevice(const std::string &Name) {
  std::optional<orc::ExecutorAddr> Found =
      expectedToOptional(Jit->lookup(simt::DevicePrefix + Name));
  return Found ? Found->toPtr<void *>() : nullptr;
}

/// In a process of its own, so that each run starts afresh. Only the first one prints its output.
static bool runSchedule(unsigned Seed, int (*Main)(int, char **), char *ProgramName) {
  if (fork() == 0) {
    simt::simulator().Order = simt::Schedule(Seed);
    simt::guardDeviceMemory();
    if (Seed != FirstSeed && !freopen("/dev/null", "w", stdout))
      _exit(1);
    char *Arguments[] = {ProgramName, nullptr};
    int Status = Main(1, Arguments);
    simt::waitForAll();
    fflush(nullptr);
    _exit(Status);
  }
  int Status = 0;
  wait(&Status);
  if (Status != 0)
    errs() << "kinase-simt: the program " << (WIFEXITED(Status) ? "failed" : "crashed")
           << " under the schedule of seed " << Seed << "\n";
  return Status == 0;
}

int main(int Count, char **Arguments) {
  cl::ParseCommandLineOptions(Count, Arguments, "The simulator behind tools/kinase-simt\n");
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  auto Context = std::make_unique<LLVMContext>();
  std::unique_ptr<Module> Host = read(HostFile, *Context), Device = read(DeviceFile, *Context);
  simt::retarget(*Device, *Host);
  simt::stopAtUnknownCalls(*Host);

  auto Machine = OrExit(orc::JITTargetMachineBuilder::detectHost());
  Machine.setCodeGenOptLevel(CodeGenOptLevel::None);
  Jit = OrExit(orc::LLJITBuilder().setJITTargetMachineBuilder(Machine).create()).release();
  orc::ThreadSafeContext Shared(std::move(Context));
  OrExit(Jit->addIRModule({std::move(Device), Shared}));
  OrExit(Jit->addIRModule({std::move(Host), Shared}));
  OrExit(Jit->lookup(Twine(simt::DevicePrefix).concat(simt::DeclareVariables).str()))
      .toPtr<void (*)()>()();
  simt::simulator().FindOnDevice = findOnDevice;
  simt::simulator().PrintsCounts = PrintCounts;
  OrExit(Jit->initialize(Jit->getMainJITDylib()));
  auto *Main = OrExit(Jit->lookup("main")).toPtr<int (*)(int, char **)>();
  fflush(nullptr);
  for (unsigned Index = 0; Index < Schedules; Index++)
    if (!runSchedule(FirstSeed + Index, Main, Arguments[0]))
      return 1;
  return 0;
}
