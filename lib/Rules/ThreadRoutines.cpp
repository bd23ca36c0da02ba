#include "Rules/ThreadRoutines.h"

#include "Rules/OpenMPRoutines.h"
#include "Support/Compat.h"
#include "Support/Marks.h"
#include "Support/NameTable.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

using TR = ThreadRoutine;

static constexpr Family<TR> ThreadFamilies[] = {
    // POSIX.
    {{},
     "attr_init attr_destroy attr_setdetachstate attr_setstacksize attr_getstacksize "
     "attr_setguardsize attr_setscope attr_setaffinity_np mutexattr_init mutexattr_destroy "
     "mutexattr_settype condattr_init condattr_destroy condattr_setclock cond_init cond_destroy "
     "barrier_init barrier_destroy rwlock_init rwlock_destroy spin_init spin_destroy detach equal "
     "setname_np setaffinity_np",
     "pthread_"},
    {{}, "sem_init sem_destroy"},
    {{Sync::Acquire},
     "spin_lock spin_trylock mutex_timedlock mutex_clocklock rwlock_tryrdlock rwlock_trywrlock",
     "pthread_"},
    {{Sync::Release}, "pthread_spin_unlock"},
    {{Sync::Both, TR::Waits}, "wait timedwait clockwait", "pthread_cond_"},
    {{Sync::Acquire, TR::Waits}, "wait trywait timedwait clockwait", "sem_"},
    {{Sync::Release, TR::Wakes}, "pthread_cond_signal pthread_cond_broadcast sem_post"},
    {{Sync::Both, TR::WaitsOrWakes}, "pthread_barrier_wait"},

    // libstdc++.
    {{}, "C1Ev C2Ev D1Ev D2Ev", "_ZNSt18condition_variable"},
    {{Sync::Both, TR::Waits}, "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"},
    {{Sync::Release, TR::Wakes}, "10notify_oneEv 10notify_allEv", "_ZNSt18condition_variable"},
    {{}, "D1Ev D2Ev", "_ZNSt6thread6_State"},
    {{Sync::None, TR::Waits, true},
     "19_M_futex_wait_untilEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000"
     "EEEE 26_M_futex_wait_until_steadyEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1E"
     "Ll1000000000EEEE",
     "_ZNSt28__atomic_futex_unsigned_base"},
    {{Sync::None, TR::Wakes, true}, "_ZNSt28__atomic_futex_unsigned_base19_M_futex_notify_allEPj"},

    // libc++.
    {{},
     "18condition_variableD1Ev 6threadD1Ev 15__thread_structC1Ev 15__thread_structD1Ev "
     "19__thread_local_dataEv",
     "_ZNSt3__1"},
    {{Sync::Both, TR::Waits},
     "4waitERNS_11unique_lockINS_5mutexEEE "
     "15__do_timed_waitERNS_11unique_lockINS_5mutexEEENS_6chrono10time_pointINS5_12system_clockENS5"
     "_8durationIxNS_5ratioILl1ELl1000000000EEEEEEE",
     "_ZNSt3__118condition_variable"},
    {{Sync::Release, TR::Wakes}, "10notify_oneEv 10notify_allEv", "_ZNSt3__118condition_variable"},

    // Kinase's own. Library/Threads has them.
    {{},
     "watch_next lead recruit record_phase pass_phase returns await pass ticket "
     "expect_joined",
     "kinase_thread_"},
    {{Sync::Acquire, TR::Joins}, "kinase_thread_join kinase_thread_join_later"},
    {{Sync::Both, TR::Waits, true}, "kinase_thread_wait_for_future"},
    {{Sync::None, TR::Wakes, true}, "kinase_thread_wake_future"},
    {{Sync::Acquire}, "kinase_once_enter kinase_once_enter_libcxx"},
    {{Sync::Release}, "kinase_once_leave kinase_once_leave_libcxx"},
};

const ThreadRoutine *findThreadRoutine(StringRef Symbol) {
  static const NameTable<TR> Routines(ThreadFamilies);
  return Routines.find(Symbol);
}

/// libstdc++'s headers make this call for all that waits on an atomic variable.
static bool isFutexCall(const CallBase &Call) {
  constexpr uint64_t FutexOnX86 = 202, FutexOnOthers = 98;
  const auto *Number = calledSymbol(Call) == "syscall" && Call.arg_size() > 1
                           ? dyn_cast<ConstantInt>(Call.getArgOperand(0))
                           : nullptr;
  return Number &&
         Number->equalsInt(tripleOf(*Call.getModule()).isX86() ? FutexOnX86 : FutexOnOthers);
}

const ThreadRoutine *findThreadRoutine(const Instruction &I) {
  static constexpr ThreadRoutine Futex = {Sync::None, TR::WaitsOrWakes};
  const auto *Call = dyn_cast<CallBase>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (!Callee || !Callee->isDeclaration())
    return nullptr;
  return isFutexCall(*Call) ? &Futex : findThreadRoutine(Callee->getName());
}

bool isLockRoutine(StringRef Symbol) {
  static constexpr StringLiteral Starts[] = {"pthread_",
                                             "sem_",
                                             "__cxa_guard_",
                                             "_ZNSt10_Sp_locker",
                                             "_ZNSt3__15mutex",
                                             "_ZNSt3__17promiseIvE",
                                             "_ZNSt3__111timed_mutex",
                                             "_ZNSt3__115recursive_mutex",
                                             "_ZNSt3__121recursive_timed_mutex",
                                             "_ZNSt3__119__shared_mutex_base",
                                             "_ZNSt3__117__assoc_sub_state"};
  return any_of(Starts, [&](StringRef Start) { return Symbol.starts_with(Start); });
}

bool startsThreads(const Module &M) {
  static constexpr StringLiteral Starters[] = {
      "pthread_create",
      "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE",
      "_ZNSt6thread15_M_start_threadESt10shared_ptrINS_10_Impl_baseEEPFvvE",
      "_ZNSt6thread15_M_start_threadESt10shared_ptrINS_10_Impl_baseEE"};
  return any_of(Starters, [&](StringRef Name) { return M.getFunction(Name); });
}

void markSpawn(CallBase &Call, Launch When) {
  Call.getCalledFunction()->addFnAttr(Attribute::NoInline);
  Call.setDoesNotThrow();
  marks::Spawn.set(Call, When);
}

std::optional<Launch> launchOf(const Value &V) { return marks::Spawn.get(V); }

} // namespace kinase
