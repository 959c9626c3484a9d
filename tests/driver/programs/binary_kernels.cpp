struct Tiling {
  int32_t rows, columns, depth;
};

extern "C" __global__ __aicore__ void volume(int16_t scale, Tiling tiling, __gm__ int64_t* out) {
  *out = int64_t{scale} * tiling.rows * tiling.columns * tiling.depth + OFFSET;
}

__global__ __aicore__ void fetch(__gm__ int64_t* out, __gm__ int64_t* in) { *out = in[1]; }
