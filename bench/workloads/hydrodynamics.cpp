// Lagrangian steps of an ideal gas on an unstructured mesh of quadrilaterals.
//
// Positions and velocities are at the nodes, and energies in the zones. A zone pushes on its
// corners with its pressure, an artificial viscosity if it is being compressed, and a drag on its
// hourglass mode. It pays for that work from its energy. The result is the final energies' distance
// from a target, and the gradient is by the whole initial state.
#include "harness/workload.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace BENCH_NAMESPACE {

using Field = std::vector<double>;
using Quad = std::array<double, 4>;

constexpr double adiabaticIndex = 1.4, duration = 0.03;
constexpr double linearViscosity = 0.25, quadraticViscosity = 1.5, hourglassDrag = 5;
constexpr Quad hourglass = {1, -1, 1, -1};

struct Mesh {
  // Four nodes for each zone, anticlockwise.
  std::vector<int> corners;
  // The nodes that can't move along x, and along y.
  std::vector<int> sideWalls, endWalls;
  Field zoneMass, nodeMass;
};

class Fluid {
public:
  Field x, y, u, v, energy;

  void step(const Mesh &mesh, double dt) {
    Field pushX(mesh.corners.size()), pushY(mesh.corners.size());
    for (size_t zone = 0; zone < energy.size(); zone++)
      findPushes(mesh, zone, &pushX[4 * zone], &pushY[4 * zone]);
    moveNodes(mesh, pushX, pushY, dt);
    for (size_t zone = 0; zone < energy.size(); zone++) {
      double power = 0;
      for (size_t at = 4 * zone; at < 4 * zone + 4; at++)
        power += pushX[at] * u[mesh.corners[at]] + pushY[at] * v[mesh.corners[at]];
      energy[zone] -= dt * power / mesh.zoneMass[zone];
    }
  }

private:
  static Quad gather(const Field &field, const int *nodes) {
    return {field[nodes[0]], field[nodes[1]], field[nodes[2]], field[nodes[3]]};
  }

  static double dot(const Quad &a, const Quad &b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
  }

  // `growth` is the rate at which the area changes.
  static double stressOf(double mass, double energy, double area, double growth) {
    double density = mass / area, stress = (adiabaticIndex - 1) * density * energy;
    if (growth < 0) {
      double jump = growth / std::sqrt(area);
      double sound = std::sqrt(adiabaticIndex * (adiabaticIndex - 1) * energy);
      stress += density * jump * (quadraticViscosity * jump - linearViscosity * sound);
    }
    return stress;
  }

  void findPushes(const Mesh &mesh, size_t zone, double *pushX, double *pushY) const {
    const int *nodes = &mesh.corners[4 * zone];
    Quad cornerX = gather(x, nodes), cornerY = gather(y, nodes), normalX, normalY;
    Quad cornerU = gather(u, nodes), cornerV = gather(v, nodes);
    for (int k = 0; k < 4; k++) {
      normalX[k] = 0.5 * (cornerY[(k + 1) % 4] - cornerY[(k + 3) % 4]);
      normalY[k] = 0.5 * (cornerX[(k + 3) % 4] - cornerX[(k + 1) % 4]);
    }
    double mass = mesh.zoneMass[zone], growth = dot(normalX, cornerU) + dot(normalY, cornerV);
    double stress = stressOf(mass, energy[zone], dot(normalX, cornerX), growth);
    double dragX = hourglassDrag * mass * dot(hourglass, cornerU);
    double dragY = hourglassDrag * mass * dot(hourglass, cornerV);
    for (int k = 0; k < 4; k++) {
      pushX[k] = stress * normalX[k] - dragX * hourglass[k];
      pushY[k] = stress * normalY[k] - dragY * hourglass[k];
    }
  }

