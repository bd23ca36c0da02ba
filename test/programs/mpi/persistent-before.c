// Persistent requests that are made once, before the function runs.
// RANKS: 1 3
#include "differences.h"
#include <stdlib.h>

static void send_to(int peer, int tag, double *cells, int count, MPI_Request *request) {
  MPI_Send_init(cells, count, MPI_DOUBLE, peer, tag, MPI_COMM_WORLD, request);
}

static void connect(double *u, MPI_Request *requests) {
  MPI_Recv_init(&u[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Recv_init(&u[INPUTS + 1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
  send_to(right, 0, &u[INPUTS], 1, &requests[2]);
  send_to(left, 1, &u[1], 1, &requests[3]);
}

static void exchange(int count, MPI_Request *requests) {
  MPI_Startall(count, requests);
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

// Two fields change places after each step, and their requests with them.
struct Grid {
  int current;
  double *u, *next;
  MPI_Request requests[2][4];
};

static double swapped(const double *x, struct Grid *grid) {
  for (int i = 0; i < INPUTS; ++i)
    grid->u[i + 1] = x[i];
  for (int step = 0; step < 3; ++step) {
    exchange(4, grid->requests[grid->current]);
    double *u = grid->u;
    for (int i = 1; i <= INPUTS; ++i)
      grid->next[i] = u[i] + 0.3 * sin(u[i - 1] * u[i + 1]);
    grid->u = grid->next;
    grid->next = u;
    grid->current ^= 1;
  }
  return grid->u[1] * grid->u[INPUTS];
}

static struct Grid create_grid(void) {
  return (struct Grid){0, calloc(INPUTS + 2, sizeof(double)), calloc(INPUTS + 2, sizeof(double))};
}

// Buffers inside a struct, and integers that choose which input is used.
struct Halo {
  int sent_index, index;
  double sent[2], received[2];
  MPI_Request requests[4];
};

static double inline_buffers(const double *x, struct Halo *halo) {
  double product = 1;
  for (int step = 0; step < 3; ++step) {
    halo->sent_index = step;
    halo->sent[0] = x[step] * product;
    halo->sent[1] = x[3];
    exchange(4, halo->requests);
    product = sin(halo->received[0] * halo->received[1] + x[halo->index]);
  }
  return product;
}

// One buffer for each neighbour, in an array whose length no type tells.
struct Neighbour {
  double *sent, *received;
};
static MPI_Request to_neighbours[4];

static double listed(const double *x, struct Neighbour *neighbours) {
  MPI_Startall(2, to_neighbours);
  for (int k = 0; k < 2; ++k) {
    neighbours[k].sent[0] = x[k] * x[2];
    MPI_Start(&to_neighbours[2 + k]);
  }
  MPI_Waitall(4, to_neighbours, MPI_STATUSES_IGNORE);
  return x[3] * neighbours[0].received[0] * sin(neighbours[1].received[0]);
}

static struct Neighbour *create_neighbours(void) {
  struct Neighbour *all = malloc(2 * sizeof *all);
  for (int k = 0; k < 2; ++k)
    all[k] = (struct Neighbour){calloc(1, sizeof(double)), calloc(1, sizeof(double))};
  return all;
}

static double field[INPUTS + 2];
static MPI_Request of_field[4];

static double in_global(const double *x) {
  for (int i = 0; i < INPUTS; ++i)
    field[i + 1] = x[i] * x[0];
  exchange(4, of_field);
  return field[0] * sin(field[INPUTS + 1]) * x[2];
}

// The function never touches the cells that it sends and receives.
static void only_exchange(double *u) { exchange(4, of_field); }

static void check_untouched(void) {
  double *u = calloc(INPUTS + 2, sizeof *u), du[INPUTS + 2] = {[INPUTS] = 1 + rank};
  connect(u, of_field);
  __enzyme_fwddiff((void *)only_exchange, u, du);
  CHECK_EQ(du[0], 1 + left);
  __enzyme_autodiff((void *)only_exchange, u, du);
  CHECK_EQ(du[0], 0);
  CHECK_EQ(du[INPUTS], 2 * (1 + rank));
}

int main(int argc, char **argv) {
  start(&argc, &argv);
  struct Grid grid = create_grid(), grid_shadows[] = {create_grid(), create_grid()};
  connect(grid.u, grid.requests[0]);
  connect(grid.next, grid.requests[1]);
  CHECK_WITH_STATE(swapped, &grid, &grid_shadows[0], &grid_shadows[1]);

  struct Halo halo, halo_shadows[2] = {0};
  MPI_Recv_init(halo.received, 2, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &halo.requests[0]);
  MPI_Recv_init(&halo.index, 1, MPI_INT, left, 1, MPI_COMM_WORLD, &halo.requests[1]);
  send_to(right, 0, halo.sent, 2, &halo.requests[2]);
  MPI_Send_init(&halo.sent_index, 1, MPI_INT, right, 1, MPI_COMM_WORLD, &halo.requests[3]);
  CHECK_WITH_STATE(inline_buffers, &halo, &halo_shadows[0], &halo_shadows[1]);

  struct Neighbour *neighbours = create_neighbours();
  for (int k = 0; k < 2; ++k) {
    MPI_Recv_init(neighbours[k].received, 1, MPI_DOUBLE, k ? right : left, k, MPI_COMM_WORLD,
                  &to_neighbours[k]);
    send_to(k ? left : right, k, neighbours[k].sent, 1, &to_neighbours[2 + k]);
  }
  CHECK_WITH_STATE(listed, neighbours, create_neighbours(), create_neighbours());

  connect(field, of_field);
  CHECK_WIDE(in_global);
  for (int i = 0; i < 4; ++i)
    MPI_Request_free(&of_field[i]);
  check_untouched();
  return finish();
}
