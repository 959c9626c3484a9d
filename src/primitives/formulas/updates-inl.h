// The members of Formula that the operators on lists need besides the others. In FLOAT or DOUBLE.

// x, mode: 1 to nearest even, 2 down, 3 up, 4 halves away from zero, 5 towards zero, 6 to odd if x is not whole,
// 7 the fraction; any other leaves x
round_in_mode,
