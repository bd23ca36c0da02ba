// Floats are moved as integers of 8 to 128 bits, while their sources get other gradients too.
#include "check.h"
#include <stdint.h>
#include <string.h>

static volatile int two = 2;

static void copy_bytes(void *to, const void *from, size_t bytes) {
  char *out = to;
  const char *in = from;
  while (bytes--)
    *out++ = *in++;
}

static double by_bytes(double x) {
  double a[2] = {x, x * x}, b[2];
  copy_bytes(b, a, 8 * two);
  return b[0] * b[1] + a[0] * a[1] * a[1];
}

__attribute__((noinline)) static void put(unsigned char *message, double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  for (int i = 0; i < 8; i++)
    message[i] = bits >> (56 - 8 * i);
}

__attribute__((noinline)) static double get(const unsigned char *message) {
  uint64_t bits = 0;
  for (int i = 0; i < 8; i++)
    bits = bits << 8 | message[i];
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static double in_network_order(double x) {
  unsigned char message[16];
  put(message, x * x);
  put(message + 8, sin(x));
  return get(message) * get(message + 8) + x;
}

typedef struct {
  long tag;
  unsigned __int128 payload;
} Packet;
typedef uint32_t Words __attribute__((vector_size(16)));

__attribute__((noinline)) static void relay(Packet *to, const Packet *from) {
  to->payload = from->payload;
}

static double in_a_member(double x) {
  double sent[2] = {x, x * x}, back[2];
  Packet first, second;
  Words words;
  memcpy(&first.payload, sent, sizeof sent);
  relay(&second, &first);
  memcpy(&words, &second.payload, sizeof words);
  words = __builtin_shufflevector(words, words, 2, 3, 0, 1);
  memcpy(back, &words, sizeof back);
  return back[0] * back[0] * back[1] + sent[0];
}

static double by_bytes_slope(double x) { return __enzyme_autodiff((void *)by_bytes, x); }

int main(void) {
  double x = 1.3;
  CHECK_EQ(__enzyme_autodiff((void *)by_bytes, x), 3 * x * x + 5 * pow(x, 4));
  CHECK_EQ(__enzyme_fwddiff((void *)by_bytes, x, 1.0), 3 * x * x + 5 * pow(x, 4));
  CHECK_EQ(__enzyme_fwddiff((void *)by_bytes_slope, x, 1.0), 6 * x + 20 * pow(x, 3));
  double slope = 2 * x * sin(x) + x * x * cos(x) + 1;
  CHECK_EQ(__enzyme_autodiff((void *)in_network_order, x), slope);
  CHECK_EQ(__enzyme_fwddiff((void *)in_network_order, x, 1.0), slope);
  CHECK_EQ(__enzyme_autodiff((void *)in_a_member, x), 5 * pow(x, 4) + 1);
  CHECK_EQ(__enzyme_fwddiff((void *)in_a_member, x, 1.0), 5 * pow(x, 4) + 1);
  return check_done();
}
