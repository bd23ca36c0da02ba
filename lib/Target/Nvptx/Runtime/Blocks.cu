// What the threads of a block do together with shadows.
#include "../../../Library/Cuda/Interface.h"
#include "Device.h"

extern "C" DEVICE int vprintf(const char *, const char *);

template <class T> static INLINE void addCopy(char *Shadow, Size Bytes, const char *Copy) {
#pragma nounroll
  for (unsigned Index = rankInBlock(); Index < Bytes / sizeof(T); Index += threadsInBlock())
    if (T Sum = reinterpret_cast<const T *>(Copy)[Index]; Sum != 0)
      __scoped_atomic_fetch_add(reinterpret_cast<T *>(Shadow) + Index, Sum, __ATOMIC_RELAXED,
                                __MEMORY_SCOPE_DEVICE);
}

template <class T, class Term>
static INLINE void addElement(void *To, const void *From, Size Index) {
  T &Sum = static_cast<T *>(To)[Index];
  using Wide = decltype(+Sum + 0.0F);
  Sum = static_cast<T>(static_cast<Wide>(Sum) +
                       static_cast<Wide>(static_cast<const Term *>(From)[Index]));
}

extern "C" {

INLINE void kinase_block_wait() { __syncthreads(); }

/// If some threads have left the kernel, the others don't know whose share is missing, and elect
/// the first of them to clear it all.
INLINE void kinase_block_clear(char *Start, unsigned Bytes) {
  constexpr unsigned Word = 8, MostThreads = 1024;
  unsigned Threads = threadsInBlock(), Rank = rankInBlock();
  bool Works = true;
  if (static_cast<unsigned>(__nvvm_bar0_popc(1)) != Threads) {
#pragma nounroll
    for (unsigned Bit = MostThreads / 2; Bit > 0; Bit /= 2)
      if (__nvvm_bar0_or(Works && !(Rank & Bit)))
        Works &= !(Rank & Bit);
    Rank = 0;
    Threads = 1;
  }
#pragma nounroll
  for (unsigned Index = Rank; Works && Index < Bytes / Word; Index += Threads)
    __builtin_memset(static_cast<char *>(__builtin_assume_aligned(Start, Word)) + Index * Word, 0,
                     Word);
  if (Works && Rank == 0)
    __builtin_memset(Start + Bytes / Word * Word, 0, Bytes % Word);
  __syncthreads();
}

/// Stops a write that ends at `End` in dynamic shared memory, if that is in the shadow's half.
INLINE void kinase_block_expect_room(Size End, unsigned All, const char *Message) {
  if (End <= (All / 2 & ~7U) || End > All)
    return;
  unsigned Bytes[] = {All, (All + 7) / 8 * 16};
  vprintf("kinase: a launch with %u bytes of dynamic shared memory needs %u with their shadow\n",
          reinterpret_cast<const char *>(Bytes));
  __assertfail(Message, "kinase", 0, "", 1);
}

/// What stands for the shadow until the block's copy is added to it: see `KinaseBinding`.
INLINE char *kinase_block_open_copy(char *Shadow, long Start, Size Bytes, char *Copy) {
#pragma nounroll
  for (unsigned Index = rankInBlock(); Index < Bytes / sizeof(float); Index += threadsInBlock())
    reinterpret_cast<float *>(Copy)[Index] = 0;
  return Bytes ? Copy - Start : Shadow;
}

INLINE void kinase_block_add_floats(char *Shadow, long Start, Size Bytes, const char *Copy) {
  addCopy<float>(Shadow + Start, Bytes, Copy);
}

INLINE void kinase_block_add_doubles(char *Shadow, long Start, Size Bytes, const char *Copy) {
  addCopy<double>(Shadow + Start, Bytes, Copy);
}

/// Takes one of `Slots` places, a power of two. Each counts the threads that still use it. Those
/// are running, so a block that waits for them does not wait for ever.
INLINE unsigned kinase_block_claim(unsigned *Users, unsigned Slots) {
  unsigned Own = 0, Slot = 0;
  if (rankInBlock() == 0) {
    for (Own = rankOfBlock() % Slots;
         __nvvm_atom_cas_gen_i(reinterpret_cast<int *>(Users + Own), 0, threadsInBlock());)
      Own = (Own + 1) % Slots;
    __nvvm_membar_gl();
  }
#pragma nounroll
  for (unsigned Bit = 1; Bit < Slots; Bit *= 2)
    Slot |= __nvvm_bar0_or(Own & Bit) ? Bit : 0;
  return Slot;
}

INLINE void kinase_block_release(unsigned *Users, unsigned Slot) {
  __nvvm_membar_gl();
  __scoped_atomic_fetch_sub(Users + Slot, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

/// The body of `KinaseSumKernel`. The terms are of the same type, or else floats.
INLINE void kinase_block_sum(void *To, const void *From, Size Count, Size Element, Size OfFloats) {
  Size Index = rankOfBlock() * threadsInBlock() + rankInBlock();
  if (Index >= Count)
    return;
  if (Element == KinaseDouble)
    addElement<double, double>(To, From, Index);
  else if (Element == KinaseSingle)
    addElement<float, float>(To, From, Index);
  else if (Element == KinaseHalf)
    OfFloats ? addElement<_Float16, float>(To, From, Index)
             : addElement<_Float16, _Float16>(To, From, Index);
  else
    OfFloats ? addElement<__bf16, float>(To, From, Index)
             : addElement<__bf16, __bf16>(To, From, Index);
}

} // extern "C"
