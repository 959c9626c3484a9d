// What a Matmul object tells the library, which issues the instructions. Nothing here depends on the object's types.
#pragma once

#include "ascendc/adv/matmul/config.h"
#include "ascendc/frame/local_tensor.h"
#include "ascendc/isa/move.h"

namespace AscendC {

// What a callback needs to drain a tile, in the terms of FixpipeParams.
struct DataCopyOutParams {
  uint16_t cBurstNum = 0;
  uint16_t burstLen = 0;
  uint16_t srcStride = 0;
  uint32_t dstStride = 0;
  uint16_t oriNSize = 0;
  bool enUnitFlag = false;
  uint64_t quantScalar = 0;
  uint64_t cbufWorkspaceAddr = 0;
};

}  // namespace AscendC

namespace uncanny::adv {

struct MatmulCallbacks {
  using CopyOut = void (*)(const void* gm, const AscendC::LocalTensor<int8_t>& l0c, const void* params, uint64_t tiling,
                           uint64_t data);
  using CopyIn = void (*)(const AscendC::LocalTensor<int8_t>& l1, const void* gm, int row, int column, int rows,
                          int columns, uint64_t tiling, uint64_t data);

  CopyOut c;
  CopyIn a, b;
};

struct MatmulJob {
  struct Matrix {
    isa::Type type;
    CubeFormat format;
    LayoutMode layout;
    bool transposed = false;
    bool is_set = false;
    isa::Memory home = isa::Memory::global;  // where the kernel has it, even if `place` is a copy
    isa::Move::Side place = {};              // for a scalar, the address is its value over and over in 32 bits
  };

  // The part of C that is in L0C.
  struct Tile {
    uint32_t row, column, rows, columns;
    uint64_t packed_offset;  // the bytes that earlier tiles fill when they are written one after another
  };

  // Turns a B of bytes into halves: (b + offset) * scale.
  struct Widening {
    bool is_set, by_column;
    half offset, scale;
    isa::Local offsets, scales;  // in UB
  };

  Matrix a, b, c, bias, scales;
  MatmulCallbacks callbacks;
  bool is_shared;  // the vector cores of a block ask for one product together
  bool yields_each_step_of_k;
  bool has_bias_for_each_batch;
  bool splits_channels;

  AscendC::tiling::TCubeTiling tiling = {};
  int32_t c_columns = 0;  // 0 for N
  int32_t object = -1;    // its place in REGIST_MATMUL_OBJ
  bool has_scale = false;
  bool hf32 = false;
  bool hf32_ties_to_zero = false;
  uint64_t scale = 0;
  uint64_t callback_tiling = 0;
  uint64_t callback_data = 0;
  isa::Move::Side workspace = {};
  isa::Local scratch = {};
  Widening widening = {};

  uint64_t steps_done = 0;
  bool awaits_taking = false;
  Tile tile = {};
  uint64_t product_bytes = 0;  // of each C in the last batch
};

struct MatmulRequest {
  enum class Kind : uint8_t {
    next,       // computes the next tile
    take,       // writes the tile out
    take_next,  // computes one first, unless one awaits taking
    all,        // computes and writes every tile
    batch,      // and does so for each product of a batch
    fetch,      // copies `bytes` from the workspace
    await,      // waits for the requests that were made with `is_awaited_later`
  };
  struct Batch {
    uint32_t loops, a, b;
    uint32_t a_stride, b_stride, c_stride;  // in elements; 0 for what the layout says
  };

  Kind kind;
  isa::Move::Side c = {};  // for a tile, null global memory asks for a place, which the answer then holds
  uint8_t atomic = 0;
  bool sequential = false;
  bool accumulates = false;
  bool keeps_tile = false;
  Batch batch = {};
  uint64_t offset = 0;
  uint64_t bytes = 0;
  bool is_awaited_later = false;
};

}  // namespace uncanny::adv

extern "C" {

// Does the work on this core, if it has a cube unit. False if there was no next tile.
UNCANNY_INSTRUCTION bool uncanny_aic_matmul(uncanny::adv::MatmulJob* job, uncanny::adv::MatmulRequest* request);

// Has the block's cube core do the work, and waits for it.
UNCANNY_INSTRUCTION bool uncanny_aiv_matmul(uncanny::adv::MatmulJob* job, uncanny::adv::MatmulRequest* request);

// Copies an on-chip matrix to where the cube unit can read it, if it cannot already.
UNCANNY_INSTRUCTION void uncanny_core_matmul_stage(uncanny::adv::MatmulJob::Matrix* matrix, bool is_served);

// Serves the block's vector cores until each has left.
UNCANNY_INSTRUCTION void uncanny_aic_matmul_serve(const uncanny::adv::MatmulCallbacks* callbacks, int32_t objects);
UNCANNY_INSTRUCTION void uncanny_aiv_matmul_leave();
}
