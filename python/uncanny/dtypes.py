"""The data types and formats that kernels can be compiled for."""

from typing import NamedTuple


class Dtype(NamedTuple):
    enumerator: str  # of ge::DataType
    value: int
    kernel_type: str


# By the names that packages store.
DTYPES = {
    "float32": Dtype("DT_FLOAT", 0, "float"),
    "float16": Dtype("DT_FLOAT16", 1, "half"),
    "bfloat16": Dtype("DT_BF16", 27, "bfloat16_t"),
    "double": Dtype("DT_DOUBLE", 11, "double"),
    "bool": Dtype("DT_BOOL", 12, "bool"),
    "int4": Dtype("DT_INT4", 29, "int4b_t"),
    "int8": Dtype("DT_INT8", 2, "int8_t"),
    "int16": Dtype("DT_INT16", 6, "int16_t"),
    "int32": Dtype("DT_INT32", 3, "int32_t"),
    "int64": Dtype("DT_INT64", 9, "int64_t"),
    "uint1": Dtype("DT_UINT1", 30, "uint8_t"),
    "uint8": Dtype("DT_UINT8", 4, "uint8_t"),
    "uint16": Dtype("DT_UINT16", 7, "uint16_t"),
    "uint32": Dtype("DT_UINT32", 8, "uint32_t"),
    "uint64": Dtype("DT_UINT64", 10, "uint64_t"),
    "complex64": Dtype("DT_COMPLEX64", 16, "complex64"),
    "complex128": Dtype("DT_COMPLEX128", 17, "complex128"),
}

# The values of ge::Format.
FORMATS = {
    "NCHW": 0,
    "NHWC": 1,
    "ND": 2,
    "NC1HWC0": 3,
    "FRACTAL_Z": 4,
    "HWCN": 16,
    "NDHWC": 27,
    "FRACTAL_NZ": 29,
    "NCDHW": 30,
    "NDC1HWC0": 32,
    "FRACTAL_Z_3D": 33,
    "NC": 35,
    "NCL": 47,
}
