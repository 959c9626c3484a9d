#include "aicore/core.h"
#include "cube/quantise.h"

namespace cube {
namespace {

constexpr uint32_t kResultBytes = 96 << 10;
constexpr uint32_t kScalesInL1 = 128 << 10;

enum class Form : uint8_t { fixpipe, data_copy, older };

struct Drain {
  Drain(Random& random, const Dtype& to, QuantMode_t mode)
      : form(static_cast<Form>(random.between(0, 2))),
        whole_rows(random.one_in(2)),
        to_l1(random.one_in(4)),
        adds(!to_l1 && to.is_signed && random.one_in(4)),
        by_column(mode == VDEQF16 || mode == VREQ8 || mode == VQF322B8_PRE),
        is_scaled(mode != NoQuant && mode != F322F16 && mode != F322BF16) {
    p.isChannelSplit = !whole_rows && form != Form::older && to.bits == 32 && to.is_float() && random.one_in(2);
    strip = p.isChannelSplit ? 8 : to.bits == 8 ? 32 : 16;
    const uint32_t most_columns = form != Form::data_copy && random.one_in(4) ? 304 : 80;
    p.nSize =
        whole_rows ? random.between(1, most_columns) : random.between(1, most_columns / 16) * std::min(strip, 16U);
    p.mSize = random.between(1, 30);
    p.srcStride = (divide_up(p.mSize, 16) + random.between(0, 1)) * 16;
    const uint32_t row_unit = to_l1 ? 32 : 1;
    p.dstStride = whole_rows ? divide_up(p.nSize + random.between(0, 3), row_unit) * row_unit
                             : p.mSize * strip * to.bytes() / 32 + random.between(0, 3);
    p.ndNum = whole_rows ? random.between(0, 2) : 1;
    p.srcNdStride = random.between(1, 2);
    p.dstNdStride = p.mSize * p.dstStride;
    p.quantPre = mode;
    p.deqScalar = random_word(random);
    p.reluEn = random.one_in(3);
    p.unitFlag = random.among({0, 3});
    for (uint32_t column = 0; column < 320; ++column) scales.set(dtype<uint64_t>, column, random_word(random));
  }

  template <typename Dst, typename U>
  void call(const Dst& dst, const LocalTensor<U>& src) const {
    using T = typename Dst::PrimType;
    const auto table = at<uint64_t>(TPosition::C1, kScalesInL1);
    if (form == Form::data_copy) {
      const auto buffer = at<uint64_t>(TPosition::C2PIPE2GM, 128);
      DataCopy(buffer, table, {1, 5, 0, 0});
      whole_rows ? SetFixPipeConfig(buffer) : SetFixPipeConfig(table, buffer);
      SetFixpipePreQuantFlag(p.deqScalar);
      SetFixpipeNz2ndFlag(p.ndNum, p.srcNdStride, p.dstNdStride);
      DataCopy(dst, src,
               DataCopyCO12DstParams(p.nSize, p.mSize, p.dstStride, p.srcStride, p.quantPre, p.reluEn, p.isChannelSplit,
                                     whole_rows));
    } else if (form == Form::older) {
      FixpipeParams<U> old(divide_up(p.nSize, 16), 2 * p.mSize, p.srcStride / 16 - divide_up(p.mSize, 16),
                           whole_rows ? p.dstStride : p.dstStride - p.mSize * strip * sizeof(T) / 32);
      old.quantParams = {p.quantPre, p.deqScalar};
      old.reluEn = p.reluEn;
      old.nz2ndParams = Nz2NdParams(false, p.ndNum, p.srcNdStride, p.dstNdStride, 0);
      old.nz2ndParams.nz2ndEn = whole_rows;
      old.nz2ndParams.originalNSize = p.nSize;
      by_column ? Fixpipe(dst, src, table, old) : Fixpipe(dst, src, old);
    } else if (whole_rows) {
      by_column ? Fixpipe<T, U, CFG_ROW_MAJOR>(dst, src, table, p) : Fixpipe(dst, src, p);
    } else {
      by_column ? Fixpipe<T, U, CFG_NZ>(dst, src, table, p) : Fixpipe<T, U, CFG_NZ>(dst, src, p);
    }
  }

  void apply(Bytes& result, const Dtype& to, const Bytes& sums, const Dtype& from) const {
    for (uint32_t i = 0; i < uint32_t{p.ndNum} * p.mSize * p.nSize; ++i) {
      const uint32_t matrix = i / p.nSize / p.mSize, row = i / p.nSize % p.mSize, column = i % p.nSize;
      const Real sum = from.decode(
          sums.get(from, matrix * p.srcNdStride * 256 + (column / 16 * p.srcStride + row) * 16 + column % 16));
      const uint64_t word = by_column ? scales.get(dtype<uint64_t>, column) : p.deqScalar;
      const uint32_t width = std::min(strip, p.nSize - column / strip * strip);
      const uint32_t index = whole_rows ? matrix * p.dstNdStride + row * p.dstStride + column
                                        : column / strip * p.dstStride * 32 / to.bytes() + row * width + column % strip;
      Bits value = drained(to, sum, p.reluEn, is_scaled ? std::optional(word) : std::nullopt);
      if (adds) value = to.encode(to.result(to.decode(value) + to.decode(result.get(to, index))));
      result.set(to, index, value);
    }
  }

