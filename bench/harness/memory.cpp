// Prints, for every entry, the most heap that its first call has in use.
//
// This program replaces glibc's allocator with one that counts. It is apart from the one that
// times, so that the counting slows nobody down.
#include "harness/registry.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

void *glibcMalloc(size_t size) __asm__("__libc_malloc");
void *glibcCalloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibcRealloc(void *block, size_t size) __asm__("__libc_realloc");
void *glibcMemalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void glibcFree(void *block) __asm__("__libc_free");

namespace {

constexpr unsigned callSeconds = 60;

long inUse = 0, peak = 0;

void *counted(void *block) {
  inUse += long(malloc_usable_size(block));
  peak = std::max(peak, inUse);
  return block;
}

void *uncounted(void *block) {
  inUse -= long(malloc_usable_size(block));
  return block;
}

void printPeak(const bench::Entry &entry) {
  std::unique_ptr<bench::Run> run = entry.prepare();
  inUse = peak = 0;
  run->once();
  long bytes = peak;
  std::printf("heap %s %ld\n", entry.name().c_str(), bytes);
  std::fflush(stdout);
}

} // namespace

extern "C" {

void *malloc(size_t size) noexcept { return counted(glibcMalloc(size)); }

void *calloc(size_t count, size_t size) noexcept { return counted(glibcCalloc(count, size)); }

void *realloc(void *block, size_t size) noexcept {
  return counted(glibcRealloc(uncounted(block), size));
}

void *aligned_alloc(size_t alignment, size_t size) noexcept {
  return counted(glibcMemalign(alignment, size));
}

int posix_memalign(void **block, size_t alignment, size_t size) noexcept {
  *block = counted(glibcMemalign(alignment, size));
  return *block ? 0 : ENOMEM;
}

void free(void *block) noexcept { glibcFree(uncounted(block)); }

} // extern "C"

// Each call has a process of its own, so that it finds no memory that an earlier one cached.
int main() {
  for (const bench::Entry &entry : bench::entries()) {
    pid_t child = fork();
    if (child == 0) {
      alarm(callSeconds);
      printPeak(entry);
      _exit(0);
    }
    if (child < 0 || waitpid(child, nullptr, 0) < 0) {
      std::perror("cannot run a call");
      return 1;
    }
  }
}