  void moveNodes(const Mesh &mesh, const Field &pushX, const Field &pushY, double dt) {
    Field forceX(x.size()), forceY(x.size());
    for (size_t at = 0; at < mesh.corners.size(); at++) {
      forceX[mesh.corners[at]] += pushX[at];
      forceY[mesh.corners[at]] += pushY[at];
    }
    for (size_t node = 0; node < x.size(); node++) {
      u[node] += dt * forceX[node] / mesh.nodeMass[node];
      v[node] += dt * forceY[node] / mesh.nodeMass[node];
    }
    for (int node : mesh.sideWalls)
      u[node] = 0;
    for (int node : mesh.endWalls)
      v[node] = 0;
    for (size_t node = 0; node < x.size(); node++) {
      x[node] += dt * u[node];
      y[node] += dt * v[node];
    }
  }
};

double misfit(const Fluid &initial, const Mesh &mesh, const Field &target, int steps) {
  Fluid fluid = initial;
  for (int step = 0; step < steps; step++)
    fluid.step(mesh, duration / steps);
  double sum = 0;
  for (size_t zone = 0; zone < target.size(); zone++)
    sum += (fluid.energy[zone] - target[zone]) * (fluid.energy[zone] - target[zone]);
  return sum;
}

// Keeps x and y in one vector, and a node's position beside its velocity, so that a gather or a
// scatter is one access. It steps straight into a history, which also has the slopes of each
// stress.
class ReferenceGradient {
public:
  ReferenceGradient(const Mesh &mesh, long steps)
      : mesh(mesh), nodes(mesh.nodeMass.size()), zones(mesh.zoneMass.size()), steps(steps),
        dt(duration / double(steps)), states((steps + 1) * nodes), adjoints(nodes),
        stresses(steps * zones), pushes(4 * steps * zones), forces(nodes), mobility(nodes),
        cooling(zones), areas(zones), growths(zones), energy(zones), dEnergy(zones) {}

  // The gradient holds x, y, u, v and the energies, one after the other.
  void add(const Fluid &initial, const Field &target, double *gradient) {
    start(initial);
    for (long step = 0; step < steps; step++)
      advance(stepAt(step));
    std::fill(adjoints.begin(), adjoints.end(), Node{});
    for (long zone = 0; zone < zones; zone++)
      dEnergy[zone] = 2 * (energy[zone] - target[zone]);
    for (long step = steps; step--;)
      pullBack(stepAt(step));
    for (long node = 0; node < nodes; node++)
      for (int axis = 0; axis < 2; axis++) {
        gradient[axis * nodes + node] += adjoints[node].position[axis];
        gradient[(2 + axis) * nodes + node] += adjoints[node].velocity[axis];
      }
    for (long zone = 0; zone < zones; zone++)
      gradient[4 * nodes + zone] += dEnergy[zone];
  }

private:
  using Pair = double __attribute__((ext_vector_type(2)));

  struct Node {
    Pair position, velocity;
  };

  struct Stress {
    double value, byEnergy, byArea, byGrowth;
  };

  // One step's part of the history.
  struct Step {
    Node *before, *after;
    Pair *pushes;
    Stress *stresses;
  };

  struct Zone {
    Node corner[4];
    Pair normal[4];

    Zone(const Node *state, const int *at)
        : corner{state[at[0]], state[at[1]], state[at[2]], state[at[3]]} {
      for (int k = 0; k < 4; k++)
        normal[k] =
            Pair{0.5, -0.5} * (corner[(k + 1) % 4].position - corner[(k + 3) % 4].position).yx;
    }
  };

  Step stepAt(long step) {
    return {&states[step * nodes], &states[(step + 1) * nodes], &pushes[4 * step * zones],
            &stresses[step * zones]};
  }

  void start(const Fluid &initial) {
    for (long node = 0; node < nodes; node++) {
      states[node] = {{initial.x[node], initial.y[node]}, {initial.u[node], initial.v[node]}};
      mobility[node] = dt / mesh.nodeMass[node];
    }
    for (long zone = 0; zone < zones; zone++)
      cooling[zone] = -dt / mesh.zoneMass[zone];
    energy = initial.energy;
  }

  void stopAtWalls(Node *state) const {
    for (int node : mesh.sideWalls)
      state[node].velocity.x = 0;
    for (int node : mesh.endWalls)
      state[node].velocity.y = 0;
  }

