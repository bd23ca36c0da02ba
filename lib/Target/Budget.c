/* Opens and closes the budget of a request, and ends a request that exceeds it.
 *
 * In C++ the request jumps back to its own start, closes its arena and throws from there, so no
 * handler of the function sees the exception.
 *
 * The function may leave by a `longjmp` of its own, which nothing can intercept. So a request that
 * takes memory leaves a *claim* on the heap. A later arena that overlaps the claim's shows that
 * this is gone, and frees what it had. */
#define _GNU_SOURCE
#include "Budget.h"
#include "RuntimeHelpers.h"
#include "SpinLock.h"

#include <stdio.h>
#include <strings.h>

struct KinaseClaim {
  struct KinaseClaim *Next;
  uintptr_t Arena;
  struct KinaseChunk *Chunks;
  struct KinaseCheckpoints *Checkpoints;
};

/* One for all modules. The name has a version, as the cache of chunks has. */
__attribute__((weak, visibility("hidden"))) struct {
  struct KinaseClaim *First, *Spare;
  int Lock;
} KinaseClaims1;

static void claim(struct KinaseBudget *Budget) {
  struct KinaseClaim *Abandoned = NULL;
  uintptr_t Arena = (uintptr_t)Budget->Root;
  lock(&KinaseClaims1.Lock);
  MOVE_IF(larger(Entry->Arena, Arena) - smaller(Entry->Arena, Arena) < sizeof *Budget->Root,
          KinaseClaims1.First, Abandoned);
  struct KinaseClaim *New = KinaseClaims1.Spare ? KinaseClaims1.Spare : allocateZeros(sizeof *New);
  KinaseClaims1.Spare = New->Next;
  *New = (struct KinaseClaim){KinaseClaims1.First, Arena, NULL, NULL};
  KinaseClaims1.First = Budget->Claim = New;
  unlock(&KinaseClaims1.Lock);
  for (const struct KinaseClaim *Each = Abandoned; Each; Each = Each->Next) {
    if (Each->Checkpoints)
      Each->Checkpoints->Dispose(Each->Checkpoints, NULL, 0);
    freeList(Each->Chunks);
  }
  freeList(Abandoned);
}

static void charge(struct KinaseArena *Arena, uint64_t Bytes) {
  struct KinaseBudget *Budget = Arena->Budget;
  __atomic_fetch_add(&Budget->Spent, Bytes, __ATOMIC_RELAXED);
  if (Arena != Budget->Root)
    return;
  if (!Budget->Claim)
    claim(Budget);
  Budget->Claim->Chunks = Arena->First;
  Budget->Claim->Checkpoints = Budget->Checkpoints;
}

/* As in `2G`, `1.5 GB` or `512 MiB`. Only `kB`, `MB` and so on count in thousands. Zero if the text
 * is no size. */
static uint64_t readSize(const char *Text) {
  static const char Prefixes[] = "kmgt";
  double Size = 0, Scale = 1;
  int HasPoint = 0;
  /* `strtod` would read the point as the program's locale has it. */
  for (Text += strspn(Text, " "); (*Text >= '0' && *Text <= '9') || (*Text == '.' && !HasPoint++);
       Text++)
    if (*Text != '.') {
      Size = 10 * Size + (*Text - '0');
      Scale *= HasPoint ? 10 : 1;
    }
  Text += strspn(Text, " ");
  const char *Prefix = *Text ? strchr(Prefixes, *Text | ' ') : NULL;
  Text += Prefix != NULL;
  int IsBinary = Prefix && strncasecmp(Text, "i", 1) == 0;
  Text += IsBinary;
  int HasUnit = strncasecmp(Text, "b", 1) == 0;
  Text += HasUnit;
  for (const char *Each = Prefixes; Prefix && Each <= Prefix; Each++)
    Size *= HasUnit && !IsBinary ? 1000 : 1024;
  Size /= Scale;
  return Text[strspn(Text, " ")] || Size >= 0x1p63 ? 0 : (uint64_t)Size;
}

OUT_OF_LINE static uint64_t readEnvironment(void) {
  const char *Text = getenv("KINASE_BUDGET");
  uint64_t Limit = Text ? readSize(Text) : 0;
  if (!Limit && Text && *Text) {
    fprintf(stderr, "kinase: KINASE_BUDGET is '%s', which is not a size\n", Text);
    kinase_fail_if(1, "  cure: write a positive number and a unit, as in 2G or 512 MiB\n");
  }
  return Limit;
}

/* The parts of the C++ run time that an exception needs. A program in C has none of them. */
#define FROM_CXX(Symbol) __asm__(Symbol) __attribute__((weak))
void *allocateException(size_t) FROM_CXX("__cxa_allocate_exception");
void throwException(void *, const void *, void (*)(void *)) FROM_CXX("__cxa_throw");
extern const char BadAlloc[] FROM_CXX("_ZTISt9bad_alloc");
extern const char DerivedClass[] FROM_CXX("_ZTVN10__cxxabiv120__si_class_type_infoE");

