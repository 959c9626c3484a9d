"""How CANN spells the names that it derives from an operator's."""

import keyword
import re


def snake_case(operator_type: str) -> str:
    """ThreeNN gives three_nn, and BEVPoolV2 gives bev_pool_v2."""
    return re.sub(r"(?<=[^A-Z_])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", operator_type).lower()


def camel_case(parameter: str) -> str:
    return re.sub(r"(?<=[^_])_+([^_])", lambda match: match[1].upper(), parameter)


def python_name(parameter: str) -> str:
    return parameter + "_" * keyword.iskeyword(parameter)
