// How two threads plan their additions, from the addresses that they have noted. Results can't
// show that, as an atomic addition is always right.
//
// RUN: %clang -fopenmp %s %root/lib/Target/HostRuntime.c -o %t
// RUN: env OMP_WAIT_POLICY=passive KMP_BLOCKTIME=0 %t | FileCheck %s
// NOLINTBEGIN(bugprone-suspicious-include)
#include "../../../lib/Library/Threads/Plans.c"
#include "../../../lib/Library/Threads/TeamRuntime.c"
// NOLINTEND(bugprone-suspicious-include)

#include <stdio.h>

// Elements `first` to `last`, accessed `count` times by each thread, and again `gap` further on.
static const struct Access {
  const char *name;
  int first[2], last[2], count, lane, gap;
} accesses[] = {
    // CHECK: divided: plain 0 to 49
    {"divided", {0, 50}, {49, 99}, 50, 8},
    // CHECK: overlapping: plain 100 to 148
    {"overlapping", {100, 149}, {150, 199}, 50, 8},
    // CHECK: small: copy 200 to 203
    {"small", {200, 200}, {203, 203}, 1000, 8},
    // CHECK: sparse: atomic
    {"sparse", {300, 300}, {399, 399}, 10, 8},
    // CHECK: also written: atomic
    {"also written", {400, 400}, {403, 403}, 1000, 8},
    {"the write", {402, 402}, {402, 402}, 1, 0},
    // CHECK: interleaved: plain 500 to 529
    {"interleaved", {520, 530}, {529, 539}, 10, 8, -20},
    // CHECK: colliding: plain 600 to 608
    {"colliding", {600, 609}, {609, 619}, 10, 8, 20},
};
enum { Sites = sizeof accesses / sizeof *accesses };
static double shadow[700];

static void print(const char *name, struct KinasePlan plan) {
  int64_t first = (plan.Start - (int64_t)shadow) / 8;
  if (plan.Length)
    printf("%s: %s %ld to %ld\n", name, (int64_t)plan.To == plan.Start ? "plain" : "copy", first,
           first + (int64_t)(plan.Length - 1) / 8);
  else
    printf("%s: atomic\n", name);
}

int main(void) {
  struct KinaseArena arena;
  kinase_arena_open(&arena);
  struct Team *team = kinase_team_open(&arena, 2, Sites, 0);
#pragma omp parallel num_threads(2)
  {
    struct Member *self = kinase_team_enter(team);
    for (int site = 0; site < Sites; site++) {
      const struct Access *a = &accesses[site];
      for (int chunk = 0; chunk < (a->gap ? 2 : 1); chunk++) {
        double *base = shadow + chunk * a->gap;
        kinase_team_note_run(self, site, (int64_t)&base[a->first[self->Index]],
                             (int64_t)&base[a->last[self->Index] + 1], a->count, a->lane);
      }
    }
    kinase_team_record_phase(self);
#pragma omp barrier
    kinase_team_start_phase(kinase_team_reenter(team));
    for (int site = 0; site < Sites && self->Index == 0; site++)
      print(accesses[site].name, self->Head.Plans[site]);
  }
  kinase_arena_close(&arena);
}