  void measureZones(const Node *state) {
    for (long zone = 0; zone < zones; zone++) {
      Zone z(state, &mesh.corners[4 * zone]);
      Pair area = 0, growth = 0;
      for (int k = 0; k < 4; k++) {
        area += z.normal[k] * z.corner[k].position;
        growth += z.normal[k] * z.corner[k].velocity;
      }
      areas[zone] = area.x, growths[zone] = growth.x + growth.y;
    }
  }

  // A loop with no branch and no gather, so that the roots and quotients are taken in vectors.
  void findStresses(Stress *__restrict stress) const {
    constexpr double byDensity = adiabaticIndex - 1, stiffness = adiabaticIndex * byDensity;
    for (long zone = 0; zone < zones; zone++) {
      double inverse = 1 / areas[zone], density = mesh.zoneMass[zone] * inverse;
      double narrowness = growths[zone] < 0 ? std::sqrt(inverse) : 0,
             jump = growths[zone] * narrowness;
      double sound = std::sqrt(stiffness * energy[zone]);
      double viscosity = quadraticViscosity * jump - linearViscosity * sound;
      double value = density * (byDensity * energy[zone] + jump * viscosity);
      double byJump = density * (viscosity + quadraticViscosity * jump);
      stress[zone] = {value,
                      density * (byDensity - jump * linearViscosity * 0.5 * stiffness / sound),
                      -(value + 0.5 * byJump * jump) * inverse, byJump * narrowness};
    }
  }

  void findForces(Step step) {
    std::fill(forces.begin(), forces.end(), Pair(0));
    Pair *force = forces.data();
    for (long zone = 0; zone < zones; zone++) {
      const int *at = &mesh.corners[4 * zone];
      Zone z(step.before, at);
      Pair drag = 0;
      for (int k = 0; k < 4; k++)
        drag += hourglass[k] * z.corner[k].velocity;
      drag *= hourglassDrag * mesh.zoneMass[zone];
      double stress = step.stresses[zone].value;
      for (int k = 0; k < 4; k++)
        force[at[k]] += step.pushes[4 * zone + k] = stress * z.normal[k] - hourglass[k] * drag;
    }
  }

  void advance(Step step) {
    const int *corners = mesh.corners.data();
    Node *before = step.before, *after = step.after;
    measureZones(before);
    findStresses(step.stresses);
    findForces(step);
    for (long node = 0; node < nodes; node++)
      after[node].velocity = before[node].velocity + mobility[node] * forces[node];
    stopAtWalls(after);
    for (long node = 0; node < nodes; node++)
      after[node].position = before[node].position + dt * after[node].velocity;
    for (long zone = 0; zone < zones; zone++) {
      Pair power = 0;
      for (int k = 0; k < 4; k++)
        power += step.pushes[4 * zone + k] * after[corners[4 * zone + k]].velocity;
      energy[zone] += cooling[zone] * (power.x + power.y);
    }
  }

  void pullBack(Step step) {
    const int *corners = mesh.corners.data();
    Node *adjoint = adjoints.data();
    for (long zone = 0; zone < zones; zone++) {
      double dPower = cooling[zone] * dEnergy[zone];
      for (int k = 0; k < 4; k++)
        adjoint[corners[4 * zone + k]].velocity += dPower * step.pushes[4 * zone + k];
    }
    for (long node = 0; node < nodes; node++)
      adjoint[node].velocity += dt * adjoint[node].position;
    stopAtWalls(adjoint);
    for (long node = 0; node < nodes; node++)
      forces[node] = mobility[node] * adjoint[node].velocity;
    for (long zone = 0; zone < zones; zone++)
      pullBackZone(zone, Zone(step.before, corners + 4 * zone), step.after, step.stresses[zone]);
  }

