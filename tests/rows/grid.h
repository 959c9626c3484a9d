// Matrices in a trial's UB, and answers in double to hold them against.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ascendc/trial.h"

namespace model {

using Line = std::vector<double>;
using Table = std::vector<Line>;
using Formula = std::function<double(uint32_t row, uint32_t column)>;

struct Shape {
  uint32_t rows, length;
  uint32_t padded_rows = rows, padded_length = length;
  bool nz = false;

  // Mostly small, with some rows long enough for each way through a pass. `length` is a multiple of `multiple`.
  static Shape any(Trial& trial, const Dtype& type, bool nz = false, uint32_t multiple = 1);
  Shape without_padded_rows() const { return {rows, length, rows, padded_length, nz}; }
  // A number for each row, in a block of copies or alone.
  Shape statistic(const Dtype& type, bool spread) const { return {rows, spread ? kBlock / type.bytes() : 1}; }
  Shape one_row() const { return {1, length}; }
  AscendC::SoftMaxShapeInfo info() const { return {padded_rows, padded_length, rows, length}; }
};

// Beyond the rounding to the element's type.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

class Grid {
 public:
  // Its padding, and its elements until they are filled, are noise.
  Grid(Trial& trial, const Dtype& type, const Shape& shape);

  // These return the values as they were rounded.
  Table fill(const Formula& formula) const;
  Table fill(double low, double high) const;
  Line fill_rows(double low, double high) const;

  // After the run.
  Table read() const;
  void expect(const char* name, const Formula& formula, Tolerance tolerance) const;
  void expect(const char* name, const Line& for_each_row, Tolerance tolerance) const;

  template <typename T>
  AscendC::LocalTensor<T> as() const {
    return local<T>(address_);
  }

 private:
  uint32_t index(uint32_t row, uint32_t column) const;

  Trial* trial_;
  Dtype type_;
  Shape shape_;
  uint32_t address_;
};

double uniform(Random& random, double low, double high);
double sum_of(uint32_t count, const std::function<double(uint32_t)>& term);

// Scores about any centre. Some are masked with -inf, and if `wild`, some rows are all -inf or hold NaN or +inf.
Formula scores(Trial& trial, bool wild);
// NaN wins.
double largest(const Line& line);

AscendC::LocalTensor<uint8_t> scratch_in(Trial& trial, uint32_t bytes = 256);

// What the kernel's fault says, or nothing if it runs to its end.
std::string fault_of(const std::function<void()>& kernel);

}  // namespace model
