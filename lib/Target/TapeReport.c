/* Counts the bytes of all open arenas by the source lines that they are for, and prints at exit
 * what they held when their total was largest. That is always just before one of them closes. */
#include "RuntimeHelpers.h"
#include "SpinLock.h"

#include <inttypes.h>
#include <stdio.h>

struct Line {
  struct Line *Next;
  /* Where, why and what would avoid it. */
  char *Text;
  uint64_t Now, AtPeak;
  /* For the line of a checkpointed loop, over all its runs. */
  struct KinaseReplays Replays;
};

/* What one arena holds for a line. */
struct Share {
  struct Share *Next;
  const char *Text;
  struct Line *Line;
  uint64_t Bytes;
};

struct Shares {
  struct KinaseReport Head;
  struct Share *First;
  uint64_t Total;
};

/* One for all modules. The name has a version, as the cache of chunks has. */
__attribute__((weak, visibility("hidden"))) struct {
  struct Line *Lines;
  uint64_t Now, Peak, Shown;
  int Lock;
} KinaseTapeReport2;
#define REPORT KinaseTapeReport2

static void printSize(const char *Format, uint64_t Bytes) {
  fprintf(stderr, Format, SPELL_SIZE(Bytes));
}

static void print(void) {
  printSize("kinase: at their largest, the tapes held %.*f %s\n", REPORT.Peak);
  uint64_t Left = REPORT.Peak;
  for (uint64_t Shown = 0; Left && Shown < REPORT.Shown; Shown++) {
    struct Line *Largest = REPORT.Lines;
    for (struct Line *Each = Largest; Each; Each = Each->Next)
      Largest = Each->AtPeak > Largest->AtPeak ? Each : Largest;
    printSize("%7.*f %-3s", Largest->AtPeak);
    fprintf(stderr, " %3.0f%%  %s\n", 100.0 * (double)Largest->AtPeak / (double)REPORT.Peak,
            Largest->Text);
    Left -= Largest->AtPeak;
    Largest->AtPeak = 0;
  }
  if (Left)
    printSize("%7.*f %-3s       in smaller parts\n", Left);
  for (const struct Line *Each = REPORT.Lines; Each; Each = Each->Next)
    if (Each->Replays.Steps)
      fprintf(stderr,
              "kinase: the loop %s ran %" PRIu64 " steps with no tape and replayed %" PRIu64
              " before taping them, with up to %" PRIu64 " snapshots in %.*f %s\n",
              Each->Text, Each->Replays.Steps, Each->Replays.Replayed, Each->Replays.Snapshots,
              SPELL_SIZE(Each->Replays.Bytes));
}

static struct Line *lineFor(const char *Text) {
  if (!REPORT.Lines)
    atexit(print);
  struct Line **Link = &REPORT.Lines;
  while (*Link && strcmp((*Link)->Text, Text) != 0)
    Link = &(*Link)->Next;
  if (!*Link) {
    *Link = allocateZeros(sizeof **Link);
    (*Link)->Text = memcpy(allocateZeros(strlen(Text) + 1), Text, strlen(Text));
  }
  return *Link;
}

static void add(struct Shares *Own, const char *Text, uint64_t Bytes) {
  struct Share **Link = LINK_TO(Own->First, Text, Text);
  if (!*Link) {
    *Link = allocateZeros(sizeof **Link);
    **Link = (struct Share){.Text = Text, .Line = lineFor(Text)};
  }
  /* The lines of the loop that is running stay at the front. */
  struct Share *Found = *Link;
  *Link = Found->Next;
  Found->Next = Own->First;
  Own->First = Found;
  Found->Bytes += Bytes;
  Found->Line->Now += Bytes;
  Own->Total += Bytes;
  REPORT.Now += Bytes;
}

static void finish(void *Closing, uint64_t Second, uint64_t Third) {
  (void)Second, (void)Third;
  struct KinaseArena *Arena = Closing;
  struct Shares *Own = (struct Shares *)Arena->Report;
  uint64_t Used = kinase_arena_size(Arena);
  lock(&REPORT.Lock);
  add(Own, "the rules of libraries, the tape's own addresses, and gaps",
      Used > Own->Total ? Used - Own->Total : 0);
  if (REPORT.Now > REPORT.Peak) {
    REPORT.Peak = REPORT.Now;
    for (struct Line *Each = REPORT.Lines; Each; Each = Each->Next)
      Each->AtPeak = Each->Now;
  }
  for (struct Share *Each = Own->First; Each; Each = Each->Next)
    Each->Line->Now -= Each->Bytes;
  REPORT.Now -= Own->Total;
  unlock(&REPORT.Lock);
  freeList(Own->First);
  free(Own);
}

static void printEarly(struct KinaseArena *Arena) {
  finish(Arena, 0, 0);
  print();
}

void kinase_report_bytes(struct KinaseArena *Arena, uint64_t Bytes, const char *Text,
                         uint64_t Shown) {
  if (!Arena->Report) {
    Arena->Report = allocateZeros(sizeof(struct Shares));
    Arena->Report->PrintEarly = printEarly;
    kinase_arena_defer(Arena, finish, Arena, 0, 0);
  }
  lock(&REPORT.Lock);
  REPORT.Shown = Shown;
  add((struct Shares *)Arena->Report, Text, Bytes);
  unlock(&REPORT.Lock);
}

void kinase_report_replays(const char *Where, const struct KinaseReplays *Run) {
  lock(&REPORT.Lock);
  struct KinaseReplays *All = &lineFor(Where)->Replays;
  *All = (struct KinaseReplays){All->Steps + Run->Steps, All->Replayed + Run->Replayed,
                                larger(All->Snapshots, Run->Snapshots),
                                larger(All->Bytes, Run->Bytes)};
  unlock(&REPORT.Lock);
}
