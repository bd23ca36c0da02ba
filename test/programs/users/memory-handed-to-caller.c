// A function that frees the caller's block and leaves a new one in its place, as a mesh refiner does.
#include "check.h"
#include <stdlib.h>

typedef struct {
  int count;
  double *nodes;
} Mesh;

static Mesh make_mesh(const double *nodes) {
  Mesh mesh = {3, malloc(3 * sizeof(double))};
  for (int i = 0; i < 3; i++)
    mesh.nodes[i] = nodes[i];
  return mesh;
}

// Puts a node into each interval, and returns the sum of the new intervals' squares.
double refine(Mesh *mesh) {
  int count = 2 * mesh->count - 1;
  double *nodes = malloc(count * sizeof *nodes), roughness = 0;
  for (int i = 0; i < count; i++)
    nodes[i] = sqrt(mesh->nodes[i / 2] * mesh->nodes[(i + 1) / 2]);
  for (int i = 1; i < count; i++)
    roughness += pow(nodes[i] - nodes[i - 1], 2);
  free(mesh->nodes);
  *mesh = (Mesh){count, nodes};
  return roughness;
}

// The same for a mesh whose old nodes belong to someone else.
double refine_copy(const double *nodes, Mesh *result) {
  *result = make_mesh(nodes);
  return refine(result);
}

// The new node `which`, or the roughness if that is negative.
static double refined(const double *nodes, int which) {
  Mesh mesh;
  double roughness = refine_copy(nodes, &mesh);
  double result = which < 0 ? roughness : mesh.nodes[which];
  free(mesh.nodes);
  return result;
}

int main(void) {
  double nodes[] = {1, 2.5, 4}, direction[] = {0, 1, 0}, gradient[3] = {0};

  Mesh mesh = make_mesh(nodes), tangent = make_mesh(direction);
  double slope = __enzyme_fwddiff((void *)refine, enzyme_dup, &mesh, &tangent);
  CHECK_FD(slope, refined(nodes, -1), nodes[1]);
  CHECK_EQ(mesh.count, 5);
  for (int i = 0; i < mesh.count; i++) {
    CHECK_EQ(mesh.nodes[i], refined(nodes, i));
    CHECK_FD(tangent.nodes[i], refined(nodes, i), nodes[1]);
  }
  free(mesh.nodes);
  free(tangent.nodes);

  Mesh result = {0}, shadow = {0};
  __enzyme_autodiff((void *)refine_copy, enzyme_dup, nodes, gradient, enzyme_dup, &result, &shadow);
  for (int i = 0; i < 3; i++)
    CHECK_FD(gradient[i], refined(nodes, -1), nodes[i]);
  CHECK_EQ(result.count, 5);
  for (int i = 0; i < result.count; i++)
    CHECK_EQ(result.nodes[i], refined(nodes, i));
  free(result.nodes);
  free(shadow.nodes);
  return check_done();
}
