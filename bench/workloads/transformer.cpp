// The loss of a language model with one transformer block, which predicts each next token.
//
// The block is causal attention with several heads and then two dense layers around a GELU. Each
// half starts with a layer norm, and adds its result to the stream. All arrays are in one struct,
// and all sequences use the same buffers.
#include "kernels.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace BENCH_NAMESPACE {

struct Norm {
  float *gain, *bias;
};

// There is a row of weights for each output.
struct Dense {
  int inputs, outputs;
  float *weights, *bias;
};

struct Shape {
  int sequences, length, width, heads, innerWidth, vocabulary;
};

struct Model {
  Shape shape;
  // Each sequence has length + 1 of them.
  const int *tokens;
  float *embedding, *positions;
  Norm firstNorm, secondNorm;
  Dense toHeads, fromHeads, widen, narrow, toLogits;
  // A row of `projected` holds a position's queries, keys and values.
  float *stream, *normed, *projected, *scores, *attended, *update, *inner, *logits;
};

constexpr float epsilon = 1e-5f, geluSlope = 0.7978846f, geluBend = 0.044715f;

void normalise(const Norm &norm, const float *in, float *out, int rows, int width) {
  for (int t = 0; t < rows; t++, in += width, out += width) {
    float mean = 0, variance = 0;
    for (int i = 0; i < width; i++)
      mean += in[i];
    mean /= width;
    for (int i = 0; i < width; i++)
      variance += (in[i] - mean) * (in[i] - mean);
    float scale = 1 / std::sqrt(variance / width + epsilon);
    for (int i = 0; i < width; i++)
      out[i] = (in[i] - mean) * scale * norm.gain[i] + norm.bias[i];
  }
}

void apply(const Dense &layer, const float *in, float *out, int rows) {
  for (int t = 0; t < rows; t++)
    for (int o = 0; o < layer.outputs; o++) {
      float sum = layer.bias[o];
      for (int i = 0; i < layer.inputs; i++)
        sum += layer.weights[o * layer.inputs + i] * in[t * layer.inputs + i];
      out[t * layer.outputs + o] = sum;
    }
}

void softmax(float *x, int count) {
  float largest = x[0], sum = 0;
  for (int i = 1; i < count; i++)
    largest = std::max(largest, x[i]);
  for (int i = 0; i < count; i++) {
    x[i] = std::exp(x[i] - largest);
    sum += x[i];
  }
  for (int i = 0; i < count; i++)
    x[i] /= sum;
}

void attend(Model *m) {
  int width = m->shape.width, size = width / m->shape.heads;
  float scale = 1 / std::sqrt(float(size));
  for (int head = 0; head < m->shape.heads; head++) {
    const float *queries = m->projected + head * size, *keys = queries + width,
                *values = keys + width;
    for (int t = 0; t < m->shape.length; t++) {
      for (int s = 0; s <= t; s++) {
        float score = 0;
        for (int i = 0; i < size; i++)
          score += queries[3 * width * t + i] * keys[3 * width * s + i];
        m->scores[s] = score * scale;
      }
      softmax(m->scores, t + 1);
      float *out = m->attended + t * width + head * size;
      std::fill_n(out, size, 0.0f);
      for (int s = 0; s <= t; s++)
        for (int i = 0; i < size; i++)
          out[i] += m->scores[s] * values[3 * width * s + i];
    }
  }
}

float gelu(float x) { return 0.5f * x * (1 + std::tanh(geluSlope * (x + geluBend * x * x * x))); }

void runBlock(Model *m) {
  int length = m->shape.length, width = m->shape.width;
  normalise(m->firstNorm, m->stream, m->normed, length, width);
  apply(m->toHeads, m->normed, m->projected, length);
  attend(m);
  apply(m->fromHeads, m->attended, m->update, length);
  for (int i = 0; i < length * width; i++)
    m->stream[i] += m->update[i];

  normalise(m->secondNorm, m->stream, m->normed, length, width);
  apply(m->widen, m->normed, m->inner, length);
  for (int i = 0; i < length * m->shape.innerWidth; i++)
    m->inner[i] = gelu(m->inner[i]);
  apply(m->narrow, m->inner, m->update, length);
  for (int i = 0; i < length * width; i++)
    m->stream[i] += m->update[i];
}