  Form form;
  bool whole_rows, to_l1, adds, by_column, is_scaled;
  uint32_t strip;
  FixpipeParamsV220 p;
  Bytes scales = Bytes(320 * 8);
};

template <typename T, typename U>
void try_modes(std::initializer_list<QuantMode_t> modes) {
  for_seeds(50, [&](Random& random) {
    const Drain drain(random, dtype<T>, random.among(modes));
    Bytes wanted(kResultBytes, 0x31);
    const Buffer global(wanted);
    Bytes sums, got;
    ASSERT_EQ(run([&] {
                write(TPosition::A1, wanted);
                write(TPosition::A1, drain.scales, kScalesInL1);
                write_sums(dtype<U>, random, 48, 20);
                sums = read_sums(48, 20);
                if constexpr (dtype<T>.is_signed) drain.adds ? SetAtomicAdd<T>() : SetAtomicNone();
                drain.to_l1 ? drain.call(at<T>(TPosition::C1), at<U>(TPosition::CO1))
                            : drain.call(global.at<T>(0), at<U>(TPosition::CO1));
                SetAtomicNone();
                got = drain.to_l1 ? read(TPosition::A1, kResultBytes) : global.contents();
              }),
              "");
    drain.apply(wanted, dtype<T>, sums, dtype<U>);
    EXPECT_EQ(first_difference(got, wanted), "") << dtype<U>.name << " to " << dtype<T>.name;
  });
}

TEST(Fixpipe, Unchanged) {
  try_modes<float, float>({QuantMode_t::NoQuant});
  try_modes<int32_t, int32_t>({NoQuant});
}

TEST(Fixpipe, Narrowed) {
  try_modes<half, float>({QuantMode_t::F322F16});
  try_modes<bfloat16_t, float>({QuantMode_t::F322BF16});
}

TEST(Fixpipe, Quantised) {
  try_modes<half, int32_t>({QuantMode_t::DEQF16, QuantMode_t::VDEQF16});
  try_modes<int8_t, int32_t>({REQ8, VREQ8});
  try_modes<uint8_t, float>({QF322B8_PRE, VQF322B8_PRE});
}

TEST(Fixpipe, Faults) {
  using testing::HasSubstr;
  static constexpr FixpipeConfig kStrips{CO2Layout::NZ}, kRows{CO2Layout::ROW_MAJOR};
  const Buffer global{Bytes(1024)};
  const auto sums = at<float>(TPosition::CO1);
  const FixpipeParamsV220 square(16, 16, 16, 16, false);
  EXPECT_EQ(run([&] { Fixpipe<float, float, kRows>(global.at<float>(0), sums, square); }), "");
  EXPECT_THAT(run([&] { Fixpipe(global.at<float>(64), sums, square); }), HasSubstr("overruns it by 32 bytes"));
  EXPECT_THAT(run([&] { Fixpipe(global.at<half>(0), sums, square); }), HasSubstr("quantPre is 0"));
  EXPECT_THAT(run([&] { Fixpipe(at<float>(TPosition::VECIN), sums, square); }), HasSubstr("no path from L0C to UB"));
  EXPECT_THAT(run([&] { Fixpipe(global.at<float>(0), sums[32767], square); }),
              HasSubstr("of L0C, which has 131072 bytes"));
  EXPECT_THAT(
      run([&] { Fixpipe<float, float, kStrips>(global.at<float>(0), sums, FixpipeParamsV220(9, 16, 16, 32, false)); }),
      HasSubstr("must be a multiple of 16"));
}

TEST(Tscm, IsTheOnlyPartOfL1ThatAVectorCoreFills) {
  Random random(0);
  const Bytes source = Bytes::noise(random, 1024);
  const Buffer global(source);
  const Nd2NzParams layout(1, 4, 24, 0, 24, 4, 1, 0);
  std::vector<half> from_global, from_ub;
  ASSERT_EQ(run_kernel(1,
                       [&] {
                         const auto tscm = at<half>(TPosition::TSCM);
                         const auto peek = [] {
                           // Only Matmul reads it, so this looks inside the core.
                           const auto& core = static_cast<uncanny::aicore::Core&>(uncanny::isa::core());
                           const auto* l1 = reinterpret_cast<half*>(core.memory(uncanny::isa::Memory::l1));
                           return std::vector<half>(l1, l1 + 128);
                         };
                         DataCopy(tscm, global.at<half>(0), layout);
                         DataCopy(at<half>(TPosition::A1), global.at<half>(512), 128);
                         from_global = peek();
                         DataCopy(tscm, global.at<half>(512), 128);
                         DataCopyPad(at<half>(TPosition::VECOUT), global.at<half>(0), {4, 48, 0, 0}, {});
                         DataCopyPad(tscm, at<half>(TPosition::VECOUT), DataCopyExtParams(4, 48, 0, 0, 0), layout);
                         from_ub = peek();
                       }),
            0);
  for (uint32_t i = 0; i < 128; ++i) {
    const uint32_t column = i / 64 * 16 + i % 16;
    const Bits wanted = column < 24 ? source.get(dtype<half>, i / 16 % 4 * 24 + column) : 0;
    EXPECT_EQ(to_bits(from_global[i]), wanted);
    EXPECT_EQ(to_bits(from_ub[i]), wanted);
  }
  EXPECT_NE(run_kernel(1, [] { DataCopy(at<half>(TPosition::A1), at<half>(TPosition::VECOUT), 16); }), 0);
}

}  // namespace
}  // namespace cube
