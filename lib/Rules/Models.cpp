// The table of library functions that have models.

#include "Rules/Models.h"

#include "Rules/IROperations.h"
#include "Rules/SpecialFunctions.h"
#include "Support/Bitcode.h"
#include "Support/Marks.h"

using namespace llvm;

namespace kinase {

namespace {

struct Model {
  StringLiteral Symbol, Bitcode, Name;
};

constexpr Model Models[] = {
    {"_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base", "treeModels", "tree_next"},
    {"_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base", "treeModels", "tree_next"},
    {"_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base", "treeModels", "tree_previous"},
    {"_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base", "treeModels", "tree_previous"},
    {"_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_", "treeModels",
     "tree_insert"},
    {"_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_", "treeModels", "tree_erase"},
    {"_ZNSt8__detail15_List_node_base7_M_hookEPS0_", "listModels", "list_hook"},
    {"_ZNSt8__detail15_List_node_base9_M_unhookEv", "listModels", "list_unhook"},
    {"_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_", "listModels", "list_transfer"},
    {"_ZNSt8__detail15_List_node_base10_M_reverseEv", "listModels", "list_reverse"},
    {"_ZNSt8__detail15_List_node_base4swapERS0_S1_", "listModels", "list_swap"},
    {"_ZNSt3__16__sortIRNS_6__lessIffEEPfEEvT0_S5_T_", "libcxxModels", "sort_float"},
    {"_ZNSt3__16__sortIRNS_6__lessIddEEPdEEvT0_S5_T_", "libcxxModels", "sort_double"},
    {"_ZNSt3__16__sortIRNS_6__lessIeeEEPeEEvT0_S5_T_", "libcxxModels", "sort_long_double"},
    {"_ZNSt3__16__sortIRNS_6__lessIiiEEPiEEvT0_S5_T_", "libcxxModels", "sort_int"},
    {"_ZNSt3__16__sortIRNS_6__lessIjjEEPjEEvT0_S5_T_", "libcxxModels", "sort_unsigned"},
    {"_ZNSt3__16__sortIRNS_6__lessIllEEPlEEvT0_S5_T_", "libcxxModels", "sort_long"},
    {"_ZNSt3__16__sortIRNS_6__lessIxxEEPxEEvT0_S5_T_", "libcxxModels", "sort_long"},
    {"_ZNSt3__16__sortIRNS_6__lessImmEEPmEEvT0_S5_T_", "libcxxModels", "sort_unsigned_long"},
    {"_ZNSt3__16__sortIRNS_6__lessIyyEEPyEEvT0_S5_T_", "libcxxModels", "sort_unsigned_long"},
    {"_ZNSt3__119__shared_weak_count14__release_weakEv", "libcxxModels", "release_weak"},
    {"_ZNSt3__119__shared_weak_count4lockEv", "libcxxModels", "lock_shared"},
    {"_ZNSt3__15alignEmmRPvRm", "libcxxModels", "align_pointer"},
    {"pthread_create", "threadModels", "create_posix"},
    {"pthread_join", "threadModels", "join_posix"},
    {"pthread_once", "threadModels", "once_posix"},
    {"_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE",
     "threadModels", "start_state"},
    {"_ZNSt6thread4joinEv", "cxxThreadModels", "join_libstdcxx"},
    {"_ZNSt6thread6detachEv", "cxxThreadModels", "detach_libstdcxx"},
    {"kinase_set_result", "cxxThreadModels", "set_result"},
    {"kinase_call_once", "cxxThreadModels", "once_libstdcxx"},
    {"_ZNSt3__16thread4joinEv", "cxxThreadModels", "join_libcxx"},
    {"_ZNSt3__16thread6detachEv", "cxxThreadModels", "detach_libcxx"},
    {"_ZNSt3__111__call_onceERVmPvPFvS2_E", "cxxThreadModels", "once_libcxx"},
    {"_ZNSt3__117__assoc_sub_state10__sub_waitERNS_11unique_lockINS_5mutexEEE", "libcxxFutures",
     "wait_with_lock"},
    {"_ZNSt3__117__assoc_sub_state4waitEv", "libcxxFutures", "wait_for_state"},
    {"_ZNSt3__117__assoc_sub_state4copyEv", "libcxxFutures", "wait_and_rethrow"},
    {"_ZNSt3__117__assoc_sub_state12__make_readyEv", "libcxxFutures", "make_ready"},
    {"_ZNSt3__117__assoc_sub_state9set_valueEv", "libcxxFutures", "set_void"},
    {"_ZNSt3__16futureIvEC1EPNS_17__assoc_sub_stateE", "libcxxFutures", "attach_void"},
    {"_ZNSt3__16futureIvE3getEv", "libcxxFutures", "get_void"},
    {"_ZNSt3__16futureIvED1Ev", "libcxxFutures", "destroy_void"},
    {"_ZNSt3__113shared_futureIvED1Ev", "libcxxFutures", "destroy_void"},
    {"_ZNSt3__117__assoc_sub_state16__on_zero_sharedEv", "libcxxFutures", "delete_state"},
    {"cudaMalloc", "cudaModels", "device_block"},
    {"cudaMallocAsync", "cudaModels", "block_in_stream"},
    {"cudaMallocManaged", "cudaModels", "managed_block"},
    {"cudaMallocHost", "cudaModels", "pinned_block"},
    {"cudaHostAlloc", "cudaModels", "pinned_block_with_flags"},
    {"cudaMallocPitch", "cudaModels", "pitched_block"},
    {"cudaMemcpy2D", "cudaModels", "copy_rows"},
    {"cudaMemcpyToSymbol", "cudaModels", "copy_to_variable"},
    {"cudaMemcpyFromSymbol", "cudaModels", "copy_from_variable"},
    {"cudaMemcpyToSymbolAsync", "cudaModels", "copy_to_variable_in_stream"},
    {"cudaMemcpyFromSymbolAsync", "cudaModels", "copy_from_variable_in_stream"},
    {"qsort", "sortModels", "array_sort"},
    {"qsort_r", "sortModels", "array_sort_with_context"},
    {"bsearch", "sortModels", "array_search"},
    {"_FortranAAssign", "fortranArrays", "assign"},
    {"_FortranAAssignTemporary", "fortranArrays", "assign"},
    {"_FortranACopyInAssign", "fortranArrays", "copy_in"},
    {"_FortranACopyOutAssign", "fortranArrays", "copy_out"},
    {"_FortranATranspose", "fortranArrays", "transpose"},
    {"_FortranASumReal4", "fortranReal4", "sum"},
    {"_FortranASumReal8", "fortranReal8", "sum"},
    {"_FortranAProductReal4", "fortranReal4", "product"},
    {"_FortranAProductReal8", "fortranReal8", "product"},
    {"_FortranAMaxvalReal4", "fortranReal4", "maxval"},
    {"_FortranAMaxvalReal8", "fortranReal8", "maxval"},
    {"_FortranAMinvalReal4", "fortranReal4", "minval"},
    {"_FortranAMinvalReal8", "fortranReal8", "minval"},
    {"_FortranANorm2_4", "fortranReal4", "norm2"},
    {"_FortranANorm2_8", "fortranReal8", "norm2"},
    {"_FortranADotProductReal4", "fortranReal4", "dot_product"},
    {"_FortranADotProductReal8", "fortranReal8", "dot_product"},
    {"_FortranAMatmulReal4Real4", "fortranReal4", "matmul"},
    {"_FortranAMatmulReal8Real8", "fortranReal8", "matmul"},
    {"_FortranAModReal4", "fortranReal4", "mod"},
    {"_FortranAModReal8", "fortranReal8", "mod"},
    {"_FortranAModuloReal4", "fortranReal4", "modulo"},
    {"_FortranAModuloReal8", "fortranReal8", "modulo"},
};

constexpr std::pair<StringLiteral, StringLiteral> MathRuntime[] = {
    {"kinase_polygamma", "polygamma"},
    {"kinase_polygammal", "polygammaLong"},
};

} // namespace

Function *findModel(Function &Declaration) {
  const Model *Found =
      find_if(Models, [&](const Model &Row) { return Row.Symbol == Declaration.getName(); });
  if (Found == std::end(Models) || !Declaration.isDeclarationForLinker())
    return nullptr;
  Module &M = *Declaration.getParent();
  std::string Name = ("kinase.model." + Found->Symbol).str();
  if (Function *Existing = M.getFunction(Name))
    return Existing;
  return importFunction(M, Found->Bitcode, Found->Name, Name, Declaration.getFunctionType());
}

void linkMathRuntime(Module &M) {
  linkSpecialKernels(M);
  for (auto [Name, Bitcode] : MathRuntime) {
    Function *F = M.getFunction(Name);
    if (!F || !F->isDeclaration() || F->use_empty())
      continue;
    linkBitcode(M, Bitcode);
    // A derivative taken later, in the linker, should use the rule and not this body.
    marks::Like.set(*F, Name);
  }
}

} // namespace kinase