  // `forces` holds the forces' adjoints.
  [[gnu::always_inline]] void pullBackZone(long zone, const Zone &z, const Node *after,
                                           Stress stress) {
    const int *at = &mesh.corners[4 * zone];
    double dPower = cooling[zone] * dEnergy[zone];
    Pair dPush[4], dNormal[4], along = 0, dDrag = 0;
    for (int k = 0; k < 4; k++) {
      dPush[k] = forces[at[k]] + dPower * after[at[k]].velocity;
      along += dPush[k] * z.normal[k];
      dDrag -= hourglass[k] * dPush[k];
    }
    dDrag *= hourglassDrag * mesh.zoneMass[zone];
    double dStress = along.x + along.y, dGrowth = dStress * stress.byGrowth;
    Pair dArea = {dStress * stress.byArea, 0};
    for (int k = 0; k < 4; k++)
      dNormal[k] =
          stress.value * dPush[k] + dGrowth * z.corner[k].velocity + dArea * z.corner[k].position;
    dEnergy[zone] += dStress * stress.byEnergy;
    Node *adjoint = adjoints.data();
    for (int k = 0; k < 4; k++) {
      Node &node = adjoint[at[k]];
      node.position +=
          dArea * z.normal[k] + Pair{-0.5, 0.5} * (dNormal[(k + 3) % 4] - dNormal[(k + 1) % 4]).yx;
      node.velocity += dGrowth * z.normal[k] + hourglass[k] * dDrag;
    }
  }

  const Mesh &mesh;
  long nodes, zones, steps;
  double dt;
  std::vector<Node> states, adjoints;
  std::vector<Stress> stresses;
  std::vector<Pair> pushes, forces;
  Field mobility, cooling, areas, growths, energy, dEnergy;
};

// The unit square in side by side zones, with its nodes shaken and numbered at random.
struct Box {
  int side = bench::opaque(32), nodes = (side + 1) * (side + 1), zones = side * side;
  Mesh mesh;
  Fluid fluid = {bench::uniform(nodes, -0.2, 0.2, 1), bench::uniform(nodes, -0.2, 0.2, 2),
                 bench::uniform(nodes, -0.1, 0.1, 3), bench::uniform(nodes, -0.1, 0.1, 4),
                 bench::uniform(zones, 1, 2, 5)};

  Box() {
    std::vector<int> number(nodes);
    std::iota(number.begin(), number.end(), 0);
    Field draws = bench::uniform(nodes, 0, 1, 6);
    for (int i = 0; i < nodes; i++)
      std::swap(number[i], number[int(draws[i] * (i + 1))]);
    mesh.zoneMass = bench::uniform(zones, 0.9 / zones, 1.1 / zones, 7);
    mesh.nodeMass.resize(nodes);
    for (int at = 0; at < nodes; at++) {
      int i = at % (side + 1), j = at / (side + 1), node = number[at];
      fluid.x[node] = (i + fluid.x[node]) / side, fluid.y[node] = (j + fluid.y[node]) / side;
      if (i % side == 0)
        mesh.sideWalls.push_back(node);
      if (j % side == 0)
        mesh.endWalls.push_back(node);
      if (i < side && j < side)
        for (int corner : {at, at + 1, at + side + 2, at + side + 1}) {
          mesh.corners.push_back(number[corner]);
          mesh.nodeMass[number[corner]] += mesh.zoneMass[j * side + i] / 4;
        }
    }
  }
};

struct Hydrodynamics : Box {
  int steps = 8 * bench::scale();
  Field target = bench::uniform(zones, 1, 2, 8), gradient = Field(4 * nodes + zones);
  Fluid dFluid = {Field(nodes), Field(nodes), Field(nodes), Field(nodes), Field(zones)};
  ReferenceGradient referenceGradient{mesh, steps};

  Field gathered() const {
    return bench::joined(dFluid.x, dFluid.y, dFluid.u, dFluid.v, dFluid.energy);
  }

  double primal() { return misfit(fluid, mesh, target, steps); }

  void reference() { referenceGradient.add(fluid, target, gradient.data()); }

  void automatic() {
    __enzyme_autodiff((void *)misfit, enzyme_dup, &fluid, &dFluid, enzyme_const, &mesh,
                      enzyme_const, &target, enzyme_const, steps);
  }
};

BENCH_WORKLOAD(Hydrodynamics);

} // namespace BENCH_NAMESPACE
