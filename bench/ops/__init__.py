"""Operators beside their peers. Each cases_*.py has a function `cases(new)` for one family of primitives."""
