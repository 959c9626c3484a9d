// Matmul. MatmulImpl computes on the core that calls it; MatmulClient, on a vector core, asks the block's cube core.
#pragma once

#include "ascendc/adv/matmul/object.h"
#include "ascendc/basic/system.h"

namespace AscendC {

// Each callback, unless it is null, moves one base tile in Matmul's place.
template <uncanny::adv::MatmulCallbacks::CopyOut DataCopyOut = nullptr,
          uncanny::adv::MatmulCallbacks::CopyIn CopyA1 = nullptr,
          uncanny::adv::MatmulCallbacks::CopyIn CopyB1 = nullptr>
struct MatmulCallBackFunc {
#if UNCANNY_310P
  static_assert(DataCopyOut == nullptr && CopyA1 == nullptr && CopyB1 == nullptr, "the 310P lacks Matmul's callbacks");
#endif
  static constexpr uncanny::adv::MatmulCallbacks kCallbacks = {DataCopyOut, CopyA1, CopyB1};
};

template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE = C_TYPE, const auto& MM_CFG = CFG_NORM,
          class MM_CB = MatmulCallBackFunc<>>
class MatmulImpl : public uncanny::adv::MatmulObject<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, MM_CB, false> {
 public:
  UNCANNY_INLINE void SetBatchNum(int32_t batchA, int32_t batchB) {
    batch_a_ = static_cast<uint32_t>(batchA);
    batch_b_ = static_cast<uint32_t>(batchB);
  }

  // To a GlobalTensor or a LocalTensor. Until SetBatchNum is called, the tiling gives the batch.
  template <template <typename> class Tensor>
  UNCANNY_INLINE void IterateBatch(const Tensor<typename C_TYPE::T>& c, bool enPartialSum, uint8_t enAtomic,
                                   bool enSequentialWrite, uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0,
                                   uint32_t matrixStrideC = 0) {
    this->submit_batch(uncanny::basic::side(c), {1, batch_a_, batch_b_, matrixStrideA, matrixStrideB, matrixStrideC},
                       enSequentialWrite, enPartialSum, enAtomic);
  }

 private:
  uint32_t batch_a_ = 0;
  uint32_t batch_b_ = 0;
};

template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE = C_TYPE, const auto& MM_CFG = CFG_NORM,
          class MM_CB = MatmulCallBackFunc<>>
class MatmulClient : public uncanny::adv::MatmulObject<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, MM_CB, true> {
  using T = typename C_TYPE::T;
  using Request = uncanny::adv::MatmulRequest;

 public:
  // To a GlobalTensor or a LocalTensor. The smaller batch must divide the larger, and each of its matrices is repeated.
  template <bool sync = true, bool waitIterateBatch = false, template <typename> class Tensor>
  UNCANNY_INLINE void IterateBatch(const Tensor<T>& c, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                                   uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0, uint32_t matrixStrideC = 0,
                                   bool enPartialSum = false, uint8_t enAtomic = 0) {
    this->submit_batch(uncanny::basic::side(c), {1, batchA, batchB, matrixStrideA, matrixStrideB, matrixStrideC},
                       enSequentialWrite, enPartialSum, enAtomic);
  }

  // To the workspace, from which GetBatchTensorC gives one loop's results at a time.
  template <bool sync = true, bool waitIterateBatch = false>
  UNCANNY_INLINE void IterateNBatch(uint32_t batchLoop, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                                    uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0, uint32_t matrixStrideC = 0,
                                    bool enPartialSum = false, uint8_t enAtomic = 0) {
    if (this->job().workspace.address == 0) {
      uncanny_core_fault(uncanny::isa::Fault::exception, "IterateNBatch needs SetWorkspace first");
    }
    this->submit_batch(this->job().workspace, {batchLoop, batchA, batchB, matrixStrideA, matrixStrideB, matrixStrideC},
                       enSequentialWrite, enPartialSum, enAtomic);
    taken_bytes_ = 0;
  }

