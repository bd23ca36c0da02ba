#include "Rules/OpenMPRoutines.h"

#include "Rules/ThreadRoutines.h"
#include "Support/Marks.h"
#include "Support/NameTable.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr Family<OpenMPRoutine> RoutineFamilies[] = {
    {{},
     "omp_get_wtime omp_get_wtick omp_get_thread_num omp_get_num_threads omp_get_max_threads "
     "omp_get_num_procs omp_get_thread_limit omp_in_parallel omp_get_level omp_get_active_level "
     "omp_get_team_size omp_get_ancestor_thread_num omp_set_num_threads omp_get_dynamic "
     "omp_set_dynamic omp_get_nested omp_set_nested omp_get_max_active_levels "
     "omp_set_max_active_levels omp_set_schedule omp_init_lock omp_destroy_lock "
     "omp_init_lock_with_hint omp_init_nest_lock_with_hint omp_in_final omp_get_cancellation "
     "omp_get_supported_active_levels omp_get_proc_bind omp_get_num_places omp_get_place_num "
     "omp_get_place_num_procs omp_get_partition_num_places omp_get_max_task_priority "
     "omp_get_num_teams omp_get_team_num omp_get_num_devices omp_get_default_device "
     "omp_get_device_num omp_get_initial_device omp_is_initial_device "
     "omp_init_nest_lock omp_destroy_nest_lock __kmpc_global_thread_num __kmpc_push_proc_bind "
     "__kmpc_for_static_fini __kmpc_dispatch_next __kmpc_dispatch_fini "
     "__kmpc_dispatch_deinit __kmpc_end_single __kmpc_master __kmpc_end_master __kmpc_masked "
     "__kmpc_end_masked kinase_team_open kinase_team_join kinase_team_enter kinase_team_ticket "
     "kinase_team_record_phase kinase_team_rewind kinase_team_reenter kinase_team_close "
     "kinase_team_capacity kinase_team_stamp kinase_team_is_current"},
    {{Sync::None, true}, "__kmpc_for_static_init __kmpc_dispatch_init __kmpc_single"},
    {{Sync::Barrier, true}, "__kmpc_barrier kinase_team_barrier"},
    {{Sync::Acquire},
     "__kmpc_critical __kmpc_critical_with_hint __kmpc_ordered omp_set_lock omp_test_lock "
     "omp_set_nest_lock omp_test_nest_lock kinase_team_lock kinase_team_start_phase"},
    {{Sync::Release},
     "__kmpc_end_critical __kmpc_end_ordered omp_unset_lock omp_unset_nest_lock "
     "kinase_team_unlock kinase_team_finish_phase"},
    {{Sync::Both}, "__kmpc_flush kinase_team_pass"},
};

/// By a part of their symbols. The first that fits counts.
static constexpr std::pair<StringLiteral, StringLiteral> Constructs[] = {
    {"__tgt_", "target"},
    {"taskloop", "taskloop"},
    {"task", "task"},
    {"teams", "teams"},
    {"cancel", "cancel"},
    {"doacross", "ordered depend"},
    {"copyprivate", "copyprivate"},
    {"threadprivate", "threadprivate"},
    {"alloc", "allocate"},
    {"__kmpc_free", "allocate"},
};

/// The symbol without the suffix that tells the type of a loop's index.
static StringRef withoutIndexType(StringRef Symbol) {
  for (StringRef Suffix : {"_4", "_4u", "_8", "_8u"})
    if (Symbol.starts_with("__kmpc_") && Symbol.consume_back(Suffix))
      break;
  return Symbol;
}

const OpenMPRoutine *findOpenMPRoutine(StringRef Symbol) {
  static const NameTable<OpenMPRoutine> Routines(RoutineFamilies);
  // The originals write through their pointers.
  if (!Symbol.consume_front(ByValuePrefix) && firstChunkOperand(Symbol))
    return nullptr;
  return Routines.find(withoutIndexType(Symbol));
}

static AtomicOrdering orderingOf(const Instruction &I) {
  if (const auto *Load = dyn_cast<LoadInst>(&I))
    return Load->getOrdering();
  if (const auto *Store = dyn_cast<StoreInst>(&I))
    return Store->getOrdering();
  if (const auto *Update = dyn_cast<AtomicRMWInst>(&I))
    return Update->getOrdering();
  if (const auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&I))
    return Exchange->getMergedOrdering();
  return isa<FenceInst>(I) ? cast<FenceInst>(I).getOrdering() : AtomicOrdering::NotAtomic;
}

Sync synchronizationOf(const Instruction &I) {
  StringRef Symbol = calledSymbol(I);
  if (const OpenMPRoutine *Known = findOpenMPRoutine(Symbol))
    return Known->Orders;
  if (const ThreadRoutine *Known = findThreadRoutine(I))
    return Known->Orders;
  if (isLockRoutine(Symbol))
    return Symbol.ends_with("unlock") ? Sync::Release : Sync::Both;
  return isStrongerThanMonotonic(orderingOf(I)) ? Sync::Both : Sync::None;
}

StringRef unsupportedConstruct(StringRef Symbol) {
  if (findOpenMPRoutine(Symbol) || !(Symbol.starts_with("__kmpc_") ||
                                     Symbol.starts_with("__tgt_") || Symbol.starts_with("GOMP_")))
    return "";
  const auto *Known = find_if(Constructs, [&](auto Row) { return Symbol.contains(Row.first); });
  return Known == std::end(Constructs) ? Symbol : StringRef(Known->second);
}

void markFork(CallBase &Call) {
  Call.getCalledFunction()->addFnAttr(Attribute::NoInline);
  Call.getCalledFunction()->setDoesNotThrow();
  marks::Fork.set(Call);
}

bool isFork(const Value &V) { return marks::Fork.isOn(V); }

std::optional<unsigned> firstChunkOperand(StringRef Symbol) {
  if (withoutIndexType(Symbol) == "__kmpc_for_static_init")
    return 3;
  return withoutIndexType(Symbol) == "__kmpc_dispatch_next" ? std::optional(2U) : std::nullopt;
}

} // namespace kinase
