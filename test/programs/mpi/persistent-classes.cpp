// Classes that make their persistent requests in the constructor, or at the first use.
// RANKS: 2
#include "differences.h"
#include <vector>

class Exchange {
public:
  Exchange() : neighbours{Neighbour{left}, Neighbour{right}}, cells(INPUTS + 1) {}

  void connect() {
    int tag = 0;
    for (Neighbour &each : neighbours) {
      requests.resize(requests.size() + 2);
      MPI_Recv_init(each.received.data(), 2, MPI_FLOAT, each.peer, tag, MPI_COMM_WORLD,
                    &requests.end()[-2]);
      MPI_Send_init(&each.sent[0], 2, MPI_FLOAT, each.peer, 1 - tag, MPI_COMM_WORLD,
                    &requests.back());
      ++tag;
    }
  }

  double run(const double *x) {
    for (size_t k = 0; k < neighbours.size(); ++k)
      for (int i = 0; i < 2; ++i)
        neighbours[k].sent[i] = float(x[k] * x[2 + i]);
    MPI_Startall(int(requests.size()), requests.data());
    MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    double sum = 0;
    for (const Neighbour &each : neighbours)
      sum = sin(sum) + each.received[0] * each.received[1];
    return sum;
  }

  double shift(const double *x) {
    if (!has_ring) {
      MPI_Recv_init(&cells[0], 1, MPI_DOUBLE, left, 2, MPI_COMM_WORLD, &ring[0]);
      MPI_Send_init(&cells[INPUTS], 1, MPI_DOUBLE, right, 2, MPI_COMM_WORLD, &ring[1]);
      has_ring = true;
    }
    for (int i = 0; i < INPUTS; ++i)
      cells[i + 1] = x[i] * x[1];
    MPI_Startall(2, ring);
    MPI_Waitall(2, ring, MPI_STATUSES_IGNORE);
    return cells[0] * cells[1];
  }

private:
  struct Neighbour {
    int peer;
    std::vector<float> sent = {0, 0}, received = {0, 0};
  };
  std::vector<Neighbour> neighbours;
  std::vector<MPI_Request> requests;
  std::vector<double> cells;
  MPI_Request ring[2] = {};
  bool has_ring = false;
};

static double run(const double *x, Exchange *exchange) { return exchange->run(x); }
static double shift(const double *x, Exchange *exchange) { return exchange->shift(x); }

int main(int argc, char **argv) {
  start(&argc, &argv);
  Exchange exchange, adjoint, tangents;
  exchange.connect();
  CHECK_DERIVATIVES(run(x, &exchange),
                    __enzyme_autodiff((void *)run, x, gradient, &exchange, &adjoint),
                    TANGENT((void *)run, x, direction, &exchange, &tangents), 1e-3, 2e-3);
  CHECK_WITH_STATE(shift, &exchange, &adjoint, &tangents);
  return finish();
}
