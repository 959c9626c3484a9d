// The members of Formula that losses are made of. x is a prediction, t its target, and g the loss's gradient.

// clang-format off
// In FLOAT or DOUBLE.
squared_distance,          // x, t
scaled_difference,         // g, x, t, SCALE: g SCALE (x - t)
smooth_distance,           // x, t, BETA: |x - t|, rounded off to a parabola within BETA of 0
smooth_distance_gradient,  // g, x, t, BETA

// In FLOAT.
soft_margin,              // x, t: log(1 + exp(-x t))
soft_margin_gradient,     // g, x, t
binary_entropy,           // x, t: the cross entropy of two probabilities, with logarithms of at least -100
binary_entropy_gradient,  // g, x, t
logit_entropy,            // x, t, weight: that of sigmoid(x) and t, with a weight for the positive class
logit_entropy_slope,      // x, t, weight
divergence,               // x, t: t (log t - x)
divergence_slope,         // x, t: its derivative by t, which counts as 0 at 0
log_divergence,           // x, t, SHIFT: exp(t) (t - x + SHIFT)
                     // clang-format on
