"""The keywords and macros that need the compiler's help."""

HEADERS = '#include "kernel_operator.h"\n#include "device.h"\n'
MAIN = "int main() { Device device; k<<<%d, nullptr, device.stream>>>(device.out); device.print(%d); }"


def test_each_core_has_its_own_block_local_variable(shop):
    kernel = """__BLOCK_LOCAL__ __inline__ int64_t totals[2] = {0, 100};
        __global__ __aicore__ void k(__gm__ int64_t* out) {
          KERNEL_TASK_TYPE(1, KERNEL_TYPE_MIX_VECTOR_CORE);
          totals[1] += AscendC::GetBlockIdx();
          AscendC::SyncAll();
          out[AscendC::GetBlockIdx()] = totals[1];
        }"""
    shop.write("a.asc", HEADERS + kernel + MAIN % (4, 4))
    assert shop.output_of("a.asc", "-fverify-intermediate-code") == "100 101 102 103\n"


def test_a_kernel_may_have_the_name_of_a_c_function(shop):
    kernels = """extern "C" __global__ __aicore__ void hypot(__gm__ int64_t* out) { out[0] = hypot(out[0] * 0 + 3., 4.); }
        extern "C" {
        __global__ __aicore__ void div(__gm__ int64_t* out) { out[1] = 7; }
        }
        int main() {
          Device device;
          hypot<<<1, nullptr, device.stream>>>(device.out);
          div<<<1, nullptr, device.stream>>>(device.out);
          device.print(2);
        }"""
    shop.write("a.asc", HEADERS + kernels)
    assert shop.output_of("a.asc") == "5 7\n"


def test_older_keywords_and_headers(shop):
    kernel = """#include "ascendc/basic_api/kernel_operator.h"
        #include "kernel_common.h"
        #include "kernel_event.h"
        #include "kernel_macros.h"
        #include "kernel_operator_intf.h"
        #include "kernel_operator_list_tensor_intf.h"
        #include "kernel_tensor.h"
        #include "kernel_tiling/kernel_tiling.h"
        #include "kernel_tpipe_impl.h"
        #include "kernel_utils.h"
        #include "stub_def.h"
        #include "stub_fun.h"
        #define ANYWHERE __forceinline__ [host, aicore]
        ANYWHERE int three() { return sizeof(__fp16) + sizeof(__bf16) - 1; }
        __global__ [aicore] void k(__kfc_workspace__ __gm__ int64_t* out) {
          ASSERT(false);
          ASCENDC_ASSERT(false, { KERNEL_LOG(KERNEL_ERROR, "only for CPU debugging"); });
          ASCENDC_REPORT_NOT_SUPPORT(false, "likewise");
          const AscendC::DataCopyParams narrowed{1, AscendC::GetBlockIdx(), 0, 0};
          AscendC::LocalTensor<half>().template SetValue(0, 1);
          const int aicore = 1 + narrowed.blockLen;
          if (likely(out != nullptr) && !unlikely(aicore == 0)) out[aicore] = three();
        }"""
    shop.write("a.asc", HEADERS + kernel + MAIN % (1, 2))
    assert shop.output_of("a.asc") == "0 3\n"


def test_dtype_codes_serve_the_preprocessor_and_the_host(shop):
    kernel = """#include "graph/types.h"
        static_assert(ge::DT_BF16 == 27 && ge::DataType::DT_INT4 == DT_INT4);
        constexpr ge::DataType kType = ge::DT_FLOAT16;
        __global__ __aicore__ void k(__gm__ int64_t* out) {
        #if ORIG_DTYPE_X == DT_FLOAT || ORIG_DTYPE_X == DT_FLOAT16
          *out = -1;
        #elif ORIG_DTYPE_X == DT_BF16
          *out = sizeof(DTYPE_X) + kType;
        #endif
        }"""
    shop.write("a.asc", HEADERS + kernel + MAIN % (1, 1))
    assert shop.output_of("a.asc", "-DORIG_DTYPE_X=DT_BF16", "-DDTYPE_X=bfloat16_t") == "3\n"


def test_cpu_debugging_prints_tensors_and_logs(shop):
    kernel = """#include "tikicpulib.h"
        __global__ __aicore__ void k() {
          const AscendC::LocalTensor<int32_t> x(AscendC::TPosition::VECCALC, 0, 8);
          AscendC::CreateVecIndex(x, 700, 8);
          x.Print(2);
          ASCENDC_ASSERT(x.GetValue(0) == 0, { KERNEL_LOG(KERNEL_ERROR, "it is %d", x.GetValue(7)); });
        }
        int main() { AscendC::SetKernelMode(KernelMode::AIV_MODE); ICPU_RUN_KF(k, 1); }"""
    shop.write("a.asc", HEADERS + kernel)
    output = shop.uncanny("run", "-DASCENDC_CPU_DEBUG", "-I", shop.programs, "a.asc", ok=False).stdout
    assert "[700, 701]" in output
    assert "it is 707" in output
