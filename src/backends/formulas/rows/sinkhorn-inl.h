// prim::Sinkhorn and its gradient, for a matrix in each lane.
//
// A back end includes this inside a namespace that has `Vector`, `all`, `hn`, `lanes` and UNCANNY_LANE_FUNCTION. Its
// `Operand` has `get(number)` and `put(number, value)`, for the elements that the lanes have in all dimensions but the
// last.

// A row or a column of a matrix of n rows.
struct Line {
  UNCANNY_LANE_FUNCTION Line(int64_t step, int number, int n)
      : first(step % 2 == 0 ? number * n : number), stride(step % 2 == 0 ? 1 : n) {}
  UNCANNY_LANE_FUNCTION int operator[](int index) const { return first + index * stride; }

  int first, stride;
};

inline constexpr int kMostElements = prim::Sinkhorn::kMostRows * prim::Sinkhorn::kMostRows;

template <typename Operand>
UNCANNY_LANE_FUNCTION void balance(const prim::Sinkhorn& sinkhorn, int n, const Operand& x, const Operand& result,
                                   const Operand& history, const Operand& sums) {
  const Vector epsilon = all(sinkhorn.epsilon);
  Vector matrix[kMostElements];
  for (int row = 0; row < n; ++row) {
    const Line line(0, row, n);
    Vector peak = x.get(line[0]);
    for (int i = 1; i < n; ++i) peak = lanes::maximum(peak, x.get(line[i]));
    for (int i = 0; i < n; ++i) matrix[line[i]] = lanes::exponential(hn::Sub(x.get(line[i]), peak));
  }
  for (int64_t step = 0; step < sinkhorn.steps; ++step) {
    for (int number = 0; number < n; ++number) {
      const Line line(step, number, n);
      Vector sum = step == 0 ? all(0.0F) : epsilon;
      for (int i = 0; i < n; ++i) sum = hn::Add(sum, matrix[line[i]]);
      sums.put(step * n + number, step == 0 ? all(1.0F) : sum);
      const Vector inverse = hn::Div(all(1.0F), sum);
      for (int i = 0; i < n; ++i) {
        const Vector share = hn::Mul(matrix[line[i]], inverse);
        history.put(step * n * n + line[i], share);
        matrix[line[i]] = step == 0 ? hn::Add(share, epsilon) : share;
      }
    }
  }
  for (int i = 0; i < n * n; ++i) result.put(i, matrix[i]);
}

template <typename Operand>
UNCANNY_LANE_FUNCTION void differentiate(int64_t steps, int n, const Operand& gradient, const Operand& history,
                                         const Operand& sums, const Operand& result) {
  Vector matrix[kMostElements];
  for (int i = 0; i < n * n; ++i) matrix[i] = gradient.get(i);
  for (int64_t step = steps - 1; step >= 0; --step) {
    for (int number = 0; number < n; ++number) {
      const Line line(step, number, n);
      Vector overlap = all(0.0F);
      for (int i = 0; i < n; ++i) overlap = hn::MulAdd(matrix[line[i]], history.get(step * n * n + line[i]), overlap);
      const Vector inverse = hn::Div(all(1.0F), sums.get(step * n + number));
      for (int i = 0; i < n; ++i) {
        matrix[line[i]] = hn::Mul(hn::Sub(matrix[line[i]], overlap), step == 0 ? history.get(line[i]) : inverse);
      }
    }
  }
  for (int i = 0; i < n * n; ++i) result.put(i, matrix[i]);
}
