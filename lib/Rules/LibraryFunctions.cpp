#include "Rules/LibraryFunctions.h"

#include "Rules/OpenMPRoutines.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace kinase {

namespace {
using LF = LibraryFunction;

/// Functions that behave alike, their symbols separated by spaces.
struct Family {
  LibraryFunction Behaviour;
  StringLiteral Symbols;
};
} // namespace

static constexpr Family ByName[] = {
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
    {{LF::BlockSize, 0}, "malloc_usable_size kinase_block_size"},
    {{LF::Observe}, "kinase_arena_refuses"},
    {{LF::Observe},
     "printf fprintf vprintf vfprintf dprintf puts fputs putc fputc putchar fwrite write fflush "
     "perror __printf_chk __fprintf_chk __vfprintf_chk syslog strlen strnlen strcmp strncmp "
     "strcasecmp strncasecmp memcmp bcmp strspn strcspn atof atoi atol atoll nan nanf nanl abs "
     "labs llabs div ldiv abort exit _exit __assert_fail rand srand random srandom drand48 srand48 "
     "lrand48 mrand48 clock sleep usleep getpid toupper tolower isalpha isdigit isspace isalnum "
     "isupper islower fegetround fesetround feclearexcept fetestexcept feraiseexcept __fpclassify "
     "__fpclassifyf __fpclassifyl __isnan __isinf __finite __signbit isnan isinf finite "
     "__errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __dynamic_cast "
     "__cxa_guard_acquire __cxa_guard_release __cxa_guard_abort _ZSt11_Hash_bytesPKvmm "
     "_ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv "
     "cblas_isamax cblas_idamax isamax_ idamax_ "
     "kinase_arena_open kinase_arena_close kinase_fail_if kinase_spare_if "
     "kinase_arena_expect_zeros"},
    {{LF::Inert},
     "sprintf snprintf vsprintf vsnprintf asprintf __sprintf_chk __snprintf_chk __vsnprintf_chk "
     "strcpy strncpy stpcpy strcat strncat __strcpy_chk __strncpy_chk __strcat_chk strdup strndup "
     "strchr strrchr strstr strpbrk strtok strtok_r memchr strerror strtod strtof strtold strtol "
     "strtoll strtoul strtoull __isoc23_strtol __isoc23_strtoul getenv fopen fopen64 fclose fgets "
     "fgetc getc getchar getline feof ferror fseek ftell rewind tmpfile fmemopen setvbuf open "
     "close "
     "rand_r erand48 nrand48 jrand48 time clock_gettime gettimeofday getrusage localtime gmtime "
     "strftime nanosleep mallinfo mallinfo2 fegetenv fesetenv feholdexcept feupdateenv "
     "fegetexceptflag fesetexceptflag atexit setlocale pthread_self pthread_mutex_lock "
     "pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_init pthread_mutex_destroy "
     "pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock __clang_call_terminate"},
    {{LF::Input, 0}, "fread fread_unlocked __fread_chk"},
    {{LF::Input, 1},
     "read scanf __isoc99_scanf __isoc23_scanf _ZNSi4readEPcl _ZNSirsERf _ZNSirsERd _ZNSirsERe "
     "_ZNSi10_M_extractIfEERSiRT_ _ZNSi10_M_extractIdEERSiRT_ _ZNSi10_M_extractIeEERSiRT_"},
    {{LF::Input, 2},
     "sscanf fscanf __isoc99_sscanf __isoc99_fscanf __isoc23_sscanf __isoc23_fscanf"},
};

/// The classes of text, whose members are the same to Kinase whether or not it sees their bodies,
/// which depends on the optimisation level. The entries follow `_ZN` or `_ZNK`.
static constexpr StringLiteral TextClasses[] = {
    "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE",
    "St7__cxx1115basic_stringbuf",
    "St7__cxx1118basic_stringstream",
    "St7__cxx1119basic_istringstream",
    "St7__cxx1119basic_ostringstream",
    "St7__cxx119to_string",
    "St9basic_ios",
    "St13basic_fstream",
    "St14basic_ifstream",
    "St14basic_ofstream",
    "St15basic_streambuf",
    "St8ios_base",
    "St5ctypeIcE",
    "St6locale",
    "So",
    "Si",
    "Sd",
};

