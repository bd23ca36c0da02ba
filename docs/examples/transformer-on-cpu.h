// The model of transformer.cu, in plain loops and in double precision.
#ifndef TRANSFORMER_ON_CPU_H
#define TRANSFORMER_ON_CPU_H

using Row = std::vector<double>;

inline Row times(const double *matrix, const Row &x, int outputs, Row y = {}) {
  y.resize(outputs);
  for (int i = 0; i < outputs; i++)
    for (size_t j = 0; j < x.size(); j++)
      y[i] += matrix[i * x.size() + j] * x[j];
  return y;
}

inline Row normalized(Row x, const double *gain_and_bias) {
  double mean = 0, variance = 1e-5;
  for (double v : x)
    mean += v / Width;
  for (double v : x)
    variance += (v - mean) * (v - mean) / Width;
  for (int i = 0; i < Width; i++)
    x[i] = (x[i] - mean) / std::sqrt(variance) * gain_and_bias[i] + gain_and_bias[Width + i];
  return x;
}

inline Row shares_of(Row scores) {
  double sum = 0;
  for (double &v : scores)
    sum += v = std::exp(v);
  for (double &v : scores)
    v /= sum;
  return scores;
}

inline double loss_on_cpu(const double *w, const int *text) {
  std::vector<Row> qkv;
  double total = 0;
  for (int row = 0; row < Length; row++) {
    Row x(Width), scores(row + 1), mixed(Width);
    for (int i = 0; i < Width; i++)
      x[i] = w[Embedding + text[row] * Width + i] + w[Position + row * Width + i];
    qkv.push_back(times(w + Qkv, normalized(x, w + FirstNorm), 3 * Width));
    for (int other = 0; other <= row; other++)
      for (int i = 0; i < Width; i++)
        scores[other] += qkv[row][i] * qkv[other][Width + i] / std::sqrt(double(Width));
    scores = shares_of(scores);
    for (int other = 0; other <= row; other++)
      for (int i = 0; i < Width; i++)
        mixed[i] += scores[other] * qkv[other][2 * Width + i];
    x = times(w + Projection, mixed, Width, x);
    Row hidden = times(w + Up, normalized(x, w + SecondNorm), Hidden);
    for (double &v : hidden)
      v = gelu_of(v);
    x = times(w + Down, hidden, Width, x);
    total -= std::log(shares_of(times(w + Head, x, Tokens))[text[row + 1]]) / Length;
  }
  return total;
}

inline bool agrees_with_cpu(const float *weights, const float *gradient, const int *text) {
  constexpr double h = 1e-6;
  Row w(weights, weights + Weights);
  double error = 0, norm = 0;
  for (int i = 0; i < Weights; i++) {
    w[i] = weights[i] + h;
    double above = loss_on_cpu(w.data(), text);
    w[i] = weights[i] - h;
    double slope = (above - loss_on_cpu(w.data(), text)) / (2 * h);
    w[i] = weights[i];
    error += (gradient[i] - slope) * (gradient[i] - slope);
    norm += slope * slope;
  }
  std::printf("the gradient differs from the CPU's by %.0e of its norm\n", std::sqrt(error / norm));
  return std::sqrt(error / norm) < 1e-5;
}

#endif
