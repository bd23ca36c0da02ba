// A two-layer network with float weights, checked against explicit backpropagation in double.
#include "check.h"

enum { INPUTS = 4, HIDDEN = 8, BATCH = 6 };

typedef struct {
  float w1[HIDDEN][INPUTS], b1[HIDDEN], w2[HIDDEN];
} Network;

typedef struct {
  unsigned char pixel[INPUTS];
  float target;
} Sample;

void batch_loss(const Network *net, const Sample *batch, int n, float *loss) {
  *loss = 0;
  for (const Sample *s = batch; s != batch + n; ++s) {
    float out = 0;
    for (int h = 0; h < HIDDEN; ++h) {
      float z = net->b1[h];
      for (int i = 0; i < INPUTS; ++i)
        z += net->w1[h][i] * (s->pixel[i] / 255.0f);
      out += net->w2[h] * fmaxf(z, 0);
    }
    float error = tanhf(out) - s->target;
    *loss += error * error;
  }
}

int main(void) {
  Network net, grad = {0};
  Sample batch[BATCH];
  for (int h = 0; h < HIDDEN; ++h) {
    net.b1[h] = 0.2 * cos(h), net.w2[h] = 0.6 * sin(2 * h + 1);
    for (int i = 0; i < INPUTS; ++i)
      net.w1[h][i] = sin(1.7 * h + 2.3 * i);
  }
  for (int s = 0; s < BATCH; ++s)
    batch[s] = (Sample){{40 * s, 250 - 30 * s, 97 * s % 256, 128}, s % 2 ? 0.5f : -0.5f};
  float loss, seed = 1;
  __enzyme_autodiff((void *)batch_loss, enzyme_dup, &net, &grad, enzyme_const, batch, enzyme_const,
                    BATCH, enzyme_dup, &loss, &seed);

  double w1[HIDDEN][INPUTS] = {{0}}, b1[HIDDEN] = {0}, w2[HIDDEN] = {0};
  for (int s = 0; s < BATCH; ++s) {
    double z[HIDDEN], out = 0;
    for (int h = 0; h < HIDDEN; ++h) {
      z[h] = net.b1[h];
      for (int i = 0; i < INPUTS; ++i)
        z[h] += net.w1[h][i] * (batch[s].pixel[i] / 255.0);
      out += net.w2[h] * fmax(z[h], 0);
    }
    double y = tanh(out), delta = 2 * (y - batch[s].target) * (1 - y * y);
    for (int h = 0; h < HIDDEN; ++h) {
      if (z[h] <= 0)
        continue;
      w2[h] += delta * z[h];
      b1[h] += delta * net.w2[h];
      for (int i = 0; i < INPUTS; ++i)
        w1[h][i] += delta * net.w2[h] * batch[s].pixel[i] / 255.0;
    }
  }
  for (int h = 0; h < HIDDEN; ++h) {
    CHECK_NEAR(grad.w2[h], w2[h], 1e-4);
    CHECK_NEAR(grad.b1[h], b1[h], 1e-4);
    for (int i = 0; i < INPUTS; ++i)
      CHECK_NEAR(grad.w1[h][i], w1[h][i], 1e-4);
  }
  return check_done();
}