__attribute__((noreturn)) static void exceed(struct KinaseArena *Arena, uint64_t Bytes) {
  struct KinaseBudget *Budget = Arena->Budget;
  char Local[sizeof Budget->Message];
  int Throws = Budget->MayThrow && !isOfWorker(Arena) && allocateException && throwException &&
               BadAlloc && DerivedClass;
  int IsOwnLimit = Budget->Limit && Bytes >= roomIn(Budget);
  uint64_t Needed = larger(Bytes, Budget->Spent + Bytes);
  uint64_t Limit = IsOwnLimit ? Budget->Limit : Budget->Spent;
  snprintf(Throws ? Budget->Message : Local, sizeof Local,
           "kinase: out of memory for the tape of a gradient\n%s%.300s%s"
           "  it needs at least %.*f %s, and %s %.*f %s\n"
           "  cure: %s; -mllvm -kinase-tape-report=10 shows what the tape holds\n",
           Budget->Where ? "  in the loop " : "", Budget->Where ? Budget->Where : "",
           Budget->Where ? "\n" : "", SPELL_SIZE(Needed),
           IsOwnLimit ? "its budget is" : "the system gave it", SPELL_SIZE(Limit),
           IsOwnLimit ? "raise the budget" : "differentiate less at a time");
  if (Throws)
    _longjmp(Budget->Exit, 1);
  if (Arena->Report)
    Arena->Report->PrintEarly(Arena);
  kinase_fail_if(1, Local);
  __builtin_unreachable();
}

/* A limit of zero leaves it to the environment. */
ALWAYS_INLINE void kinase_budget_open(struct KinaseBudget *Budget, struct KinaseArena *Root,
                                      uint64_t Limit, int MayThrow, const char *Where) {
  static uint64_t Usual = UINT64_MAX;
  if (__atomic_load_n(&Usual, __ATOMIC_RELAXED) == UINT64_MAX)
    __atomic_store_n(&Usual, readEnvironment(), __ATOMIC_RELAXED);
  Budget->Limit = Limit ? Limit : __atomic_load_n(&Usual, __ATOMIC_RELAXED);
  Budget->MayThrow = MayThrow;
  Budget->Mode = Budget->Depth = Budget->PendingReceives = 0;
  Budget->Spent = 0;
  Budget->Root = Root;
  Budget->Where = Where;
  Budget->Claim = NULL;
  Budget->Checkpoints = NULL;
  Budget->Logging = NULL;
  Budget->Charge = charge;
  Budget->Exceed = exceed;
  Root->Budget = Budget;
}

ALWAYS_INLINE void kinase_budget_share(struct KinaseArena *Arena,
                                       const struct KinaseArena *Parent) {
  Arena->Budget = Parent->Budget;
}

OUT_OF_LINE static void settle(struct KinaseBudget *Budget, int HasFailed) {
  Budget->Limit = Budget->MayThrow = 0;
  if (Budget->Checkpoints)
    Budget->Checkpoints->Dispose(Budget->Checkpoints, Budget->Root, HasFailed);
  if (!Budget->Claim)
    return;
  lock(&KinaseClaims1.Lock);
  MOVE_IF(Entry == Budget->Claim, KinaseClaims1.First, KinaseClaims1.Spare);
  unlock(&KinaseClaims1.Lock);
}

/* Comes before the root's arena is closed. */
ALWAYS_INLINE void kinase_budget_close(struct KinaseBudget *Budget) {
  if (Budget->Claim)
    settle(Budget, 0);
  Budget->Root->Budget = NULL;
}

/* An object of `class kinase::out_of_memory : public std::bad_alloc`, as the Itanium ABI has it. */
struct Exception {
  const void *const *Methods;
  char Message[sizeof((struct KinaseBudget *)0)->Message];
};

static void destroy(void *Self) { (void)Self; }

static const char *what(const struct Exception *Self) { return Self->Message; }

/* Goes on from the jump. */
__attribute__((cold, noreturn)) void kinase_budget_throw(struct KinaseBudget *Budget) {
  static const void *const Type[] = {DerivedClass + 2 * sizeof(void *), "N6kinase13out_of_memoryE",
                                     BadAlloc};
  static const void *const Table[] = {NULL, (const void *)Type, (const void *)destroy,
                                      (const void *)destroy, (const void *)what};
  settle(Budget, 1);
  /* The seeds that are left were not lost by a replaced block. */
  Budget->Root->Handover = NULL;
  Budget->Root->Budget = NULL;
  kinase_arena_close(Budget->Root);
  struct Exception *Thrown = allocateException(sizeof *Thrown);
  Thrown->Methods = Table + 2;
  memcpy(Thrown->Message, Budget->Message, sizeof Thrown->Message);
  throwException(Thrown, (const void *)Type, NULL);
  __builtin_unreachable();
}