/// Beginnings of the symbols of run-time libraries that compute nothing with their callers' floats.
static constexpr StringLiteral InertLibraries[] = {
    "_ZSt",
    "_ZNSt",
    "_ZNKSt",
    "_ZNSa",
    "_ZN9__gnu_cxx",
    "_ZN10__cxxabiv1",
    "_ZNK10__cxxabiv1",
    "__cxa_",
    "_ZN6google",
    "__ubsan_",
    "__asan_",
    "_FortranAioBegin",
    "_FortranAioOutput",
    "_FortranAioEnd",
    "_FortranAioSet",
    "_FortranAStop",
    "_FortranAIsContiguous",
    "_FortranAReportFatal",
};

/// Those of their functions that call back into the program, or move its pointers.
static constexpr StringLiteral NotInert[] = {"_ZNSt6thread15_M_start_thread", "_ZSt18_Rb_tree",
                                             "_ZSt28_Rb_tree", "_ZSt29_Rb_tree",
                                             "_ZNSt8__detail15_List_node_base"};

static const StringMap<LibraryFunction> &namedFunctions() {
  static const StringMap<LibraryFunction> Map = [] {
    StringMap<LibraryFunction> Result;
    for (const Family &F : ByName)
      for (StringRef Rest = F.Symbols; !Rest.empty(); Rest = Rest.split(' ').second)
        Result.try_emplace(Rest.split(' ').first, F.Behaviour);
    return Result;
  }();
  return Map;
}

static bool startsWithAny(StringRef Symbol, ArrayRef<StringLiteral> Prefixes) {
  return any_of(Prefixes, [&](StringRef Prefix) { return Symbol.starts_with(Prefix); });
}

/// Whether the program's own function of a listed name is still the library's: it may replace the
/// allocator, but any other name of libc is free for it to use.
static bool mayBeDefined(const LibraryFunction &Known, const Function &F) {
  if (F.hasAvailableExternallyLinkage() || F.hasLinkOnceLinkage())
    return true;
  return !F.hasLocalLinkage() && (Known.K == LF::Allocate || Known.K == LF::Release);
}

static constexpr StringLiteral RegisteredAttribute = "kinase-registered-as";
static constexpr LibraryFunction Registered[] = {
    {LF::AllocateOwn, 0}, {LF::AllocateOwn, 1}, {LF::AllocateOwn, 2}, {LF::AllocateOwn, 3},
    {LF::AllocateOwn, 4}, {LF::AllocateOwn, 5}, {LF::Release, 0}};
static constexpr size_t RegisteredRelease = std::size(Registered) - 1;

bool markAllocator(Function &F, uint64_t Size) {
  if (Size < RegisteredRelease)
    F.addFnAttr(RegisteredAttribute, std::to_string(Size));
  return Size < RegisteredRelease;
}

void markDeallocator(Function &F) {
  F.addFnAttr(RegisteredAttribute, std::to_string(RegisteredRelease));
}

const LibraryFunction *findLibraryFunction(const Function &F) {
  if (F.hasFnAttribute(RegisteredAttribute))
    return &Registered[F.getFnAttributeAsParsedInteger(RegisteredAttribute)];
  static constexpr LibraryFunction Inert = {LF::Inert}, Observe = {LF::Observe};
  StringRef Symbol = F.getName();
  if (F.isDeclaration() && findOpenMPRoutine(Symbol))
    return &Observe;
  auto Named = namedFunctions().find(Symbol);
  if (Named != namedFunctions().end())
    return F.isDeclaration() || mayBeDefined(Named->second, F) ? &Named->second : nullptr;
  StringRef Member = Symbol;
  if (!F.hasLocalLinkage() && (Member.consume_front("_ZNK") || Member.consume_front("_ZN")) &&
      startsWithAny(Member, TextClasses))
    return &Inert;
  bool FromLibrary = startsWithAny(Symbol, InertLibraries) && !startsWithAny(Symbol, NotInert);
  return F.isDeclaration() && FromLibrary ? &Inert : nullptr;
}

const LibraryFunction *findLibraryFunction(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  return Callee ? findLibraryFunction(*Callee) : nullptr;
}

bool isSizedDelete(const CallBase &Call) {
  StringRef Name = Call.getCalledOperand()->getName();
  return Name.starts_with("_ZdlPvm") || Name.starts_with("_ZdaPvm");
}

} // namespace kinase
