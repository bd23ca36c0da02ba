// In a shadow, pointers lead to shadows, integers are never read, and stored integers and pointers are mirrored.
#include "check.h"

struct Series {
  int length;
  double *terms;
  double gain;
};
struct Summary {
  int count;
  double *last;
  double total;
};

static void summarise(const struct Series *s, struct Summary *out) {
  double total = 0;
  for (int i = 0; i < s->length; i++)
    total += s->terms[i] * s->terms[i];
  out->count = s->length;
  out->last = s->terms + s->length - 1;
  out->total = s->gain * total;
}

int main(void) {
  double terms[3] = {1, 2, 3}, dterms[3] = {0};
  struct Series s = {3, terms, 0.5}, ds = {-1, dterms, 0};
  struct Summary out = {0}, dout = {0, 0, 1};
  __enzyme_autodiff((void *)summarise, &s, &ds, &out, &dout);
  for (int i = 0; i < 3; i++)
    CHECK_EQ(dterms[i], terms[i]);
  CHECK_EQ(ds.gain, 14), CHECK_EQ(ds.length, -1), CHECK_EQ(ds.terms == dterms, 1);
  CHECK_EQ(dout.count, 3), CHECK_EQ(dout.last == dterms + 2, 1), CHECK_EQ(dout.total, 0);

  struct Summary tangent = {0};
  ds.gain = 1;
  __enzyme_fwddiff((void *)summarise, &s, &ds, &out, &tangent);
  CHECK_EQ(tangent.count, 3), CHECK_EQ(tangent.last == dterms + 2, 1), CHECK_EQ(tangent.total, 28);
  return check_done();
}
