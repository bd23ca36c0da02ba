// Type trees. `8+16n` is every offset that is 8 modulo 16, and `^k` is the tree k levels further out.
//
// RUN: %clang -O1 -Xclang -disable-llvm-passes -S -emit-llvm %s -o %t.ll
// RUN: %opt -passes='print<kinase-types>' -disable-output %t.ll 2>&1 | FileCheck %s

struct Particle {
  int id;
  float mass;
  double x;
  double *history;
};

// CHECK-LABEL: types in 'fields':
// CHECK-NEXT: : {0: integer, 4: float, 8: double, 16: pointer to {0: double}}
double fields(const struct Particle *p) { return p->id * p->mass * p->x * *p->history; }

struct Sample {
  double value;
  int count;
  float weight;
};

// CHECK-LABEL: types in 'strided':
// CHECK-NEXT: : {0+16n: double, 8+16n: integer, 12+16n: float}
double strided(const struct Sample *s, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++)
    sum += s[i].value * s[i].count * s[i].weight;
  return sum;
}

struct Table {
  double *scale;
  double entries[100000000];
  float last;
};

// An array is one entry however long it is, and indexing it leaves its neighbours as they are.
// CHECK-LABEL: types in 'huge':
// CHECK-NEXT: : {0: pointer to {0: double}, 0+8n: double, 800000008: float}
double huge(const struct Table *t, long i) { return *t->scale * t->entries[i] * t->last; }

struct Link {
  double value;
  struct Link *next;
};

// CHECK-LABEL: types in 'list':
// CHECK-NEXT: : {0: double, 8: pointer to ^1}
double list(const struct Link *link) {
  double sum = 0;
  for (; link; link = link->next)
    sum += link->value;
  return sum;
}

struct Even {
  double value;
  struct Odd *next;
};
struct Odd {
  struct Even *next;
  float value;
};

// CHECK-LABEL: types in 'alternating':
// CHECK-NEXT: : {0: double, 8: pointer to {0: pointer to ^2, 8: float}}
double alternating(const struct Even *even) {
  double sum = 0;
  for (; even; even = even->next->next)
    sum += even->value * even->next->value;
  return sum;
}
