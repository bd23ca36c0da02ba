// One buffer takes two kinds of message through callbacks, so the integers of one look like halves
// of the other's doubles. The caller's shadow is a second instance, whose integers are not zero.
#include "check.h"
#include <stdlib.h>

typedef struct {
  int count, *ids, *kinds;
  double *positions;
} Atoms;

typedef struct {
  int id, kind;
  double position;
} Message;

typedef struct {
  void (*pack)(void *, char *), (*unpack)(void *, char *);
} Exchange;

static void packAtoms(void *data, char *buffer) {
  const Atoms *atoms = data;
  for (int i = 0; i < atoms->count; i++)
    ((Message *)buffer)[i] = (Message){atoms->ids[i], atoms->kinds[i], atoms->positions[i]};
}

static void unpackAtoms(void *data, char *buffer) {
  Atoms *atoms = data;
  for (int i = 0; i < atoms->count; i++) {
    const Message *message = (Message *)buffer + atoms->count - 1 - i;
    atoms->ids[i] = message->id;
    atoms->kinds[i] = message->kind;
    atoms->positions[i] = message->position * message->position;
  }
}

static void packPositions(void *data, char *buffer) {
  const Atoms *atoms = data;
  for (int i = 0; i < atoms->count; i++)
    ((double *)buffer)[i] = atoms->positions[i];
}

static void unpackPositions(void *data, char *buffer) {
  Atoms *atoms = data;
  for (int i = 0; i < atoms->count; i++)
    atoms->positions[i] = 2 * ((double *)buffer)[i];
}

Exchange exchanges[] = {{packAtoms, unpackAtoms}, {packPositions, unpackPositions}};

static double exchanged(Atoms *atoms) {
  for (int round = 0; round < 3; round++) {
    char *buffer = malloc(atoms->count * sizeof(Message));
    exchanges[round % 2].pack(atoms, buffer);
    exchanges[round % 2].unpack(atoms, buffer);
    free(buffer);
  }
  return atoms->positions[0];
}

int main(void) {
  int ids[] = {7, 8, 9}, copiedIds[] = {7, 8, 9}, kinds[3] = {0}, copiedKinds[3] = {0};
  double positions[] = {2, 3, 4}, gradient[3] = {0};
  Atoms atoms = {3, ids, kinds, positions}, shadow = {3, copiedIds, copiedKinds, gradient};
  __enzyme_autodiff((void *)exchanged, &atoms, &shadow);
  CHECK_EQ(gradient[0], 128);
  CHECK_EQ(gradient[2], 0);
  return check_done();
}
