// What only the subject needs, to treat its floats as bits or as text.
#pragma once

extern "C" {
using FILE = struct _IO_FILE;
extern FILE *journal; ///< Nothing reads it.

int snprintf(char *, __SIZE_TYPE__, const char *, ...) noexcept;
int sscanf(const char *, const char *, ...) noexcept;
double strtod(const char *, char **) noexcept;
FILE *tmpfile();
int fprintf(FILE *, const char *, ...);
int fscanf(FILE *, const char *, ...);
int fputs(const char *, FILE *);
__SIZE_TYPE__ fwrite(const void *, __SIZE_TYPE__, __SIZE_TYPE__, FILE *);
__SIZE_TYPE__ fread(void *, __SIZE_TYPE__, __SIZE_TYPE__, FILE *);
void rewind(FILE *);
int fflush(FILE *);
int fclose(FILE *);
long clock() noexcept;
}

template <int Bytes> struct UnsignedOfSize;
#define FUZZ_DEFINE(integer)                                                                       \
  template <> struct UnsignedOfSize<sizeof(integer)> {                                             \
    using Type = integer;                                                                          \
  };
FUZZ_DEFINE(unsigned char)
FUZZ_DEFINE(unsigned short)
FUZZ_DEFINE(unsigned)
FUZZ_DEFINE(unsigned long)
FUZZ_DEFINE(unsigned __int128)
#undef FUZZ_DEFINE
template <int Bytes> using Unsigned = typename UnsignedOfSize<Bytes>::Type;

/// A floating-point type, and the integers that hold half a value of it, one and two.
template <class T> struct Widths {
  using Float = T;
  using Half = Unsigned<sizeof(T) / 2>;
  using Bits = Unsigned<sizeof(T)>;
  using Pair = Unsigned<sizeof(T) * 2>;
  static constexpr int width = 8 * sizeof(T);
  static constexpr Bits sign = Bits(1) << (width - 1);
};

#define BITS(x) __builtin_bit_cast(Bits, Float(x))
#define NUMBER(x) __builtin_bit_cast(Float, Bits(x))
