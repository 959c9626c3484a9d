import numpy as np


def plus(x, y):
    return x + y


def row_sums(x, bias, lambda_):
    return x.sum(1), (x * lambda_ + (0 if bias is None else bias)).ravel()


def row_sums_inputs(rows, columns, random):
    return {"x": (rows, columns), "bias": (columns,) if rows % 2 else None, "lambda": random.uniform(-3, 3)}


def take_above(x, least):
    return np.where(x > least, 0, x), x[x > least]


def take_above_inputs(shape, random):
    return {"least": random.integers(-12, 12)}


def negate_each(terms, start):
    return [(0 if start is None else start) - term for term in terms]
