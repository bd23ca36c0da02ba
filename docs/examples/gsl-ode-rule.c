// Gives derivatives to GSL's adaptive ODE solver, which is packaged and takes a callback.
//
// The forward rule has GSL integrate the state together with its tangent, whose equation Kinase
// makes from the model. The reverse rule does so once for each input, and keeps those columns.
#include <gsl/gsl_errno.h>
#include <gsl/gsl_odeiv2.h>
#include <kinase/kinase.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STATES = 2, RATES = 2, INPUTS = STATES + RATES };

// A drug passes from the gut to the blood, and is cleared from there.
static void model(const double *y, const double *rates, double *slope) {
  slope[0] = -rates[0] * y[0];
  slope[1] = rates[0] * y[0] - rates[1] * y[1];
}

static void integrate(gsl_odeiv2_system system, double duration, double *y) {
  gsl_odeiv2_driver *driver =
      gsl_odeiv2_driver_alloc_y_new(&system, gsl_odeiv2_step_rk8pd, 1e-3, 1e-12, 1e-12);
  double time = 0;
  if (gsl_odeiv2_driver_apply(driver, &time, duration, y) != GSL_SUCCESS)
    abort();
  gsl_odeiv2_driver_free(driver);
}

static int plain(double time, const double *y, double *slope, void *rates) {
  model(y, rates, slope);
  return GSL_SUCCESS;
}

// The function that gets the rules.
static void advance(double *y, const double *rates, int hours) {
  integrate((gsl_odeiv2_system){plain, NULL, STATES, (void *)rates}, hours, y);
}

// Each of the three arrays has its tangent in its second half.
static int with_tangent(double time, const double *y, double *slope, void *data) {
  const double *rates = data;
  __enzyme_fwddiff((void *)model, y, y + STATES, rates, rates + RATES, slope, slope + STATES);
  return GSL_SUCCESS;
}

static void advance_tangent(double *y, double *dy, const double *rates, const double *drates,
                            int hours) {
  double both[2 * STATES], parameters[2 * RATES];
  for (int i = 0; i < STATES; i++)
    both[i] = y[i], both[STATES + i] = dy[i];
  for (int i = 0; i < RATES; i++)
    parameters[i] = rates[i], parameters[RATES + i] = drates[i];
  integrate((gsl_odeiv2_system){with_tangent, NULL, 2 * STATES, parameters}, hours, both);
  memcpy(dy, both + STATES, sizeof(double[STATES]));
  advance(y, rates, hours);
}

static void *advance_forward(double *y, double *dy, const double *rates, double *drates,
                             int hours) {
  double (*columns)[INPUTS] = calloc(INPUTS, sizeof *columns), start[STATES];
  for (int input = 0; input < INPUTS; input++) {
    memcpy(start, y, sizeof start);
    columns[input][input] = 1;
    advance_tangent(start, columns[input], rates, columns[input] + STATES, hours);
  }
  memcpy(y, start, sizeof start);
  return columns;
}

// A constant pointer is its own shadow.
static void advance_reverse(double *y, double *dy, const double *rates, double *drates, int hours,
                            void *tape) {
  double (*columns)[INPUTS] = tape, gradient[INPUTS] = {0};
  for (int input = 0; input < INPUTS; input++)
    for (int i = 0; i < STATES && dy != y; i++)
      gradient[input] += columns[input][i] * dy[i];
  for (int i = 0; i < STATES && dy != y; i++)
    dy[i] = gradient[i];
  for (int i = 0; i < RATES && drates != rates; i++)
    drates[i] += gradient[STATES + i];
  free(tape);
}

void *__enzyme_register_derivative_advance[] = {advance, advance_tangent};
void *__enzyme_register_gradient_advance[] = {advance, advance_forward, advance_reverse};

// The level in the blood after two doses, which are three hours apart.
static double level(const double *rates) {
  double y[STATES] = {0};
  for (int dose = 0; dose < 2; dose++) {
    y[0] += 1;
    advance(y, rates, 3);
  }
  return y[1];
}

int main(void) {
  double rates[RATES] = {1.5, 0.25}, gradient[RATES] = {0}, direction[RATES] = {0, 1};
  __enzyme_autodiff((void *)level, rates, gradient);
  printf("gradient: %.8f %.8f\n", gradient[0], gradient[1]);
  printf("tangent: %.8f\n", __enzyme_fwddiff((void *)level, rates, direction));
}