  template <bool sync = true>
  UNCANNY_INLINE GlobalTensor<T> GetBatchTensorC(uint32_t batchA, uint32_t batchB, bool /*reserved*/ = false) {
    return this->tensor_at(this->job().workspace.address + next_results({}, batchA, batchB).offset);
  }
  template <bool sync = true>
  UNCANNY_INLINE void GetBatchTensorC(const LocalTensor<T>& c, uint32_t batchA, uint32_t batchB,
                                      bool /*reserved*/ = false) {
    Request request = next_results(uncanny::basic::side(c), batchA, batchB);
    this->submit(request);
  }
  template <bool sync = true, typename... Arguments>
  UNCANNY_INLINE auto GetBatchC(const Arguments&... arguments) {
    return GetBatchTensorC<sync>(arguments...);
  }

 private:
  UNCANNY_INLINE Request next_results(const uncanny::isa::Move::Side& c, uint32_t batchA, uint32_t batchB) {
    Request request{Request::Kind::fetch, c};
    request.offset = taken_bytes_;
    request.bytes = (batchA > batchB ? batchA : batchB) * this->job().product_bytes;
    taken_bytes_ += request.bytes;
    return request;
  }

  uint64_t taken_bytes_ = 0;
};

#if defined(ASCENDC_CUBE_ONLY) || UNCANNY_310P
#define UNCANNY_MATMUL MatmulImpl
#else
#define UNCANNY_MATMUL MatmulClient
#endif

template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE = C_TYPE, const auto& MM_CFG = CFG_NORM,
          class MM_CB = MatmulCallBackFunc<>>
using Matmul = UNCANNY_MATMUL<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, MM_CB>;

#undef UNCANNY_MATMUL

}  // namespace AscendC

// Older names of the namespace.
namespace matmul = AscendC;
namespace matmul_asc = AscendC;

namespace uncanny::adv {

template <typename T, typename = const bool>
inline constexpr bool is_matmul = false;
template <typename T>
inline constexpr bool is_matmul<T, decltype(T::is_served)> = true;

// Numbers the objects of REGIST_MATMUL_OBJ, each of which may be followed by its tiling.
template <bool kIsServed>
class MatmulRoll {
 public:
  template <typename... Arguments>
  UNCANNY_INLINE explicit MatmulRoll(Arguments&&... arguments) {
    static_assert(sizeof...(arguments) <= 2 * kMostObjects, "REGIST_MATMUL_OBJ was given too many objects");
    enrol(arguments...);
  }
  MatmulRoll(const MatmulRoll&) = delete;
  MatmulRoll& operator=(const MatmulRoll&) = delete;

  // The cube core serves until its vector cores leave the scope of REGIST_MATMUL_OBJ.
  UNCANNY_INLINE ~MatmulRoll() {
    if constexpr (kIsServed) {
      if ASCEND_IS_AIV {
        uncanny_aiv_matmul_leave();
      }
    }
  }

  UNCANNY_INLINE void serve() const { uncanny_aic_matmul_serve(callbacks_, count_); }

 private:
  static constexpr int32_t kMostObjects = 4;

  UNCANNY_INLINE void enrol() {}
  template <typename Object, typename Next, typename... Rest>
  UNCANNY_INLINE void enrol(Object& object, Next& next, Rest&... rest) {
    enrol(object);
    if constexpr (is_matmul<Next>) {
      enrol(next, rest...);
    } else {
      object.Init(next);
      enrol(rest...);
    }
  }
  template <typename Object>
  UNCANNY_INLINE void enrol(Object& object) {
    static_assert(Object::is_served == kIsServed, "a MatmulImpl is set up by Init, or with ASCENDC_CUBE_ONLY defined");
    callbacks_[count_] = object.job().callbacks;
    object.job().object = count_++;
  }

  MatmulCallbacks callbacks_[2 * kMostObjects];
  int32_t count_ = 0;
};

}  // namespace uncanny::adv

// Matmul keeps nothing in the workspace, and finds the pipe by itself.
#if defined(ASCENDC_CUBE_ONLY) || UNCANNY_310P
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) \
  ((void)(pipe), (void)(workspace), (void)::uncanny::adv::MatmulRoll<false>(__VA_ARGS__))
#else
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                            \
  const ::uncanny::adv::MatmulRoll<true> uncanny_matmul_roll{__VA_ARGS__}; \
  if ASCEND_IS_AIC {                                                       \
    uncanny_matmul_roll.serve();                                           \
    return;                                                                \
  }                                                                        \
  (void)(pipe), (void)(workspace)
#endif
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ
