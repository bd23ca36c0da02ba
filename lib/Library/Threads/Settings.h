/* Starts a team of the size that an earlier one had, though libomp's settings may have changed. */
#ifndef KINASE_LIBRARY_THREADS_SETTINGS_H
#define KINASE_LIBRARY_THREADS_SETTINGS_H

#include "../../Target/HostRuntime.h"

/* NOLINTBEGIN(readability-identifier-naming) */
int omp_get_thread_num(void);
int omp_get_num_threads(void);
int omp_get_dynamic(void);
void omp_set_dynamic(int);
int omp_get_active_level(void);
int omp_get_max_active_levels(void);
void omp_set_max_active_levels(int);
/* NOLINTEND(readability-identifier-naming) */

struct Settings {
  int IsDynamic, Levels;
};

/* Returns the settings to put back after the team. */
static inline struct Settings allowThreads(int Size) {
  struct Settings Old = {omp_get_dynamic(), omp_get_max_active_levels()};
  if (Old.IsDynamic)
    omp_set_dynamic(0);
  if (Size > 1 && Old.Levels <= omp_get_active_level())
    omp_set_max_active_levels(omp_get_active_level() + 1);
  return Old;
}

static inline void expectThreads(int Size) {
  kinase_fail_if(omp_get_num_threads() != Size,
                 "kinase: the derivative of a parallel region got fewer threads than it had\n"
                 "  cure: raise OMP_THREAD_LIMIT, or ask for fewer threads\n");
}

static inline void restoreSettings(struct Settings Old) {
  if (Old.IsDynamic)
    omp_set_dynamic(1);
  if (omp_get_max_active_levels() != Old.Levels)
    omp_set_max_active_levels(Old.Levels);
}

#endif
