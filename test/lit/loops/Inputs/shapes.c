// Broadcast loops in the shapes that the passes know. Every visit goes into a checksum that depends
// on their order, and main prints it for extents from -1 to 3.
#include <stdint.h>
#include <stdio.h>

#define SHAPE __attribute__((noinline)) float
#define EXTENTS const float *x, int64_t n0, int64_t n1, int64_t n2
#define VISIT(i, j, k) (sum = sum * 0.75f + x[((k) * 4 + (j)) * 4 + (i)])

static int64_t pinned(int64_t index, int64_t extent) { return extent == 1 ? 0 : index; }

static int is_last(int64_t index, int64_t extent) {
  return (uint64_t)index > INT64_MAX - 1 || index + 1 > extent || index == extent;
}

SHAPE guarded(EXTENTS) {
  float sum = 0;
  for (int64_t i = 1, j = 1, k = 1;;) {
    VISIT(pinned(i - 1, n0), pinned(j - 1, n1), pinned(k - 1, n2));
    if (!is_last(i, n0))
      i++;
    else if (!is_last(j, n1))
      i = 1, j++;
    else if (!is_last(k, n2))
      i = j = 1, k++;
    else
      return sum;
  }
}

SHAPE downwards(EXTENTS) {
  float sum = 0;
  if (n0 <= 0 || n1 <= 0 || n2 <= 0)
    return sum;
  for (int i = n0 - 1, j = n1 - 1, k = n2 - 1;;) {
    VISIT(i, j, k);
    if (i != 0)
      i--;
    else if (j != 0)
      i = n0 - 1, j--;
    else if (k != 0)
      i = n0 - 1, j = n1 - 1, k--;
    else
      return sum;
  }
}

SHAPE selects(EXTENTS) {
  float sum = 0;
  if (n0 <= 0 || n1 <= 0 || n2 <= 0)
    return sum;
  for (int64_t i = 0, j = 0, k = 0; k != n2;) {
    VISIT(i, j, k);
    int carry = ++i == n0;
    i = carry ? 0 : i;
    carry = (j += carry) == n1;
    j = carry ? 0 : j;
    k += carry;
  }
  return sum;
}

float rows[4];

SHAPE row_sums(EXTENTS) {
  float sum = 0;
  for (int64_t i = 1, j = 1;;) {
    VISIT(i, j, 0);
    if (i < n0)
      i++;
    else if (j < n1)
      rows[j] = sum, i = 1, j++;
    else
      return sum + rows[1];
  }
}

// With n2 == 3 the last row is cut short.
SHAPE flat_with_carries(EXTENTS) {
  float sum = 0;
  for (int64_t t = 0, i = 0, j = 0; t < n0 * n1 - (n2 == 3); t++) {
    VISIT(i, j, 0);
    if (++i == n0)
      i = 0, j++;
  }
  return sum;
}

SHAPE divided(EXTENTS) {
  float sum = 0;
  for (int64_t t = 0; t < n0 * n1 * n2 - (n1 == 3); t++)
    VISIT(t % n0, t / n0 % n1, t / (n0 * n1) + 4);
  return sum;
}

SHAPE divided_downwards(EXTENTS) {
  float sum = 0;
  for (int t = n0 * n1 * n2 - 1; t >= 0; t--) {
    int plane = n0 * n1, rest = t % plane;
    VISIT(rest % (int)n0, rest / (int)n0, t / plane + 4);
  }
  return sum;
}

SHAPE broadcast(EXTENTS) {
  float sum = 0;
  for (int64_t i = 0; i < n0; i++)
    sum = sum * 0.75f + x[pinned(i, n1)] * x[8 + i * (n2 != 1)];
  return sum;
}

// The cleanup of the local ends the iteration in a switch.
SHAPE continues(EXTENTS) {
  float sum = 0;
  for (int64_t i = 0, j = 0, k = 0;;) {
    float first = x[i];
    sum += first;
    VISIT(i, j, k);
    if (++i < n0)
      continue;
    i = 0;
    if (++j < n1)
      continue;
    j = 0;
    if (++k >= n2)
      break;
  }
  return sum;
}

SHAPE flat_with_nested_carries(EXTENTS) {
  float sum = 0;
  for (int64_t t = 0, i = 0, j = 0, k = 0; t < n0 * n1 * n2; t++) {
    VISIT(i, j, k);
    if (++i == n0) {
      i = 0;
      if (++j == n1)
        j = 0, k++;
    }
  }
  return sum;
}

SHAPE compound_tests(EXTENTS) {
  float sum = 0;
  int64_t i = 0;
  do {
    VISIT(i, 0, 0);
    i++;
  } while (n2 > 0 && (i < n0) & (i < n1));
  return sum;
}

int main(void) {
  float (*const shapes[])(EXTENTS) = {
      guarded,       downwards,         selects,   row_sums,  flat_with_carries,
      divided,       divided_downwards, broadcast, continues, flat_with_nested_carries,
      compound_tests};
  static float x[256];
  for (int i = 0; i < 256; i++)
    x[i] = i * 0.37f + 1;
  for (unsigned s = 0; s < sizeof shapes / sizeof *shapes; s++)
    for (int n = 0; n < 125; n++)
      printf("%u %d %a\n", s, n, shapes[s](x, n % 5 - 1, n / 5 % 5 - 1, n / 25 - 1));
}
