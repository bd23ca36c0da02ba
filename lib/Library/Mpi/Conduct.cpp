#include "Library/Mpi/Conduct.h"

#include "Support/NameTable.h"

using namespace llvm;

namespace kinase::mpi {

/// Without `MPI_`, separated by spaces.
static constexpr Family<Conduct> Families[] = {
    {Conduct::Local,
     "Abort Add_error_class Add_error_code Add_error_string Address Aint_add Aint_diff "
     "Cart_coords Cart_get Cart_map Cart_rank Cart_shift Cartdim_get Comm_c2f Comm_compare "
     "Comm_f2c Comm_get_errhandler Comm_get_info Comm_get_name Comm_get_parent Comm_group "
     "Comm_rank Comm_remote_group Comm_remote_size Comm_set_errhandler Comm_set_name Comm_size "
     "Comm_test_inter Dims_create Dist_graph_neighbors Dist_graph_neighbors_count Errhandler_c2f "
     "Errhandler_f2c Errhandler_free Errhandler_get Errhandler_set Error_class Error_string "
     "File_c2f File_f2c File_get_amode File_get_atomicity File_get_byte_offset "
     "File_get_errhandler File_get_group File_get_info File_get_position "
     "File_get_position_shared File_get_size File_get_type_extent File_get_view File_seek "
     "File_set_errhandler Finalized Get_address Get_library_version Get_processor_name "
     "Get_version Graph_get Graph_map Graph_neighbors Graph_neighbors_count Graphdims_get "
     "Group_c2f Group_compare Group_difference Group_excl Group_f2c Group_free Group_incl "
     "Group_intersection Group_range_excl Group_range_incl Group_rank Group_size "
     "Group_translate_ranks Group_union Info_c2f Info_create Info_delete Info_dup Info_f2c "
     "Info_free Info_get Info_get_nkeys Info_get_nthkey Info_get_string Info_get_valuelen "
     "Info_set Initialized Is_thread_main Message_c2f Message_f2c Op_c2f Op_commutative Op_f2c "
     "Op_free Pack_external_size Pack_size Pcontrol Query_thread Request_c2f Request_f2c "
     "Status_c2f Status_f2c Status_set_cancelled Status_set_elements Status_set_elements_x "
     "Test_cancelled Topo_test Type_c2f Type_commit Type_contiguous Type_create_darray "
     "Type_create_f90_complex Type_create_f90_integer Type_create_f90_real Type_create_hindexed "
     "Type_create_hindexed_block Type_create_hvector Type_create_indexed_block "
     "Type_create_resized Type_create_struct Type_create_subarray Type_dup Type_extent Type_f2c "
     "Type_free Type_get_contents Type_get_envelope Type_get_extent Type_get_extent_x "
     "Type_get_name Type_get_true_extent Type_get_true_extent_x Type_hindexed Type_hvector "
     "Type_indexed Type_lb Type_match_size Type_set_name Type_size Type_size_x Type_struct "
     "Type_ub Type_vector Win_c2f Win_f2c Win_get_errhandler Win_get_group Win_get_info "
     "Win_get_name Win_set_errhandler Win_set_name Wtick Wtime"},
    {Conduct::Synchronizes,
     "Barrier Cart_create Cart_sub Comm_create Comm_create_group Comm_disconnect Comm_dup "
     "Comm_dup_with_info Comm_free Comm_idup Comm_set_info Comm_split Comm_split_type "
     "Dist_graph_create Dist_graph_create_adjacent File_close File_delete File_open "
     "File_preallocate File_seek_shared File_set_atomicity File_set_info File_set_size "
     "File_set_view File_sync Finalize Graph_create Ibarrier Improbe Init Init_thread "
     "Intercomm_create Intercomm_merge Iprobe Mprobe Probe Win_complete Win_fence Win_flush "
     "Win_flush_all Win_flush_local Win_flush_local_all Win_free Win_lock Win_lock_all Win_post "
     "Win_set_info Win_start Win_sync Win_test Win_unlock Win_unlock_all Win_wait"},
    {Conduct::Keeps,
     "Alloc_mem Attr_delete Attr_get Attr_put Buffer_attach Buffer_detach Comm_call_errhandler "
     "Comm_create_errhandler Comm_create_keyval Comm_delete_attr Comm_free_keyval Comm_get_attr "
     "Comm_set_attr Errhandler_create File_call_errhandler File_create_errhandler Free_mem "
     "Keyval_create Keyval_free Op_create Type_create_keyval Type_delete_attr Type_free_keyval "
     "Type_get_attr Type_set_attr Win_allocate Win_allocate_shared Win_attach "
     "Win_call_errhandler Win_create Win_create_dynamic Win_create_errhandler Win_create_keyval "
     "Win_delete_attr Win_detach Win_free_keyval Win_get_attr Win_set_attr Win_shared_query"},
    {Conduct::Closed,
     "Allgather Allgatherv Allreduce Alltoall Alltoallv Alltoallw Bcast Exscan Gather Gatherv "
     "Iallgather Iallgatherv Iallreduce Ialltoall Ialltoallv Ialltoallw Ibcast Iexscan Igather "
     "Igatherv Ineighbor_allgather Ineighbor_allgatherv Ineighbor_alltoall Ineighbor_alltoallv "
     "Ineighbor_alltoallw Ireduce Ireduce_scatter Ireduce_scatter_block Iscan Iscatter Iscatterv "
     "Neighbor_allgather Neighbor_allgatherv Neighbor_alltoall Neighbor_alltoallv "
     "Neighbor_alltoallw Pack Pack_external Reduce Reduce_local Reduce_scatter "
     "Reduce_scatter_block Scan Scatter Scatterv Unpack Unpack_external"},
    {Conduct::Open,
     "Bsend Get_count Get_elements Get_elements_x Ibsend Imrecv Irecv Irsend Isend Isendrecv "
     "Isendrecv_replace Issend Mrecv Recv Rsend Send Sendrecv Sendrecv_replace Ssend"},
    {Conduct::Remote,
     "Accumulate Compare_and_swap Fetch_and_op Get Get_accumulate Put Raccumulate Rget "
     "Rget_accumulate Rput"},
    {Conduct::Prepares,
     "Allgather_init Allgatherv_init Allreduce_init Alltoall_init Alltoallv_init Barrier_init "
     "Bcast_init Bsend_init Exscan_init Gather_init Gatherv_init Recv_init Reduce_init "
     "Rsend_init Scan_init Scatter_init Scatterv_init Send_init Ssend_init"},
    {Conduct::Starts, "Start Startall"},
    {Conduct::Completes,
     "Cancel Request_free Request_get_status Test Testall Testany Testsome Wait Waitall Waitany "
     "Waitsome"},
    {Conduct::WritesFile,
     "File_iwrite File_iwrite_all File_iwrite_at File_iwrite_at_all File_iwrite_shared "
     "File_write File_write_all File_write_all_begin File_write_all_end File_write_at "
     "File_write_at_all File_write_at_all_begin File_write_at_all_end File_write_ordered "
     "File_write_ordered_begin File_write_ordered_end File_write_shared"},
    {Conduct::ReadsFile,
     "File_iread File_iread_all File_iread_at File_iread_at_all File_iread_shared File_read "
     "File_read_all File_read_all_begin File_read_all_end File_read_at File_read_at_all "
     "File_read_at_all_begin File_read_at_all_end File_read_ordered File_read_ordered_begin "
     "File_read_ordered_end File_read_shared"},
};

/// The name may be in any case, as Fortran's are.
static std::optional<Conduct> lookUp(StringRef Name) {
  static const NameTable<Conduct> ByName(Families);
  const Conduct *Found = ByName.find(Name.take_front().upper() + Name.substr(1).lower());
  return Found ? std::optional(*Found) : std::nullopt;
}

std::optional<Conduct> conductOf(StringRef Symbol) {
  if (Symbol.consume_front("MPI_") || Symbol.consume_front("PMPI_") ||
      Symbol.consume_front("MPIX_")) {
    Symbol.consume_back("_c"); // The same with large counts.
    return lookUp(Symbol).value_or(Conduct::Unknown);
  }
  if (!(Symbol.consume_front("mpi_") || Symbol.consume_front("pmpi_")))
    return std::nullopt;
  for (StringRef Suffix : {"_f08ts_", "_f08_", "_"})
    if (Symbol.consume_back(Suffix))
      return lookUp(Symbol);
  return std::nullopt;
}

} // namespace kinase::mpi
