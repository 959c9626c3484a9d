"""Makes the arguments of one case, and the outputs that the reference expects of them."""

import math
import numbers
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uncanny.calling import acl
from uncanny.failure import Failure
from uncanny.names import python_name, snake_case
from uncanny.project.description import Attribute, Operator, Parameter, Variant
from uncanny.sweep import arrays, reference
from uncanny.sweep.protocol import UNWRITTEN, Request
from uncanny.sweep.shapes import Shape

MOST_ELEMENTS = 1 << 24
LIST_LENGTH = 3
# What a value of each form that is not a tensor must be, and what it is passed as.
VALUES: dict[str, tuple[Any, Any]] = {
    "b": ((bool, np.bool_), bool),
    "i": (numbers.Integral, int),
    "d": (numbers.Real, float),
    "c": (str, str),
    "s": ((numbers.Real, np.bool_), lambda value: np.asarray(value).item()),
}
LISTS = {"B": "b", "I": "i", "F": "d", "S": "s"}


class Setting(NamedTuple):
    """All of a case but its shape."""

    variant: Variant
    has_optional_inputs: bool
    seed: int


class Case(NamedTuple):
    request: Request
    expected: list[list[Any]]  # the members of each output


class Skipped(Exception):
    pass


class Cases:
    def __init__(self, package: Path, operator: Operator, file: reference.File) -> None:
        self.operator, self._package, self._file = operator, package, file
        name = snake_case(operator.type)
        self._reference = reference.Function(file, name)
        self._inputs = reference.Function(file, f"{name}_inputs", lambda shape: {})
        self._parameters: list[Parameter | Attribute] = [*operator.inputs, *operator.attributes]
        self._names = [python_name(each.name) for each in self._parameters]
        for unknown in set(self._reference.parameters) - {*self._names, "dtypes"}:
            raise Failure(f"{name} takes {unknown}, but {operator.type} has only {', '.join(self._names)}")
        self.lengths = [each for each in self._inputs.parameters if each not in reference.SPECIAL]
        if self.lengths and "shape" in self._inputs.parameters:
            raise Failure(f"{self._inputs.name} must take either a shape or lengths")
        self.rank = None if "shape" in self._inputs.parameters else len(self.lengths)

    def has_optional_inputs(self) -> bool:
        """Those that the sweep can give or leave out."""
        return self.rank is None and any(
            each.kind == "optional" and each.form == "t" and self._reference.takes(python_name(each.name))
            for each in self.operator.inputs
        )

    def make(self, shape: Shape, setting: Setting) -> Case:
        operator, count = self.operator, len(self.operator.inputs)
        generator = np.random.default_rng([setting.seed, len(shape), *shape])
        self._file.seed(hash((setting.seed, *shape)))
        dtypes = dict(zip((each.name for each in operator.tensors), setting.variant.dtypes, strict=True))
        sizes = {"shape": shape} if self.rank is None else dict(zip(self.lengths, shape, strict=True))
        chosen = self._inputs({"random": generator, "dtypes": dtypes, **sizes})
        if chosen is None:
            raise Skipped(f"{self._inputs.name} returned None")
        if not isinstance(chosen, dict) or not chosen.keys() <= {each.name for each in self._parameters}:
            names = ", ".join(each.name for each in self._parameters)
            raise Failure(f"{self._inputs.name} must return None, or a dict whose keys are among {names}")

        given = []
        for i, parameter in enumerate(self._parameters):
            value = chosen[parameter.name] if parameter.name in chosen else self._default(parameter, shape, setting)
            if value is not None and parameter.form in "tl":
                value = self._tensors(parameter, value, generator, *(each[i] for each in setting.variant))
            elif value is not None and parameter.form != "?":
                value = self._value(parameter.name, parameter.form, value)
            given.append(value)
        offered = {"dtypes": dtypes} | dict(zip(self._names, map(_for_reference, given), strict=True))
        try:
            expected = self._expected(self._reference(offered))
        except reference.Raised as raised:
            if 0 in shape:
                raise Skipped("the reference takes no empty input") from None
            raise Failure(f"{raised} (for the shape {list(shape)})") from None

        outputs, widths = [], []
        for output, arrays_of_it, dtype, layout in zip(
            operator.outputs, expected, *(each[count:] for each in setting.variant), strict=True
        ):
            widths.append(arrays.stored_type(dtype).itemsize)
            blanks = [
                acl.Tensor(each.shape, dtype, layout, bytes([UNWRITTEN]) * (each.size * widths[-1]))
                for each in arrays_of_it
            ]
            outputs.append(blanks if output.form == "l" else blanks[0] if blanks and output.form == "t" else None)
        return Case(Request(self._package, operator, given, outputs, widths), expected)

    def _default(self, parameter: Parameter | Attribute, shape: Shape, setting: Setting) -> Any:
        if isinstance(parameter, Attribute):
            if not parameter.required:
                return parameter.default
        elif parameter.kind == "optional":
            is_given = setting.has_optional_inputs and self._reference.takes(python_name(parameter.name))
            return shape if is_given and parameter.form == "t" else None
        elif parameter.form in "tl" and self.rank is None:
            return shape if parameter.form == "t" else [shape] * LIST_LENGTH
        raise Failure(
            f"{self.operator.type} needs a value for {parameter.name}; "
            f"have a function {self._inputs.name} in the reference's file return it"
        )

    def _tensors(self, parameter: Parameter | Attribute, value: Any, generator: Any, dtype: str, layout: str) -> Any:
        def tensor(given: Any) -> acl.Tensor:
            is_shape = isinstance(given, tuple) and all(isinstance(n, numbers.Integral) and int(n) >= 0 for n in given)
            if not (is_shape or isinstance(given, np.ndarray | np.generic)):
                raise Failure(f"{self._inputs.name} must give {parameter.name} as a shape in a tuple, or as an array")
            if math.prod(given if is_shape else given.shape) > MOST_ELEMENTS:
                raise Skipped("an input would be too large")
            return arrays.to_tensor(arrays.random_values(generator, given, dtype) if is_shape else given, dtype, layout)

        if parameter.form == "l" and not isinstance(value, list):
            raise Failure(f"{self._inputs.name} must give {parameter.name} as a list")
        return tensor(value) if parameter.form == "t" else list(map(tensor, value))

    def _value(self, name: str, form: str, value: Any) -> Any:
        if form in LISTS and isinstance(value, list | tuple | np.ndarray):
            return [self._value(name, LISTS[form], each) for each in value]
        if form in LISTS or not isinstance(value, VALUES[form][0]):
            raise Failure(f"{self._inputs.name} gives {value!r} for {name}, which is not of its type")
        return VALUES[form][1](value)

    def _expected(self, result: Any) -> list[list[Any]]:
        outputs = self.operator.outputs
        values = [result] if len(outputs) == 1 else result
        advice = f"{self._reference.name} must return the arrays for {', '.join(each.name for each in outputs)}"
        if not isinstance(values, list | tuple) or len(values) != len(outputs):
            raise Failure(advice)
        expected = []
        for output, value in zip(outputs, values, strict=True):
            if output.kind == "dynamic" and not isinstance(value, list | tuple):
                raise Failure(f"{advice}, with a list for {output.name}")
            is_absent = value is None and output.kind == "optional"
            expected.append(list(map(np.asarray, value if output.kind == "dynamic" else [] if is_absent else [value])))
            if any(each.dtype.kind not in "biufc" for each in expected[-1]):
                raise Failure(advice)
        return expected


def _for_reference(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_for_reference, value))
    return arrays.to_array(value) if isinstance(value, acl.Tensor) else value
