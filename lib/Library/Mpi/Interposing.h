/* For functions that take the place of the library's. They go on to a profiler's if there is one.
 */
#ifndef KINASE_LIBRARY_MPI_INTERPOSING_H
#define KINASE_LIBRARY_MPI_INTERPOSING_H

#include <dlfcn.h>

static inline void *nextDefinition(void **Known, const char *Name, void *Otherwise) {
  void *Next = __atomic_load_n(Known, __ATOMIC_RELAXED);
  if (!Next) {
    Next = dlsym(RTLD_NEXT, Name);
    __atomic_store_n(Known, Next = Next ? Next : Otherwise, __ATOMIC_RELAXED);
  }
  return Next;
}

#define NEXT(Routine)                                                                              \
  ({                                                                                               \
    static void *Known;                                                                            \
    (__typeof(P##Routine) *)nextDefinition(&Known, #Routine, P##Routine);                          \
  })

#endif