float loss(Model *m) {
  const Shape &shape = m->shape;
  float sum = 0;
  for (int sequence = 0; sequence < shape.sequences; sequence++) {
    const int *tokens = m->tokens + sequence * (shape.length + 1);
    for (int t = 0; t < shape.length; t++)
      for (int i = 0; i < shape.width; i++)
        m->stream[t * shape.width + i] =
            m->embedding[tokens[t] * shape.width + i] + m->positions[t * shape.width + i];
    runBlock(m);
    apply(m->toLogits, m->stream, m->logits, shape.length);
    for (int t = 0; t < shape.length; t++) {
      float *row = m->logits + t * shape.vocabulary;
      softmax(row, shape.vocabulary);
      sum -= std::log(row[tokens[t + 1]]);
    }
  }
  return sum / (shape.sequences * shape.length);
}

// The reference gradient is made of stages that keep what their way back needs. Each holds its own
// output, and the slopes by its input.
using Buffer = std::vector<float>;
using FloatProduct = Product<float>;

class DenseStage {
public:
  DenseStage(const Dense &layer, const Dense &slopes, long rows)
      : layer(layer), slopes(slopes), rows(rows), m(layer.outputs), n(layer.inputs),
        transposed(m * n), out(rows * m), dIn(rows * n) {}

  void loadWeights() { transpose(layer.weights, transposed.data(), m, n); }

  float *forward(const float *x) {
    in = x;
    for (long t = 0; t < rows; t++)
      std::copy_n(layer.bias, m, &out[t * m]);
    FloatProduct{{in, n, 1}, transposed.data(), rows, n, m}.addTo(out.data());
    return out.data();
  }

  float *backward(const float *dOut) {
    for (long t = 0; t < rows; t++)
      addScaled(slopes.bias, 1, dOut + t * m, m);
    FloatProduct{{dOut, 1, m}, in, m, rows, n}.addTo(slopes.weights);
    std::fill(dIn.begin(), dIn.end(), 0);
    FloatProduct{{dOut, m, 1}, layer.weights, rows, m, n}.addTo(dIn.data());
    return dIn.data();
  }

private:
  Dense layer, slopes;
  long rows, m, n;
  const float *in = nullptr;
  Buffer transposed, out, dIn;
};

class NormStage {
public:
  NormStage(const Norm &norm, const Norm &slopes, long rows, long width)
      : norm(norm), slopes(slopes), rows(rows), width(width), centred(rows * width), out(centred),
        scales(rows) {}

  float *forward(const float *in) {
    for (long t = 0; t < rows; t++, in += width) {
      float *x = &centred[t * width], *y = &out[t * width], mean = sumOf(in, width) / width;
      for (long i = 0; i < width; i++)
        x[i] = in[i] - mean;
      float scale = scales[t] = 1 / std::sqrt(dotOf(x, x, width) / width + epsilon);
      for (long i = 0; i < width; i++)
        y[i] = x[i] * scale * norm.gain[i] + norm.bias[i];
    }
    return out.data();
  }

  // Adds to `dIn`, and spoils `dOut`.
  void backward(float *__restrict dOut, float *__restrict dIn) {
    for (long t = 0; t < rows; t++, dOut += width, dIn += width) {
      const float *x = &centred[t * width], scale = scales[t];
      for (long i = 0; i < width; i++) {
        slopes.bias[i] += dOut[i];
        slopes.gain[i] += dOut[i] * x[i] * scale;
        dOut[i] *= norm.gain[i];
      }
      float dVariance = -0.5f * scale * scale * scale * dotOf(dOut, x, width) / width;
      for (long i = 0; i < width; i++)
        dOut[i] = dOut[i] * scale + 2 * dVariance * x[i];
      float dSum = -sumOf(dOut, width) / width;
      for (long i = 0; i < width; i++)
        dIn[i] += dOut[i] + dSum;
    }
  }

private:
  Norm norm, slopes;
  long rows, width;
  Buffer centred, out, scales;
};

// Products of whole squares, whose entries for later positions are 0.
class AttentionStage {
public:
  explicit AttentionStage(const Shape &shape)
      : n(shape.length), width(shape.width), size(width / shape.heads), stride(3 * width),
        scale(1 / std::sqrt(float(size))), columns(stride * n), weights(shape.heads * n * n),
        dScores(n * n), out(n * width), dIn(n * stride) {}

