// The kinds of prim::Cell, whose operands are in its order.
//
// A back end includes this inside a namespace that has `Vector`, `all`, `hn`, `lanes` and UNCANNY_LANE_FUNCTION.

using hn::Add;
using hn::Mul;

template <size_t count>
struct Vectors {
  Vector at[count];
};

UNCANNY_LANE_FUNCTION Vector sigmoid(Vector x) { return lanes::plain_gated(all(1.0F), x); }

// Each takes a function's gradient and its result.
UNCANNY_LANE_FUNCTION Vector through_sigmoid(Vector gradient, Vector y) {
  return Mul(gradient, Mul(y, hn::Sub(all(1.0F), y)));
}
UNCANNY_LANE_FUNCTION Vector through_tanh(Vector gradient, Vector y) {
  return Mul(gradient, hn::NegMulAdd(y, y, all(1.0F)));
}

UNCANNY_LANE_FUNCTION Vectors<7> lstm(const Vectors<9>& given) {
  const auto& [input_i, input_f, input_g, input_o, state_i, state_f, state_g, state_o, earlier] = given.at;
  const Vector i = sigmoid(Add(input_i, state_i)), f = sigmoid(Add(input_f, state_f));
  const Vector g = lanes::plain_tanh(Add(input_g, state_g)), o = sigmoid(Add(input_o, state_o));
  const Vector c = hn::MulAdd(f, earlier, Mul(i, g)), tanh_c = lanes::plain_tanh(c);
  return {{Mul(o, tanh_c), c, i, f, g, o, tanh_c}};
}

UNCANNY_LANE_FUNCTION Vectors<5> lstm_gradient(const Vectors<9>& given) {
  const auto& [dy, later_dh, later_dc, earlier, i, f, g, o, tanh_c] = given.at;
  const Vector dh = Add(dy, later_dh), dc = Add(later_dc, through_tanh(Mul(dh, o), tanh_c));
  return {{through_sigmoid(Mul(dc, g), i), through_sigmoid(Mul(dc, earlier), f), through_tanh(Mul(dc, i), g),
           through_sigmoid(Mul(dh, tanh_c), o), Mul(dc, f)}};
}

UNCANNY_LANE_FUNCTION Vectors<5> gru(const Vectors<7>& given) {
  const auto& [input_r, input_z, input_n, state_r, state_z, state_n, earlier] = given.at;
  const Vector r = sigmoid(Add(input_r, state_r)), z = sigmoid(Add(input_z, state_z));
  const Vector n = lanes::plain_tanh(hn::MulAdd(r, state_n, input_n));
  return {{hn::MulAdd(z, hn::Sub(earlier, n), n), r, z, n, state_n}};
}

UNCANNY_LANE_FUNCTION Vectors<7> gru_gradient(const Vectors<7>& given) {
  const auto& [dy, later_dh, earlier, r, z, n, state_n] = given.at;
  const Vector dh = Add(dy, later_dh), dn = through_tanh(hn::NegMulAdd(dh, z, dh), n);
  const Vector dr = through_sigmoid(Mul(dn, state_n), r), dz = through_sigmoid(Mul(dh, hn::Sub(earlier, n)), z);
  return {{dr, dz, dn, dr, dz, Mul(dn, r), Mul(dh, z)}};
}
