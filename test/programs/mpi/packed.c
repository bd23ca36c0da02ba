// MPI_Pack and MPI_Unpack, with integers, text and floats of both widths at any alignment.
// RANKS: 1 3
#include "differences.h"
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 61, MOST_RANKS = 3 };

// Its length depends on the rank.
static int pack(const double *x, char *bytes, int room) {
  int position = 0, count = 1 + rank;
  char letter = 'c';
  float narrow = x[0] * x[3];
  MPI_Pack(&letter, 1, MPI_CHAR, bytes, room, &position, MPI_COMM_WORLD);
  MPI_Pack(&count, 1, MPI_INT, bytes, room, &position, MPI_COMM_WORLD);
  MPI_Pack(x, count, MPI_DOUBLE, bytes, room, &position, MPI_COMM_WORLD);
  MPI_Pack(&narrow, 1, MPI_FLOAT, bytes, room, &position, MPI_COMM_WORLD);
  return position;
}

static double unpack(const char *bytes, int length, int *position) {
  int count;
  char letter;
  float narrow;
  double wide[INPUTS], sum = 0;
  MPI_Unpack(bytes, length, position, &letter, 1, MPI_CHAR, MPI_COMM_WORLD);
  MPI_Unpack(bytes, length, position, &count, 1, MPI_INT, MPI_COMM_WORLD);
  MPI_Unpack(bytes, length, position, wide, count, MPI_DOUBLE, MPI_COMM_WORLD);
  MPI_Unpack(bytes, length, position, &narrow, 1, MPI_FLOAT, MPI_COMM_WORLD);
  for (int i = 0; i < count; ++i)
    sum += sin(wide[i] * (1 + i + rank)) * narrow;
  return sum * (letter - 'a');
}

static double unpack_all(const char *bytes, int length) {
  double sum = 0;
  for (int position = 0; position < length;)
    sum = 0.5 * sum + unpack(bytes, length, &position);
  return sum;
}

// One buffer goes both ways, and is used again. The receiver asks for the length.
static double probed(const double *x) {
  int room, more, length;
  MPI_Pack_size(INPUTS + 1, MPI_DOUBLE, MPI_COMM_WORLD, &room);
  MPI_Pack_size(2, MPI_INT, MPI_COMM_WORLD, &more);
  char *sent = malloc(room + more);
  double y[INPUTS] = {x[0], x[1], x[2], x[3]};
  for (int step = 0; step < 2; ++step) {
    MPI_Request requests[2];
    length = pack(y, sent, room + more);
    MPI_Isend(sent, length, MPI_PACKED, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(sent, length, MPI_PACKED, right, 1, MPI_COMM_WORLD, &requests[1]);
    for (int tag = 0; tag < 2; ++tag) {
      MPI_Status status;
      MPI_Probe(tag ? left : right, tag, MPI_COMM_WORLD, &status);
      MPI_Get_count(&status, MPI_PACKED, &length);
      char *received = malloc(length);
      MPI_Recv(received, length, MPI_PACKED, status.MPI_SOURCE, tag, MPI_COMM_WORLD, &status);
      y[3 * tag] += 0.3 * unpack_all(received, length);
      free(received);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  free(sent);
  return y[0] * y[3];
}

// Each rank reads what it passes on, and the last one reads a copy.
static double relayed(const double *x) {
  static char bytes[ROOM];
  char copy[ROOM];
  double sum = 0;
  pack(x, bytes, ROOM);
  for (int hop = 0; hop < 2; ++hop) {
    sum += unpack(bytes, ROOM, &(int){0});
    MPI_Sendrecv_replace(bytes, ROOM, MPI_PACKED, right, 0, left, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
  }
  memcpy(copy, bytes, ROOM);
  return sum * unpack(copy, ROOM, &(int){0});
}

static double collective(const double *x) {
  char own[ROOM], all[MOST_RANKS * ROOM];
  int length = pack(x, own, ROOM), lengths[MOST_RANKS], starts[MOST_RANKS + 1] = {0};
  MPI_Allgather(&length, 1, MPI_INT, lengths, 1, MPI_INT, MPI_COMM_WORLD);
  for (int other = 0; other < size; ++other)
    starts[other + 1] = starts[other] + lengths[other];
  MPI_Allgatherv(own, length, MPI_PACKED, all, lengths, starts, MPI_PACKED, MPI_COMM_WORLD);
  double sum = unpack_all(all, starts[size]);
  MPI_Gatherv(own, length, MPI_PACKED, all, lengths, starts, MPI_PACKED, 0, MPI_COMM_WORLD);
  sum += rank ? 0 : sin(unpack_all(all, starts[size]));
  MPI_Allgather(own, ROOM, MPI_PACKED, all, ROOM, MPI_PACKED, MPI_COMM_WORLD);
  sum += unpack(all + left * ROOM, ROOM, &(int){0});
  MPI_Bcast(own, ROOM, MPI_PACKED, size - 1, MPI_COMM_WORLD);
  return sum * unpack(own, ROOM, &(int){0});
}

struct Particle {
  int kind;
  double position, speed;
};
static MPI_Datatype particle;
static MPI_Request ring[2];
static char leaving[ROOM], arriving[ROOM];

// A derived datatype is packed, and its members are unpacked one by one.
static double migrated(const double *x) {
  struct Particle own = {2 + rank, x[0] * x[1], x[2] * x[3]}, other;
  int position = 0;
  MPI_Pack(&own, 1, particle, leaving, ROOM, &position, MPI_COMM_WORLD);
  MPI_Startall(2, ring);
  MPI_Waitall(2, ring, MPI_STATUSES_IGNORE);
  position = 0;
  MPI_Unpack(arriving, ROOM, &position, &other.kind, 1, MPI_INT, MPI_COMM_WORLD);
  MPI_Unpack(arriving, ROOM, &position, &other.position, 1, MPI_DOUBLE, MPI_COMM_WORLD);
  MPI_Unpack(arriving, ROOM, &position, &other.speed, 1, MPI_DOUBLE, MPI_COMM_WORLD);
  return other.kind * sin(other.position) * other.speed * own.speed;
}

int main(int argc, char **argv) {
  start(&argc, &argv);
  CHECK_NARROW(probed);
  CHECK_NARROW(relayed);
  CHECK_NARROW(collective);
  MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, offsetof(struct Particle, position)},
                         (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &particle);
  MPI_Type_commit(&particle);
  MPI_Recv_init(arriving, ROOM, MPI_PACKED, left, 0, MPI_COMM_WORLD, &ring[0]);
  MPI_Send_init(leaving, ROOM, MPI_PACKED, right, 0, MPI_COMM_WORLD, &ring[1]);
  CHECK_WIDE(migrated);
  MPI_Type_free(&particle);
  return finish();
}
