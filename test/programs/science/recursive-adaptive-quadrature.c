// Adaptive Simpson quadrature that builds, sums and frees a recursive tree of panels, against a closed form.
#include "check.h"
#include <stdlib.h>

typedef struct Panel {
  double area;
  struct Panel *left, *right;
} Panel;

static double line_shape(double x, double width) { return 1 / (x * x + width * width); }

static double simpson(double a, double b, double width) {
  return (b - a) / 6 *
         (line_shape(a, width) + 4 * line_shape((a + b) / 2, width) + line_shape(b, width));
}

static Panel *refine(double a, double b, double width, double tolerance) {
  Panel *panel = calloc(1, sizeof *panel);
  double middle = (a + b) / 2;
  panel->area = simpson(a, middle, width) + simpson(middle, b, width);
  if (fabs(panel->area - simpson(a, b, width)) > tolerance) {
    panel->left = refine(a, middle, width, tolerance / 2);
    panel->right = refine(middle, b, width, tolerance / 2);
  }
  return panel;
}

static double total(const Panel *panel) {
  return panel->left ? total(panel->left) + total(panel->right) : panel->area;
}

static void destroy(Panel *panel) {
  if (!panel)
    return;
  destroy(panel->left);
  destroy(panel->right);
  free(panel);
}

double line_strength(const double *p) {
  Panel *root = refine(0, p[0], p[1], 1e-9);
  double area = total(root);
  destroy(root);
  return area;
}

int main(void) {
  double p[] = {2, 0.3}, dp[2] = {0}, direction[] = {0, 1};
  __enzyme_autodiff((void *)line_strength, enzyme_dup, p, dp);
  for (int i = 0; i < 2; ++i)
    CHECK_FD(dp[i], atan(p[0] / p[1]) / p[1], p[i]);
  CHECK_FD(__enzyme_fwddiff((void *)line_strength, enzyme_dup, p, direction),
           atan(p[0] / p[1]) / p[1], p[1]);
  return check_done();
}
