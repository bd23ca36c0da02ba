// The C library of the device.
#include "Block.h"
#include "Memory.h"

#include "llvm/ADT/APFloat.h"

#include <algorithm>
#include <cstring>

namespace simt {
namespace {

size_t HeapUsed = 0;

/// The arguments of the device's `printf` lie in a buffer, each aligned to its size.
template <class T> void printNext(const std::string &Format, const char *&Arguments) {
  Arguments += -uintptr_t(Arguments) % sizeof(T);
  T Value;
  memcpy(static_cast<void *>(&Value), Arguments, sizeof(T));
  Arguments += sizeof(T);
  printf(Format.c_str(), Value);
}

/// In the low bits of a float, which is how it is returned.
float toBFloat(double X) {
  llvm::APFloat Number(X);
  bool IsRounded = false;
  Number.convert(llvm::APFloat::BFloat(), llvm::APFloat::rmNearestTiesToEven, &IsRounded);
  return Number.bitcastToAPInt().zext(32).bitsToFloat();
}

} // namespace

extern "C" {

void *simtMalloc(size_t Bytes) {
  simulator().Executed.Mallocs++;
  if (Bytes > simulator().HeapBytes - std::min(HeapUsed, simulator().HeapBytes))
    return nullptr;
  HeapUsed += Bytes;
  return allocate(Bytes, Place::Device);
}

void simtFree(void *Block) {
  simulator().Executed.Frees += Block != nullptr;
  HeapUsed -= Block ? release(Block) : 0;
}

int simtPrint(const char *Format, const char *Arguments) {
  while (*Format) {
    size_t Length =
        *Format == '%' ? strcspn(Format + 1, "%cdiouxXaAeEfFgGps") + 2 : strcspn(Format, "%");
    std::string Piece(Format, strnlen(Format, Length));
    Format += Piece.size();
    if (Piece.front() != '%' || Piece.back() == '%')
      fputs(Piece.front() == '%' ? "%" : Piece.c_str(), stdout);
    else if (strchr("aAeEfFgG", Piece.back()))
      printNext<double>(Piece, Arguments);
    else if (strchr("ps", Piece.back()))
      printNext<const char *>(Piece, Arguments);
    else if (Piece.find_first_of("lz") != std::string::npos)
      printNext<long long>(Piece, Arguments);
    else
      printNext<int>(Piece, Arguments);
  }
  return 0;
}

void simtAssertionFailed(const char *Message) {
  fail(describe(now()) + " stopped the kernel: " + Message);
}

void simtUnknown(unsigned Site) { fail("the simulator can't run " + simulator().Sites[Site]); }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
float __truncsfbf2(float X) { return toBFloat(X); }
float __truncdfbf2(double X) { return toBFloat(X); }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

} // extern "C"
} // namespace simt
