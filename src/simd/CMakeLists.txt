find_package(hwy REQUIRED)

uncanny_module(simd SOURCES kernels.cpp map.cpp convert.cpp compare.cpp reduce.cpp rearrange.cpp sort.cpp copy.cpp
               USES hwy::hwy)

# AVX-512, AVX2 and SSE2, or NEON. Other targets would add build time and little speed, and the code here takes the
# number of lanes for a constant.
set(unused HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL HWY_AVX3_ZEN4 HWY_AVX3_SPR HWY_AVX10_2 HWY_NEON HWY_NEON_BF16 HWY_ALL_SVE)
list(JOIN unused "|" unused)
target_compile_definitions(simd PRIVATE "HWY_DISABLED_TARGETS=(${unused})")
