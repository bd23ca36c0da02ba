// A function that is not named here may do anything. `LibraryFunction::Uses` explains the letters.
#include "Rules/LibraryTable.h"

#include "Support/NameTable.h"

using namespace llvm;

namespace kinase {

using LF = LibraryFunction;

static constexpr LF with(LF::Kind K, StringLiteral Uses) {
  return {K, LF::None, LF::None, LF::None, Uses};
}

/// UBSan's handlers, each of which comes with and without `_abort`.
static constexpr StringLiteral Handlers =
    "add_overflow sub_overflow mul_overflow negate_overflow divrem_overflow alignment_assumption "
    "builtin_unreachable dynamic_type_cache_miss float_cast_overflow function_type_mismatch "
    "implicit_conversion invalid_builtin load_invalid_value local_out_of_bounds missing_return "
    "nonnull_arg nonnull_return_v1 nullability_arg nullability_return_v1 out_of_bounds "
    "pointer_overflow shift_out_of_bounds type_mismatch_v1 vla_bound_not_positive";

static constexpr Family<LF> BySymbol[] = {
    // Memory.
    {{LF::Allocate, 0}, "malloc _Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t"},
    {{LF::Allocate, 0, 1}, "calloc"},
    {{LF::Allocate, 1, LF::None, 0}, "aligned_alloc memalign kinase_memalign"},
    {{LF::AllocateOwn, 0}, "valloc"},
    {{LF::Allocate, 0, LF::None, 1},
     "_ZnwmSt11align_val_t _ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t "
     "_ZnamSt11align_val_tRKSt9nothrow_t"},
    {{LF::AllocateScoped, 1, LF::None, 2}, "kinase_arena_allocate"},
    {{LF::AllocateThrown, 0}, "__cxa_allocate_exception"},
    {{LF::Release, 0},
     "free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t "
     "_ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t "
     "_ZdlPvSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_tRKSt9nothrow_t"},
    {{LF::Release, 2}, "kinase_arena_defer"},
    {{LF::Retain, 0}, "kinase_counted_retain kinase_counted_expect_none"},
    {{LF::Drop, 0}, "kinase_counted_drop"},
    {{LF::ReleaseCounted, 0}, "kinase_counted_destroy"},
    {{LF::BlockSize, 0}, "malloc_usable_size kinase_block_size"},
    {{LF::Note, 1}, "made freed overwrite", "kinase_handover_"},

    // What moves no number, or only to the terminal.
    {{LF::Observe},
     "printf vprintf wprintf puts putchar putchar_unlocked fflush fflush_unlocked perror "
     "__printf_chk __vprintf_chk syslog __syslog_chk warn warnx err errx strlen strnlen wcslen "
     "strcmp strncmp strcasecmp strncasecmp memcmp bcmp strspn strcspn atoi atol atoll nan nanf "
     "nanl abort exit _exit _Exit quick_exit __assert_fail __stack_chk_fail rand srand random "
     "srandom drand48 srand48 lrand48 mrand48 clock difftime sleep usleep sched_yield getpid "
     "isatty fileno sysconf getpagesize isalpha isdigit isspace isalnum isupper islower isprint "
     "ispunct isxdigit fegetround fesetround feclearexcept fetestexcept feraiseexcept "
     "__fpclassify __fpclassifyf __fpclassifyl __isnan __isinf __finite __signbit isnan isinf "
     "finite __errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc "
     "__dynamic_cast __cxa_guard_acquire __cxa_guard_release __cxa_guard_abort "
     "cblas_isamax cblas_idamax isamax_ idamax_ "
     "kinase_arena_open kinase_arena_close kinase_fail_if kinase_spare_if "
     "kinase_report_bytes kinase_arena_refuses kinase_handover_turn kinase_handover_finish"},
    {{LF::Inert},
     "timespec_get times ctime asctime mktime mkdir access stat fstat rename getcwd gethostname "
     "strerror "
     "fclose getchar feof ferror clearerr fseek fseeko ftell ftello "
     "rewind setbuf setvbuf close lseek fsync remove unlink rand_r erand48 nrand48 "
     "jrand48 time clock_gettime gettimeofday getrusage localtime localtime_r gmtime gmtime_r "
     "strftime nanosleep mallinfo mallinfo2 fegetenv fesetenv feholdexcept feupdateenv "
     "fegetexceptflag fesetexceptflag atexit setlocale pthread_self pthread_mutex_lock "
     "pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_init pthread_mutex_destroy "
     "pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock __clang_call_terminate "
     "__asan_poison_memory_region __asan_unpoison_memory_region "
     "__sanitizer_annotate_contiguous_container "
     "__sanitizer_annotate_double_ended_contiguous_container"},
    {{LF::Inert},
     "throw rethrow begin_catch end_catch get_exception_ptr free_exception call_unexpected "
     "call_terminate bad_cast bad_typeid throw_bad_array_new_length pure_virtual deleted_virtual "
     "atexit thread_atexit current_exception_type demangle",
     "__cxa_"},

    {{LF::Inert}, Handlers, "__ubsan_handle_"},
    {{LF::Inert}, Handlers, "__ubsan_handle_", "_abort"},
    {{LF::Inert}, "kinase_thread_begin __cxa_init_primary_exception"},

    // What neither moves data on a GPU nor puts work there.
    {{LF::Observe},
     "DeviceSynchronize StreamSynchronize StreamQuery StreamWaitEvent EventRecord EventSynchronize "
     "EventQuery EventDestroy GetLastError PeekAtLastError GetErrorString GetErrorName SetDevice "
     "DeviceSetLimit DeviceSetCacheConfig FuncSetAttribute FuncSetCacheConfig MemPrefetchAsync "
     "MemAdvise ProfilerStart ProfilerStop",
     "cuda"},
    {{LF::Inert},
     "StreamCreate StreamCreateWithFlags StreamCreateWithPriority EventCreate EventCreateWithFlags "
     "GetDevice GetDeviceCount GetDeviceProperties GetDeviceProperties_v2 DeviceGetAttribute "
     "DeviceGetLimit MemGetInfo GetSymbolAddress GetSymbolSize FuncGetAttributes "
     "OccupancyMaxActiveBlocksPerMultiprocessor OccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
     "cuda"},
    {{LF::Input}, "cudaEventElapsedTime"},
    {{LF::Observe}, "__cudaPushCallConfiguration"},
    {{LF::Inert}, "__cudaPopCallConfiguration"},
    {{LF::Observe},
     "SetStream_v2 SetPointerMode_v2 SetMathMode SetAtomicsMode GetStatusString GetStatusName",
     "cublas"},
    {{LF::Inert}, "Create_v2 GetStream_v2 GetPointerMode_v2 GetMathMode", "cublas"},

    // Integers and text.
    {with(LF::Observe, "t>"), "abs labs llabs div ldiv lldiv toupper tolower atof"},
    {with(LF::Observe, "bn->"), "_ZSt11_Hash_bytesPKvmm _ZNSt3__113__hash_memoryEPKvm"},
    {with(LF::Inert, "t"), "strdup strndup strchr strrchr strstr strpbrk"},
    {with(LF::Inert, "th->"), "strtol strtoll strtoul strtoull __isoc23_strtol __isoc23_strtoll "
                              "__isoc23_strtoul __isoc23_strtoull"},
    {with(LF::Inert, "th"), "strtod strtof strtold"},
    {with(LF::Inert, "kt"), "strtok"},
    {with(LF::Inert, "wth"), "strtok_r"},
    {with(LF::Inert, "ht"), "asprintf __asprintf_chk"},
    {with(LF::Inert, "hd"), "vasprintf"},
    {with(LF::Inert, "v"), "getenv secure_getenv"},
    {with(LF::Inert, "wt"),
     "sprintf snprintf __sprintf_chk __snprintf_chk swprintf strcpy "
     "strncpy stpcpy strcat strncat __strcpy_chk __strncpy_chk __strcat_chk __strncat_chk"},
    {with(LF::Inert, "wd"), "vsprintf vsnprintf __vsprintf_chk __vsnprintf_chk"},
    {with(LF::Inert, "w"), "memchr fopencookie"},
    {with(LF::Input, "t-r"), "sscanf __isoc99_sscanf __isoc23_sscanf"},

    // What libc++ has of `std::sort` for narrow integers. The other types have models.
    {with(LF::Inert, "w-"),
     "aaEEPaEEvT0_S5_T_ ccEEPcEEvT0_S5_T_ hhEEPhEEvT0_S5_T_ ssEEPsEEvT0_S5_T_ ttEEPtEEvT0_S5_T_ "
     "wwEEPwEEvT0_S5_T_",
     "_ZNSt3__16__sortIRNS_6__lessI"},

    // Files.
    {with(LF::Inert, "p-"), "tmpfile fopen fopen64 freopen open open64 creat"},
    {with(LF::Observe, "ot"), "fprintf dprintf __fprintf_chk __dprintf_chk fwprintf"},
    {with(LF::Observe, "od"), "vfprintf vdprintf __vfprintf_chk"},
    {with(LF::Observe, "to"), "fputs putc fputc fputs_unlocked putc_unlocked fputc_unlocked"},
    {with(LF::Observe, "bnno"), "fwrite fwrite_unlocked"},
    {with(LF::Observe, "obn-"), "write pwrite pwrite64"},
    {with(LF::Inert, "ob-"),
     "MPI_File_write MPI_File_write_all MPI_File_write_shared MPI_File_write_ordered "
     "MPI_File_iwrite MPI_File_iwrite_all MPI_File_iwrite_shared MPI_File_write_all_begin "
     "MPI_File_write_ordered_begin"},
    {with(LF::Inert, "o-b-"),
     "MPI_File_write_at MPI_File_write_at_all MPI_File_iwrite_at MPI_File_iwrite_at_all "
     "MPI_File_write_at_all_begin"},
    {{LF::Inert}, "MPI_File_write_all_end MPI_File_write_at_all_end MPI_File_write_ordered_end"},
    {with(LF::Inert, "i>"), "fgetc getc fgetc_unlocked getc_unlocked"},
    {with(LF::Inert, "w-i"), "fgets fgets_unlocked"},
    {with(LF::Inert, "w--i"), "__fgets_chk"},
    {with(LF::Inert, "h-i"), "getline"},
    {with(LF::Inert, "h--i"), "getdelim __getdelim"},
    {with(LF::Input, "Bnni"), "fread fread_unlocked"},
    {with(LF::Input, "B-nni"), "__fread_chk"},
    {with(LF::Input, "iBn-"), "read pread pread64 __read_chk __pread_chk"},
    {with(LF::Input, "-r"), "scanf __isoc99_scanf __isoc23_scanf"},
    {with(LF::Input, "i-r"), "fscanf __isoc99_fscanf __isoc23_fscanf"},

    // Flang's run time. A statement's handle leads to its file or text.
    {{LF::Inert},
     "StopStatement StopStatementText ReportFatalUserError IsContiguous IsContiguousUpTo",
     "_FortranA"},
    {{LF::Inert},
     "BeginBackspace BeginClose BeginEndfile BeginExternalFormattedInput "
     "BeginExternalFormattedOutput BeginExternalListInput BeginExternalListOutput BeginFlush "
     "BeginInquireFile BeginInquireIoLength BeginInquireUnit BeginOpenNewUnit BeginOpenUnit "
     "BeginRewind BeginUnformattedInput BeginUnformattedOutput BeginWait BeginWaitAll "
     "BeginInternalArrayFormattedInput BeginInternalArrayFormattedOutput "
     "BeginInternalArrayListInput BeginInternalArrayListOutput BeginInternalFormattedInput "
     "BeginInternalFormattedOutput BeginInternalListInput BeginInternalListOutput EnableHandlers "
     "EndIoStatement GetIoMsg GetNewUnit InputAscii InputInteger InputLogical InquireCharacter "
     "InquireInteger64 InquireLogical SetAccess SetAction SetAdvance SetAsynchronous SetBlank "
     "SetCarriagecontrol SetConvert SetDecimal SetDelim SetEncoding SetFile SetForm SetPad SetPos "
     "SetPosition SetRec SetRecl SetRound SetSign SetStatus",
     "_FortranAio"},
    {with(LF::Inert, "od"),
     "Ascii Character Complex32 Complex64 DerivedType Descriptor Integer8 Integer16 Integer32 "
     "Integer64 Integer128 Logical Namelist Real32 Real64",
     "_FortranAioOutput"},
    {with(LF::Input, "ir"), "Real32 Real64 Complex32 Complex64", "_FortranAioInput"},
};

/// Kokkos has each of these in two namespaces.
static constexpr StringLiteral ProfilingHooks =
    "profileLibraryLoaded beginParallelFor endParallelFor beginParallelReduce endParallelReduce "
    "beginParallelScan endParallelScan beginDeepCopy endDeepCopy beginFence endFence pushRegion "
    "popRegion createProfileSection startSection stopSection destroyProfileSection markEvent "
    "make_space_handle syncDualView modifyDualView";

static constexpr Family<LF> ByName[] = {
    // Strings and streams.
    {with(LF::Inert, "wb"), "basic_string basic_string::_Alloc_hider", "std::"},
    {with(LF::Inert, "w"), "basic_string::swap stod stof stold __convert_to_v", "std::"},
    {with(LF::Inert, "t->"), "stol stoll stoul stoull", "std::"},
    {with(LF::Inert, "t"), "to_string to_wstring operator+", "std::"},
    {with(LF::Inert, "wt"), "to_chars __itoa::__u32toa __itoa::__u64toa", "std::"},
    {with(LF::Input, "ttr-"), "from_chars __from_chars_floating_point", "std::"},
    {with(LF::Input, "tBn-"), "basic_string::copy", "std::"},
    {with(LF::Inert, "ob"),
     "basic_ostream basic_ostringstream basic_ofstream operator<< endl ends flush "
     "__ostream_insert __put_character_sequence",
     "std::"},
    {with(LF::Inert, "iw>"), "basic_istream basic_istringstream basic_ifstream getline ws",
     "std::"},
    {with(LF::Input, "ir"),
     "operator>> basic_istream::operator>> basic_istream::_M_extract __istream_extract", "std::"},
    {with(LF::Input, "iBn"), "basic_istream::read basic_istream::readsome basic_streambuf::sgetn",
     "std::"},
    {with(LF::Inert, "xb>"), "basic_streambuf basic_filebuf", "std::"},
    {with(LF::Inert, "wb>"), "basic_stringbuf", "std::"},
    {with(LF::Inert, "ow"), "basic_ostream::basic_ostream", "std::"},
    {with(LF::Inert, "w"),
     "basic_streambuf::setp basic_streambuf::setg basic_ios "
     "basic_iostream basic_fstream basic_stringstream",
     "std::"},
    {{LF::Inert},
     "ios_base ios_base::Init ios_base::failure basic_ostream::sentry basic_istream::sentry "
     "__basic_file locale locale::id locale::facet ctype numpunct use_facet has_facet "
     "__get_ostream_file __is_posix_terminal __verify_grouping stoi",
     "std::"},

    // Errors, whose messages are text.
    {with(LF::Inert, "wt"),
     "exception logic_error domain_error invalid_argument length_error out_of_range runtime_error "
     "range_error overflow_error underflow_error system_error regex_error future_error",
     "std::"},
    {{LF::Inert},
     "bad_alloc bad_array_new_length bad_cast bad_typeid bad_exception bad_function_call "
     "bad_weak_ptr bad_optional_access bad_variant_access bad_any_cast nested_exception "
     "error_category error_code error_condition generic_category system_category "
     "iostream_category future_category __future_base::_Result_base exception_ptr "
     "current_exception rethrow_exception uncaught_exception "
     "uncaught_exceptions terminate __glibcxx_assert_fail __libcpp_verbose_abort",
     "std::"},
    {{LF::Inert},
     "bad_alloc bad_array_new_length bad_cast bad_function_call bad_typeid domain_error "
     "future_error invalid_argument ios_failure length_error logic_error out_of_range "
     "out_of_range_fmt "
     "overflow_error range_error regex_error runtime_error system_error underflow_error",
     "std::__throw_"},

    // Clocks, locks, and the bookkeeping of containers.
    {{LF::Observe},
     "chrono::steady_clock::now chrono::system_clock::now __next_prime "
     "thread::hardware_concurrency",
     "std::"},
    {{LF::Inert},
     "allocator::allocator allocator::~allocator type_info _Sp_make_shared_tag::_S_eq _Sp_locker "
     "__shared_count::~__shared_count __shared_weak_count::~__shared_weak_count "
     "__detail::_Prime_rehash_policy random_device __rs_default __rs_get gslice gslice::_Indexer "
     "mutex recursive_mutex timed_mutex recursive_timed_mutex __shared_mutex_base "
     "promise __assoc_sub_state::set_exception "
     "this_thread::sleep_for this_thread::__sleep_for chrono::system_clock::to_time_t "
     "filesystem::path filesystem::path::_List filesystem::path::_List::_Impl_deleter "
     "filesystem::status filesystem::__status",
     "std::"},
    {{LF::Inert},
     "create_directory create_directories remove file_size current_path __create_directory "
     "__create_directories __remove __file_size __current_path",
     "std::filesystem::"},

    // Resources hand out memory without a shadow.
    {{LF::Inert},
     "memory_resource::allocate memory_resource::deallocate memory_resource::~memory_resource "
     "monotonic_buffer_resource synchronized_pool_resource unsynchronized_pool_resource "
     "get_default_resource set_default_resource new_delete_resource null_memory_resource",
     "std::pmr::"},

    // Kokkos. These rows hold for functions with bodies too.
    {{LF::AllocateOwn, 2}, "SharedAllocationRecordCommon::allocate_tracked", "Kokkos::Impl::"},
    {{LF::Release, 0}, "SharedAllocationRecordCommon::deallocate_tracked", "Kokkos::Impl::"},
    {{LF::Observe},
     "fence is_initialized is_finalized show_warnings tune_internals num_threads device_id "
     "team_policy_check_valid_storage_level_argument Serial::name Serial::fence "
     "Serial::impl_static_fence Serial::impl_is_initialized Serial::print_configuration "
     "OpenMP::fence OpenMP::impl_static_fence OpenMP::impl_is_initialized OpenMP::concurrency "
     "OpenMP::in_parallel OpenMP::impl_thread_pool_size OpenMP::impl_max_hardware_threads "
     "OpenMP::impl_get_current_max_threads OpenMP::print_configuration",
     "Kokkos::"},
    {{LF::Inert},
     "HostSpace::HostSpace Serial::Serial OpenMP::OpenMP PerTeam PerThread",
     "Kokkos::"},
    {{LF::Observe},
     "host_abort throw_runtime_exception throw_bad_alloc log_warning hostspace_fence "
     "find_hash_size runtime_check_rank_host runtime_check_rank "
     "SharedAllocationTracker::get_label OpenMPInternal::max_hardware_threads "
     "OpenMPInternal::verify_is_initialized",
     "Kokkos::Impl::"},
    {{LF::Inert},
     "PerTeamValue::PerTeamValue PerThreadValue::PerThreadValue HostSharedPtr::cleanup "
     "serial_get_thread_team_data serial_resize_thread_team_data "
     "SerialInternal::resize_thread_team_data OpenMPInternal::resize_thread_data "
     "HostThreadTeamData::organize_team HostThreadTeamData::disband_team "
     "HostThreadTeamData::get_work_stealing ViewValueFunctor::ViewValueFunctor "
     "ViewValueFunctor::~ViewValueFunctor ViewValueFunctor::operator= "
     "ViewValueFunctor::construct_shared_allocation",
     "Kokkos::Impl::"},
    {{LF::Observe}, ProfilingHooks, "Kokkos::Tools::"},
    {{LF::Observe}, ProfilingHooks, "Kokkos::Profiling::"},

    // The logger of Ceres.
    {{LF::Inert},
     "LogMessage LogMessageFatal NullStream base::CheckOpMessageBuilder MakeCheckOpValueString "
     "InitVLOG3__",
     "google::"},
};

const LibraryFunction *rowForSymbol(StringRef Symbol) {
  static const NameTable<LF> Table(BySymbol);
  return Table.find(Symbol);
}

const LibraryFunction *rowForName(StringRef Name) {
  static const NameTable<LF> Table(ByName);
  return Table.find(Name);
}

} // namespace kinase
