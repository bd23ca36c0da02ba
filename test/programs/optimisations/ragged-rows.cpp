// Loops over a vector of vectors, whose rows are equally long, or differ in any one row.
#include "check.h"

#include <numeric>
#include <vector>

using Row = std::vector<double>;
using Rows = std::vector<Row>;

static double byIndex(const Rows &rows, const Row &x) {
  double sum = 0;
  for (const Row &row : rows) {
    double u = 0.5;
    for (size_t j = 0; j < row.size(); j++)
      u = u * u * x[j] + row[j] * x[0] - u * x[1];
    sum += u;
  }
  return sum;
}

static double byIterator(const Rows &rows, const Row &x) {
  Row y(rows.size());
  for (size_t i = 0; i < rows.size(); i++)
    y[i] = std::inner_product(rows[i].begin(), rows[i].end(), x.begin(), 0.25);
  return std::inner_product(y.begin(), y.end(), y.begin(), 0.0);
}

static double withMeans(const Rows &rows, const Row &x) {
  double sum = 0;
  for (size_t i = 1; i < rows.size(); i++) {
    double first = x[0], second = x[1];
    for (double value : rows[i - 1])
      first += value * first;
    for (double value : rows[i])
      second += value * value;
    sum += rows[i].empty() ? first : first * second / rows[i].size();
  }
  return sum;
}

template <auto F> static void check(int count, int length, int odd) {
  Rows rows(count, Row(length));
  if (odd < count)
    rows[odd].resize(length ? length - 1 : 2);
  Rows dRows = rows, direction = rows;
  Row x = {0.3, -0.5, 0.4}, dx(3), still(3);
  for (int i = 0; i < count; i++)
    for (size_t j = 0; j < rows[i].size(); j++)
      rows[i][j] = direction[i][j] = 0.6 * cos(3 * i + j * j);
  __enzyme_autodiff((void *)F, &rows, &dRows, &x, &dx);
  double slope = 0;
  for (int i = 0; i < count; i++)
    for (size_t j = 0; j < rows[i].size(); j++) {
      CHECK_FD(dRows[i][j], F(rows, x), rows[i][j]);
      slope += dRows[i][j] * direction[i][j];
    }
  for (int j = 0; j < 3; j++)
    CHECK_FD(dx[j], F(rows, x), x[j]);
  CHECK_NEAR(__enzyme_fwddiff<double>((void *)F, &rows, &direction, &x, &still), slope, 1e-10);
}

int main() {
  for (int count : {0, 1, 9, 35})
    for (int length : {0, 1, 3})
      for (int odd : {0, 1, 8, 34, 35}) {
        check<byIndex>(count, length, odd);
        check<byIterator>(count, length, odd);
        check<withMeans>(count, length, odd);
      }
  return check_done();
}