  float *forward(const float *x) {
    in = x;
    transpose(in, columns.data(), n, stride);
    std::fill(weights.begin(), weights.end(), 0);
    std::fill(out.begin(), out.end(), 0);
    for (long query = 0; query < width; query += size) {
      float *p = &weights[query / size * n * n];
      FloatProduct{{in + query, stride, 1}, &columns[(width + query) * n], n, size, n}.addTo(p);
      for (long i = 0; i < n * n; i++)
        p[i] *= scale;
      for (long t = 0; t < n; t++) {
        softmaxInPlace(p + t * n, t + 1);
        std::fill(p + t * n + t + 1, p + (t + 1) * n, 0);
      }
      FloatProduct{{p, n, 1}, in + 2 * width + query, n, n, size, stride, width}.addTo(&out[query]);
    }
    return out.data();
  }

  float *backward(const float *dOut) {
    std::fill(dIn.begin(), dIn.end(), 0);
    for (long query = 0; query < width; query += size) {
      long key = width + query, value = width + key;
      const float *p = &weights[query / size * n * n];
      float *ds = dScores.data();
      FloatProduct{{p, 1, n}, dOut + query, n, n, size, width, stride}.addTo(&dIn[value]);
      std::fill_n(ds, n * n, 0);
      FloatProduct{{dOut + query, width, 1}, &columns[value * n], n, size, n}.addTo(ds);
      for (long row = 0; row < n * n; row += n) {
        float mean = dotOf(p + row, ds + row, n), factor = scale;
        for (long at = row; at < row + n; at++)
          ds[at] = factor * p[at] * (ds[at] - mean);
      }
      FloatProduct{{ds, n, 1}, in + key, n, n, size, stride, stride}.addTo(&dIn[query]);
      FloatProduct{{ds, 1, n}, in + query, n, n, size, stride, stride}.addTo(&dIn[key]);
    }
    return dIn.data();
  }

private:
  long n, width, size, stride;
  float scale;
  const float *in = nullptr;
  Buffer columns, weights, dScores, out, dIn;
};

// Works in place, both ways.
class GeluStage {
public:
  explicit GeluStage(long count) : slopes(count) {}

  float *forward(float *__restrict x) {
    for (size_t i = 0; i < slopes.size(); i++)
      slopes[i] = std::tanh(geluSlope * (x[i] + geluBend * x[i] * x[i] * x[i]));
    for (size_t i = 0; i < slopes.size(); i++) {
      float squashed = slopes[i], bySquashed = 0.5f * x[i], byFactor = 0.5f * (1 + squashed);
      slopes[i] = byFactor + bySquashed * (1 - squashed * squashed) * geluSlope *
                                 (1 + 3 * geluBend * x[i] * x[i]);
      x[i] *= byFactor;
    }
    return x;
  }

  float *backward(float *__restrict dx) const {
    for (size_t i = 0; i < slopes.size(); i++)
      dx[i] *= slopes[i];
    return dx;
  }

private:
  Buffer slopes;
};

class ReferenceGradient {
public:
  ReferenceGradient(const Model &model, const Model &slopes) : model(model), slopes(slopes) {}

  void add() {
    for (DenseStage *stage : {&toHeads, &fromHeads, &widen, &narrow, &toLogits})
      stage->loadWeights();
    for (int sequence = 0; sequence < shape.sequences; sequence++) {
      const int *tokens = model.tokens + sequence * (rows + 1);
      float *logits = forward(tokens), weight = 1.0f / (shape.sequences * rows);
      for (long t = 0; t < rows; t++) {
        float *row = logits + t * shape.vocabulary;
        float factor = weight * softmaxWeights(row, row, shape.vocabulary);
        for (long i = 0; i < shape.vocabulary; i++)
          row[i] *= factor;
        row[tokens[t + 1]] -= weight;
      }
      backward(tokens, logits);
    }
  }

private:
  float *forward(const int *tokens) {
    float *x = stream.data();
    std::copy_n(model.positions, rows * width, x);
    for (long t = 0; t < rows; t++)
      addScaled(x + t * width, 1, model.embedding + tokens[t] * width, width);
    addScaled(x, 1, fromHeads.forward(attention.forward(toHeads.forward(firstNorm.forward(x)))),
              rows * width);
    addScaled(x, 1, narrow.forward(activation.forward(widen.forward(secondNorm.forward(x)))),
              rows * width);
    return toLogits.forward(x);
  }

  void backward(const int *tokens, const float *dLogits) {
    float *dx = toLogits.backward(dLogits);
    secondNorm.backward(widen.backward(activation.backward(narrow.backward(dx))), dx);
    firstNorm.backward(toHeads.backward(attention.backward(fromHeads.backward(dx))), dx);
    addScaled(slopes.positions, 1, dx, rows * width);
    for (long t = 0; t < rows; t++)
      addScaled(slopes.embedding + tokens[t] * width, 1, dx + t * width, width);
  }

  Model model, slopes;
  Shape shape = model.shape;
  long rows = shape.length, width = shape.width;
  Buffer stream = Buffer(rows * width);
  NormStage firstNorm{model.firstNorm, slopes.firstNorm, rows, width};
  DenseStage toHeads{model.toHeads, slopes.toHeads, rows};
  AttentionStage attention{shape};
  DenseStage fromHeads{model.fromHeads, slopes.fromHeads, rows};
  NormStage secondNorm{model.secondNorm, slopes.secondNorm, rows, width};
  DenseStage widen{model.widen, slopes.widen, rows};
  GeluStage activation{rows * shape.innerWidth};
  DenseStage narrow{model.narrow, slopes.narrow, rows};
  DenseStage toLogits{model.toLogits, slopes.toLogits, rows};
};

// Points a model's parameters into one block, and its buffers into another.
Model modelIn(const Shape &s, const int *tokens, float *parameters, float *buffers) {
  auto take = [&](int count) { return std::exchange(parameters, parameters + count); };
  auto norm = [&] { return Norm{take(s.width), take(s.width)}; };
  auto dense = [&](int in, int out) { return Dense{in, out, take(in * out), take(out)}; };
  auto rows = [&](int width) { return std::exchange(buffers, buffers + s.length * width); };
  Model m = {s, tokens, take(s.vocabulary * s.width), take(s.length * s.width), norm(), norm()};
  m.toHeads = dense(s.width, 3 * s.width);
  m.fromHeads = dense(s.width, s.width);
  m.widen = dense(s.width, s.innerWidth);
  m.narrow = dense(s.innerWidth, s.width);
  m.toLogits = dense(s.width, s.vocabulary);
  for (float **buffer : {&m.stream, &m.normed, &m.attended, &m.update})
    *buffer = rows(s.width);
  m.projected = rows(3 * s.width);
  m.inner = rows(s.innerWidth);
  m.logits = rows(s.vocabulary);
  m.scores = rows(1);
  return m;
}

int parameterCount(const Shape &s) {
  int intoWidth = s.vocabulary + s.length + 4 + s.innerWidth + 1;
  return s.width * intoWidth + (s.width + 1) * (4 * s.width + s.innerWidth + s.vocabulary);
}

struct Transformer {
  Shape s = bench::opaque(Shape{2 * bench::scale(), 32, 64, 4, 256, 96});
  std::vector<int> tokens = bench::uniform<int>(s.sequences * (s.length + 1), 0, s.vocabulary, 1);
  Buffer parameters = bench::uniform<float>(parameterCount(s), -0.2, 0.2, 2);
  Buffer gradient = Buffer(parameters.size());
  Buffer buffers = Buffer(s.length * (7 * s.width + s.innerWidth + s.vocabulary + 1));
  Buffer dBuffers = buffers;
  Model model = modelIn(s, tokens.data(), parameters.data(), buffers.data());
  Model dModel = modelIn(s, tokens.data(), gradient.data(), dBuffers.data());
  ReferenceGradient referenceGradient{model, dModel};

  Transformer() {
    for (int i = 0; i < s.width; i++)
      model.firstNorm.gain[i] += 1, model.secondNorm.gain[i] += 1;
  }

  float primal() { return loss(&model); }

  void reference() { referenceGradient.add(); }

  void automatic() { __enzyme_autodiff((void *)loss, enzyme_dup, &model, &dModel); }
};

BENCH_WORKLOAD(Transformer);

} // namespace BENCH_NAMESPACE
