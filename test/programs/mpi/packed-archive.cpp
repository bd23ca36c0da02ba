// A buffer that grows while it is packed, and one that the caller provides.
// RANKS: 2
#include "differences.h"
#include <vector>

class Archive {
public:
  template <class T> void put(const T *items, int count, MPI_Datatype type) {
    int room;
    MPI_Pack_size(count, type, MPI_COMM_WORLD, &room);
    bytes.resize(position + room);
    MPI_Pack(items, count, type, bytes.data(), int(bytes.size()), &position, MPI_COMM_WORLD);
  }

  template <class T> T get(MPI_Datatype type) {
    T item;
    MPI_Unpack(bytes.data(), int(bytes.size()), &position, &item, 1, type, MPI_COMM_WORLD);
    return item;
  }

  Archive from(int root) const {
    Archive copy = *this;
    MPI_Bcast(&copy.position, 1, MPI_INT, root, MPI_COMM_WORLD);
    copy.bytes.resize(copy.position);
    MPI_Bcast(copy.bytes.data(), copy.position, MPI_PACKED, root, MPI_COMM_WORLD);
    copy.position = 0;
    return copy;
  }

private:
  std::vector<char> bytes;
  int position = 0;
};

static double grown(const double *x) {
  Archive own;
  int count = 2 + rank;
  own.put(&count, 1, MPI_INT);
  for (int i = 0; i < count; ++i) {
    double product = x[i] * x[i + 1];
    own.put(&product, 1, MPI_DOUBLE);
  }
  double sum = 0;
  for (int root = 0; root < size; ++root) {
    Archive other = own.from(root);
    for (int i = other.get<int>(MPI_INT); i > 0; --i)
      sum += sin(i * x[0] * other.get<double>(MPI_DOUBLE));
  }
  return sum;
}

struct Work {
  int position;
  char bytes[44];
  double received[2];
};

static double provided(const double *x, Work *work) {
  work->position = 0;
  MPI_Pack(&rank, 1, MPI_INT, work->bytes, 44, &work->position, MPI_COMM_WORLD);
  MPI_Pack(x + rank, 2, MPI_DOUBLE, work->bytes, 44, &work->position, MPI_COMM_WORLD);
  MPI_Sendrecv_replace(work->bytes, work->position, MPI_PACKED, right, 0, left, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  int sender;
  work->position = 0;
  MPI_Unpack(work->bytes, 44, &work->position, &sender, 1, MPI_INT, MPI_COMM_WORLD);
  MPI_Unpack(work->bytes, 44, &work->position, work->received, 2, MPI_DOUBLE, MPI_COMM_WORLD);
  return x[sender] * sin(work->received[0] * work->received[1]);
}

int main(int argc, char **argv) {
  start(&argc, &argv);
  CHECK_WIDE(grown);
  Work work = {}, adjoint = {}, tangents = {};
  CHECK_WITH_STATE(provided, &work, &adjoint, &tangents);
  return finish();
}
