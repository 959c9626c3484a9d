// What MatmulImpl and MatmulClient share: setters that fill in a job, and calls that become requests.
#pragma once

#include "ascendc/adv/matmul/job.h"
#include "ascendc/basic/load.h"
#include "ascendc/frame/pipe.h"

#define UNCANNY_NOT_IMPLEMENTED(what) __attribute__((unavailable(what " is not implemented")))

namespace uncanny::adv {

constexpr MatmulConfig config_of(const MatmulConfig& config) { return config; }
constexpr MatmulConfig config_of(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

template <typename A, typename B, typename C>
constexpr bool has_matmul() {
  using basic::is_one_of;
  const bool widens = isa::kIs310P && is_one_of<A, half> && is_one_of<B, int8_t>;
  if (isa::type_of<A> != isa::type_of<B> && !widens) return false;
  if (is_one_of<A, int8_t>) return is_one_of<C, int32_t, half, int8_t, uint8_t>;
  if (isa::kIs310P) return is_one_of<A, half> && is_one_of<C, half, float>;
  if (is_one_of<A, int4b_t>) return is_one_of<C, int32_t, half>;
  return is_one_of<A, half, bfloat16_t, float> && is_one_of<C, float, half, bfloat16_t, int8_t, uint8_t>;
}

// Every call has finished its work when it returns, which is one of the ways that an asynchronous call may go.
template <class A, class B, class C, class Bias, const auto& kConfigured, class Callbacks, bool kIsServed>
class MatmulObject {
 protected:
  template <typename T>
  using Global = AscendC::GlobalTensor<T>;
  template <typename T>
  using Local = AscendC::LocalTensor<T>;
  using Kind = MatmulRequest::Kind;

  static constexpr MatmulConfig kConfig = config_of(kConfigured);

 public:
  using AType = A;
  using BType = B;
  using CType = C;
  using BiasType = Bias;
  using SrcT = typename A::T;
  using SrcAT = typename A::T;
  using SrcBT = typename B::T;
  using DstT = typename C::T;
  using BiasT = typename Bias::T;

  static_assert(has_matmul<SrcAT, SrcBT, DstT>(), "on this chip Matmul does not take these types of A, B and C");
  static_assert(!kConfig.intraBlockPartSum, "intraBlockPartSum is not implemented");
  static_assert(!kConfig.enableMixDualMaster, "enableMixDualMaster is not implemented");

  // With a constant tiling the pointer may be null. Matmul borrows the L1 that the pipe has not handed out.
  UNCANNY_INLINE void Init(const AscendC::tiling::TCubeTiling* tiling, AscendC::TPipe* /*pipe*/ = nullptr) {
    job_.tiling = tiling != nullptr ? *tiling : AscendC::tiling::TCubeTiling{};
    fix_tiling(kConfigured);
    if (kConfig.iterateOrder != IterateOrder::UNDEF) job_.tiling.iterateOrder = static_cast<int>(kConfig.iterateOrder);
    job_.c_columns = 0;
    End();
  }
  UNCANNY_INLINE void SetSubBlockIdx(uint8_t index) { sub_block_ = index; }
  UNCANNY_INLINE uint8_t GetSubBlockIdx() const { return sub_block_; }

  UNCANNY_INLINE void SetOrgShape(int m, int n, int k) { SetOrgShape(m, n, k, k); }
  UNCANNY_INLINE void SetOrgShape(int m, int n, int ka, int kb, int c_columns = 0) {
    job_.tiling.M = m;
    job_.tiling.N = n;
    job_.tiling.Ka = ka;
    job_.tiling.Kb = kb;
    job_.c_columns = c_columns;
  }
  UNCANNY_INLINE void SetSingleShape(int m, int n, int k) { SetTail(m, n, k); }
  UNCANNY_INLINE void SetTail(int m = -1, int n = -1, int k = -1) {
    if (m != -1) job_.tiling.singleCoreM = m;
    if (n != -1) job_.tiling.singleCoreN = n;
    if (k != -1) job_.tiling.singleCoreK = k;
    End();
  }

  UNCANNY_INLINE void SetTensorA(const Global<SrcAT>& a, bool transposed = false) { set(job_.a, a, transposed); }
  UNCANNY_INLINE void SetTensorA(const Local<SrcAT>& a, bool transposed = false) { set(job_.a, a, transposed); }
  UNCANNY_INLINE void SetTensorA(SrcAT scalar) { set_scalar<A>(job_.a, scalar); }
  UNCANNY_INLINE void SetTensorB(const Global<SrcBT>& b, bool transposed = false) { set(job_.b, b, transposed); }
  UNCANNY_INLINE void SetTensorB(const Local<SrcBT>& b, bool transposed = false) { set(job_.b, b, transposed); }
  UNCANNY_INLINE void SetTensorB(SrcBT scalar) { set_scalar<B>(job_.b, scalar); }

  UNCANNY_INLINE void SetBias(const Global<BiasT>& bias) { set_bias(bias); }
  UNCANNY_INLINE void SetBias(const Local<BiasT>& bias) { set_bias(bias); }
  UNCANNY_INLINE void DisableBias() { job_.bias.is_set = false; }
  UNCANNY_INLINE void ClearBias() { DisableBias(); }

  // The words are those of Fixpipe.
  UNCANNY_INLINE void SetQuantScalar(uint64_t scale) {
    job_.scale = scale;
    job_.has_scale = true;
    job_.scales.is_set = false;
  }
  UNCANNY_INLINE void SetQuantVector(const Global<uint64_t>& scales) { point(job_.scales, scales); }
  UNCANNY_INLINE void SetQuantVector(const Local<uint64_t>& scales) { point(job_.scales, scales); }

  // For an A of halves and a B of bytes, which becomes (b + offset) * scale.
  UNCANNY_ONLY_ON_310P UNCANNY_INLINE void SetAntiQuantScalar(SrcT offset, SrcT scale) {
    job_.widening = {true, false, offset, scale, {}, {}};
  }
  UNCANNY_ONLY_ON_310P UNCANNY_INLINE void SetAntiQuantVector(const Local<SrcT>& offsets, const Local<SrcT>& scales) {
    job_.widening = {true, true, {}, {}, offsets.operand(), scales.operand()};
  }

  UNCANNY_INLINE void SetHF32(bool enabled = false, int32_t ties_to_zero = 0) {
    job_.hf32 = enabled;
    job_.hf32_ties_to_zero = ties_to_zero == 1;
  }
  UNCANNY_INLINE void SetUserDefInfo(uint64_t tiling) { job_.callback_tiling = tiling; }
  UNCANNY_INLINE void SetSelfDefineData(uint64_t data) { job_.callback_data = data; }

  template <typename T>
  UNCANNY_INLINE void SetWorkspace(const Global<T>& workspace) {
    job_.workspace = basic::side(workspace);
  }
  template <typename T>
  UNCANNY_INLINE void SetWorkspace(__gm__ const T* workspace, int bytes) {
    job_.workspace = {isa::Memory::global, reinterpret_cast<uintptr_t>(workspace), bytes, 0};
  }
  UNCANNY_INLINE void SetLocalWorkspace(const Local<uint8_t>& scratch) { job_.scratch = scratch.operand(); }

  template <bool sync = true>
  UNCANNY_INLINE bool Iterate(bool accumulates = false) {
    static_assert(kConfig.scheduleType == ScheduleType::INNER_PRODUCT,
                  "Iterate is not implemented for OUTER_PRODUCT; IterateAll is");
    MatmulRequest request{Kind::next};
    request.accumulates = accumulates;
    return submit(request);
  }

  template <bool sync = true>
  UNCANNY_INLINE void GetTensorC(const Global<DstT>& c, uint8_t atomic = 0, bool sequential = false) {
    MatmulRequest request{sync ? Kind::take : Kind::take_next, basic::side(c), atomic, sequential};
    submit(request);
  }
  template <bool sync = true, bool doPad = false>
  UNCANNY_INLINE void GetTensorC(const Local<DstT>& c, uint8_t atomic = 0, bool sequential = false,
                                 uint32_t /*height*/ = 0, uint32_t /*width*/ = 0, uint32_t /*srcGap*/ = 0,
                                 uint32_t /*dstGap*/ = 0) {
    static_assert(!doPad, "doPad, which the manual deprecates, is not implemented");
    MatmulRequest request{sync ? Kind::take : Kind::take_next, basic::side(c), atomic, sequential};
    submit(request);
  }
  template <bool sync = true>
  UNCANNY_INLINE void GetTensorC(const Global<DstT>& c, const Local<DstT>& copy, uint8_t atomic = 0,
                                 bool sequential = false) {
    MatmulRequest request{sync ? Kind::take : Kind::take_next, basic::side(c), atomic, sequential, false, true};
    submit(request);
    GetTensorC(copy, 0, sequential);
  }
  template <bool sync = true>
  UNCANNY_INLINE Global<DstT> GetTensorC(uint8_t atomic = 0, bool /*sequential*/ = false) {
    MatmulRequest request{sync ? Kind::take : Kind::take_next, {isa::Memory::global, 0, 0, 0}, atomic, true};
    submit(request);
    return tensor_at(request.c.address);
  }
  UNCANNY_INLINE void AsyncGetTensorC(const Local<DstT>& c) { GetTensorC<false>(c, 0, true); }

  // A core with nothing to compute passes `is_fake`, only to keep in step with its partner.
  template <bool sync = true>
  UNCANNY_INLINE void IterateAll(const Global<DstT>& c, uint8_t atomic = 0, bool sequential = false,
                                 bool will_wait = false, bool is_fake = false) {
    MatmulRequest request{Kind::all, basic::side(c), atomic, sequential};
    request.is_awaited_later = !sync && will_wait;
    if (!is_fake) submit(request);
  }
  template <bool sync = true>
  UNCANNY_INLINE void IterateAll(const Local<DstT>& c, uint8_t atomic = 0) {
    MatmulRequest request{Kind::all, basic::side(c), atomic};
    submit(request);
  }

  UNCANNY_INLINE void WaitGetTensorC() {}
  UNCANNY_INLINE void WaitIterateAll() {
    MatmulRequest request{Kind::await};
    if constexpr (kIsServed) submit(request);
  }
  UNCANNY_INLINE void WaitIterateBatch() {}

  // The next Iterate begins at the first tile.
  UNCANNY_INLINE void End() { job_.steps_done = 0; }

  UNCANNY_NOT_IMPLEMENTED("sparse Matmul") void SetSparseIndex(const Global<uint8_t>& index);
  UNCANNY_NOT_IMPLEMENTED("GetOffsetC, which the manual reserves,") void GetOffsetC();

  // Uncanny's own, for REGIST_MATMUL_OBJ.
  static constexpr bool is_served = kIsServed;
  UNCANNY_INLINE MatmulJob& job() { return job_; }

 protected:
  UNCANNY_INLINE bool submit(MatmulRequest& request) {
    if constexpr (kIsServed) return uncanny_aiv_matmul(&job_, &request);
    return uncanny_aic_matmul(&job_, &request);
  }

  UNCANNY_INLINE void submit_batch(const isa::Move::Side& c, const MatmulRequest::Batch& batch, bool sequential,
                                   bool accumulates, uint8_t atomic) {
    MatmulRequest request{Kind::batch, c, atomic, sequential, accumulates, false, batch};
    submit(request);
  }

  UNCANNY_INLINE static Global<DstT> tensor_at(uint64_t address) {
    Global<DstT> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<DstT*>(address));
    return tensor;
  }

 private:
  template <class Described>
  static constexpr MatmulJob::Matrix matrix() {
    return {isa::type_of<typename Described::T>, Described::format, Described::layout};
  }

  UNCANNY_INLINE void fix_tiling(const MatmulConfig& /*none*/) {}
  UNCANNY_INLINE void fix_tiling(const MatmulApiStaticTiling& fixed) {
    AscendC::tiling::TCubeTiling& tiling = job_.tiling;
#define UNCANNY_FIX_FIELD(type, name) tiling.name = fixed.name > 0 ? fixed.name : tiling.name;
    UNCANNY_CUBE_TILING_FIELDS(UNCANNY_FIX_FIELD)
#undef UNCANNY_FIX_FIELD
    if (tiling.M == 0) SetOrgShape(tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK);
  }

  template <typename Tensor>
  UNCANNY_INLINE static void point(MatmulJob::Matrix& matrix, const Tensor& tensor) {
    matrix.place = basic::side(tensor);
    matrix.home = matrix.place.memory;
    matrix.is_set = true;
    if (matrix.home != isa::Memory::global) uncanny_core_matmul_stage(&matrix, kIsServed);
  }

  template <typename Tensor>
  UNCANNY_INLINE void set(MatmulJob::Matrix& matrix, const Tensor& tensor, bool transposed) {
    point(matrix, tensor);
    matrix.transposed = transposed;
    End();
  }

  template <class Described>
  UNCANNY_INLINE void set_scalar(MatmulJob::Matrix& matrix, typename Described::T scalar) {
    static_assert(Described::format == CubeFormat::SCALAR, "a scalar operand needs CubeFormat::SCALAR");
    matrix.place.address = basic::pattern_of(scalar);
    matrix.is_set = true;
    End();
  }

  template <typename Tensor>
  UNCANNY_INLINE void set_bias(const Tensor& bias) {
    using T = typename Tensor::PrimType;
    static_assert(
        basic::is_one_of<SrcT, int4b_t, int8_t> ? basic::is_one_of<T, int32_t> : basic::is_one_of<T, half, float>,
        "the bias must be int32_t for a product of integers, and otherwise half or float");
    point(job_.bias, bias);
  }

  MatmulJob job_ = {matrix<A>(),
                    matrix<B>(),
                    matrix<C>(),
                    matrix<Bias>(),
                    {isa::Type::u64, CubeFormat::ND, LayoutMode::NONE},
                    Callbacks::kCallbacks,
                    A::ibShare&& B::ibShare,
                    kConfig.isPartialOutput,
                    kConfig.isBiasBatch,
                    kConfig.isEnableChannelSplit};
  uint8_t sub_block_ = 0;
};

}  // namespace uncanny::adv

#undef UNCANNY_NOT_IMPLEMENTED
