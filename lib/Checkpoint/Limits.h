/* How much more memory the process may take. */
#ifndef KINASE_CHECKPOINT_LIMITS_H
#define KINASE_CHECKPOINT_LIMITS_H

#include "../Target/RuntimeHelpers.h"

#include <stdio.h>
#include <sys/resource.h>

/* The number after the first `Key` that starts a line of a file. `UINT64_MAX` if there is none. */
OUT_OF_LINE static uint64_t readNumber(const char *Path, const char *Key) {
  uint64_t Number = UINT64_MAX;
  FILE *File = fopen(Path, "re");
  for (char Line[128]; File && Number == UINT64_MAX && fgets(Line, sizeof Line, File);)
    if (strncmp(Line, Key, strlen(Key)) == 0) {
      char *End = NULL;
      Number = strtoull(Line + strlen(Key), &End, 10);
      Number = End == Line + strlen(Key) ? UINT64_MAX : Number;
    }
  if (File)
    fclose(File);
  return Number;
}

static uint64_t leftOf(uint64_t Limit, uint64_t Used) {
  return Used == UINT64_MAX ? Limit : Limit - smaller(Limit, Used);
}

static uint64_t readKilobytes(const char *Path, const char *Key) {
  uint64_t Number = readNumber(Path, Key);
  return Number == UINT64_MAX ? Number : Number << 10;
}

static uint64_t roomInResource(int Resource, const char *Key) {
  struct rlimit Limit;
  return getrlimit(Resource, &Limit) || Limit.rlim_cur == RLIM_INFINITY
             ? UINT64_MAX
             : leftOf(Limit.rlim_cur, readKilobytes("/proc/self/status", Key));
}

/* Any group on the way to the root may set the limit. Cached files give way, so only anonymous
 * memory counts as used. */
static uint64_t roomInGroup(const char *Mount, char *Group, const char *Limit, const char *Used) {
  uint64_t Room = UINT64_MAX;
  for (char *End = Group + strcspn(Group, "\n"); End; End = strrchr(Group, '/')) {
    char Path[640];
    *End = 0;
    snprintf(Path, sizeof Path, "%s%.512s/%s", Mount, Group, Limit);
    uint64_t Most = readNumber(Path, "");
    snprintf(Path, sizeof Path, "%s%.512s/memory.stat", Mount, Group);
    Room = smaller(Room, Most == UINT64_MAX ? Most : leftOf(Most, readNumber(Path, Used)));
  }
  return Room;
}

static uint64_t roomInGroups(void) {
  uint64_t Room = UINT64_MAX;
  FILE *File = fopen("/proc/self/cgroup", "re");
  for (char Line[512]; File && fgets(Line, sizeof Line, File);) {
    char *Legacy = strstr(Line, ":memory:");
    if (Legacy)
      Room = smaller(Room, roomInGroup("/sys/fs/cgroup/memory", Legacy + strlen(":memory:"),
                                       "memory.limit_in_bytes", "total_rss "));
    else if (strncmp(Line, "0::", 3) == 0)
      Room = smaller(Room, roomInGroup("/sys/fs/cgroup", Line + 3, "memory.max", "anon "));
  }
  if (File)
    fclose(File);
  return Room;
}

OUT_OF_LINE static uint64_t roomInSystem(void) {
  uint64_t Room = smaller(readKilobytes("/proc/meminfo", "MemAvailable:"), roomInGroups());
  return smaller(
      Room, smaller(roomInResource(RLIMIT_AS, "VmSize:"), roomInResource(RLIMIT_DATA, "VmData:")));
}

#endif
