#include "rows/grid.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "acl/acl.h"

namespace model {

Shape Shape::any(Trial& trial, const Dtype& type, bool nz, uint32_t multiple) {
  const uint32_t most = trial.one_in(25) ? 9000 : trial.among({9, 40, 140, 1200});
  const uint32_t length = divide_up(trial.between(most > 1200 ? 7000 : 1, most), multiple) * multiple;
  const uint32_t rows = trial.between(1, std::clamp(2600 / length, 1U, 37U));
  const uint32_t unit = nz ? 16 : kBlock / type.bytes();
  const Shape shape{rows, length, rows + (most > 1200 ? 0 : trial.between(0, 2)),
                    (divide_up(length, unit) + trial.between(0, 1)) * unit, nz};
  trial.note("rows, length, and both padded:", {rows, length, shape.padded_rows, shape.padded_length});
  return shape;
}

Grid::Grid(Trial& trial, const Dtype& type, const Shape& shape)
    : trial_(&trial),
      type_(type),
      shape_(shape),
      address_(trial.ub.take(shape.padded_rows * shape.padded_length * type.bytes())) {}

uint32_t Grid::index(uint32_t row, uint32_t column) const {
  return shape_.nz ? (column / 16 * shape_.padded_rows + row) * 16 + column % 16 : row * shape_.padded_length + column;
}

Table Grid::fill(const Formula& formula) const {
  Table table(shape_.rows, Line(shape_.length));
  for (uint32_t row = 0; row < shape_.rows; ++row) {
    for (uint32_t column = 0; column < shape_.length; ++column) {
      const Bits pattern = type_.encode(formula(row, column));
      trial_->ub.set(type_, address_, index(row, column), pattern);
      table[row][column] = type_.decode(pattern);
    }
  }
  return table;
}

Table Grid::fill(double low, double high) const {
  return fill([&](uint32_t, uint32_t) { return uniform(*trial_, low, high); });
}

Line Grid::fill_rows(double low, double high) const {
  Line line(shape_.rows);
  for (double& value : line) value = type_.result(uniform(*trial_, low, high));
  fill([&](uint32_t row, uint32_t) { return line[row]; });
  return line;
}

Table Grid::read() const {
  Table table(shape_.rows, Line(shape_.length));
  for (uint32_t row = 0; row < shape_.rows; ++row) {
    for (uint32_t column = 0; column < shape_.length; ++column) {
      trial_->ub.unspecified(type_, address_, index(row, column));
      table[row][column] = trial_->ub.value(type_, address_, index(row, column));
    }
  }
  return table;
}

void Grid::expect(const char* name, const Formula& formula, Tolerance tolerance) const {
  const Table actual = read();
  const double relative = tolerance.relative + std::ldexp(1.0, -type_.fraction_bits - 1);
  const double absolute = tolerance.absolute + type_.decode(1);
  for (uint32_t row = 0; row < shape_.rows; ++row) {
    for (uint32_t column = 0; column < shape_.length; ++column) {
      const double got = actual[row][column];
      const double wanted = formula(row, column);
      if (std::isnan(wanted)                 ? std::isnan(got)
          : std::isinf(type_.result(wanted)) ? got == type_.result(wanted)
                                             : std::abs(got - wanted) <= absolute + relative * std::abs(wanted)) {
        continue;
      }
      std::ostringstream text;
      text.precision(9);
      text << name << " at " << row << ", " << column << " is " << got << ", not " << wanted << "; agreement";
      return trial_->expect_equal(text.str().c_str(), 0, 1);
    }
  }
}

void Grid::expect(const char* name, const Line& for_each_row, Tolerance tolerance) const {
  expect(name, [&](uint32_t row, uint32_t) { return for_each_row[row]; }, tolerance);
}

double uniform(Random& random, double low, double high) {
  return low + (high - low) * std::ldexp(static_cast<double>(random.bits() >> 11), -53);
}

double sum_of(uint32_t count, const std::function<double(uint32_t)>& term) {
  double sum = 0;
  for (uint32_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

Formula scores(Trial& trial, bool wild) {
  const double centre = trial.among({0.0, 0.0, 300.0, -2000.0});
  const double width = trial.among({0.5, 4.0, 12.0});
  const bool masks = trial.one_in(3);
  const uint32_t odd_row = wild && trial.one_in(3) ? trial.between(0, 3) : ~0U;
  const uint32_t odd_column = trial.among({0U, trial.between(0, 8), trial.between(0, 140)});
  const double oddity = trial.among<double>({NAN, INFINITY, -INFINITY});
  return [=, &trial](uint32_t row, uint32_t column) -> double {
    if (row == odd_row && (column == odd_column || oddity < 0)) return oddity;
    return masks && column != 0 && trial.one_in(2) ? -INFINITY : uniform(trial, centre - width, centre + width);
  };
}

double largest(const Line& line) {
  double max = -INFINITY;
  for (const double value : line) max = std::isnan(value) || value > max ? value : max;
  return max;
}

AscendC::LocalTensor<uint8_t> scratch_in(Trial& trial, uint32_t bytes) {
  return {AscendC::TPosition::VECCALC, trial.ub.take(bytes), bytes};
}

std::string fault_of(const std::function<void()>& kernel) {
  return run_kernel(1, kernel) == ACL_SUCCESS ? "" : aclGetRecentErrMsg();
}

}  // namespace model
