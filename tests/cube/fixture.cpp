#include "cube/fixture.h"

#include "acl/acl.h"

namespace cube {
namespace {

constexpr uint32_t kSpareL1 = 256 << 10;

// Kernels here run on the host's threads, so they can reach into it.
GlobalTensor<uint8_t> staging() {
  static const auto* buffer = new DeviceBuffer(256 << 10);
  return buffer->at<uint8_t>(0);
}

template <typename Move>
Bytes through_global(size_t size, const Move& move) {
  move(staging());
  return {staging().GetPhyAddr(), staging().GetPhyAddr(size)};
}

Bytes identity() {
  Bytes matrix(2 * kFractal);
  for (uint32_t i = 0; i < 32; ++i) matrix[i * 32 + i] = 1;
  return matrix;
}

}  // namespace

Bytes Bytes::noise(Random& random, size_t size) {
  Bytes bytes(size);
  for (uint8_t& byte : bytes) byte = random.bits();
  return bytes;
}

Bits Bytes::get(const Dtype& type, size_t index) const {
  Bits pattern = 0;
  for (uint32_t i = 0; i * 8 < type.bits; ++i) pattern |= Bits{at(index * type.bits / 8 + i)} << i * 8;
  return pattern >> index * type.bits % 8 & type.all_ones();
}

void Bytes::set(const Dtype& type, size_t index, Bits pattern) {
  const uint32_t shift = index * type.bits % 8;
  for (uint32_t i = 0; i * 8 < type.bits; ++i) {
    uint8_t& byte = at(index * type.bits / 8 + i);
    byte = (byte & ~(type.all_ones() << shift >> i * 8)) | (pattern & type.all_ones()) << shift >> i * 8;
  }
}

std::string first_difference(const Bytes& got, const Bytes& wanted) {
  if (got.size() != wanted.size()) return "the sizes differ";
  const auto [ours, theirs] = std::mismatch(got.begin(), got.end(), wanted.begin());
  if (ours == got.end()) return "";
  return "byte " + std::to_string(ours - got.begin()) + " is " + std::to_string(*ours) + ", not " +
         std::to_string(*theirs);
}

Bytes Buffer::contents() const {
  const std::vector<uint8_t> bytes = read();
  return {bytes.begin(), bytes.end()};
}

std::string run(const std::function<void()>& kernel) {
  using namespace uncanny::isa;
  static constexpr KernelCode code{
      [](const void* function) { (*static_cast<const std::function<void()>*>(function))(); },
      kIs310P ? KERNEL_TYPE_AICORE : KERNEL_TYPE_AIC_ONLY, true};
  static constexpr Kernel probe{kKernelVersion, true, false, "probe", &code, &code};
  staging();
  testing::internal::CaptureStderr();
  const int status = uncanny_run(&probe, 1, &kernel);
  testing::internal::GetCapturedStderr();
  return status == ACL_SUCCESS ? "" : aclGetRecentErrMsg();
}

void for_seeds(uint32_t count, const std::function<void(Random&)>& body) {
  for (uint32_t seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    body(random);
  }
}

void write(TPosition position, const Bytes& bytes, uint32_t address) {
  const auto global = staging();
  std::copy(bytes.begin(), bytes.end(), global.GetPhyAddr());
  if (position == TPosition::A1 || position == TPosition::VECIN) {
    return DataCopy(at<uint8_t>(position, address), global, bytes.size());
  }
  const auto spare = at<uint8_t>(TPosition::A1, kSpareL1);
  DataCopy(spare, global, bytes.size());
  if (position == TPosition::C2) {
    DataCopy(at<uint8_t>(position, address), spare, {1, static_cast<uint16_t>(bytes.size() / 64), 0, 0});
  } else {
    LoadData(at<uint8_t>(position, address), spare,
             {0, static_cast<uint8_t>(bytes.size() / kFractal), 1, 0, 0, false, 0});
  }
}

// Only Mmad can read L0A and L0B. A product with the identity, in int8, shows every byte.
Bytes read(TPosition position, uint32_t bytes) {
  if (position == TPosition::A1 || position == TPosition::VECIN) {
    return through_global(bytes, [&](const GlobalTensor<uint8_t>& global) {
      const bool by_ub = uncanny::isa::kIs310P && position == TPosition::A1;
      if (by_ub) DataCopy(at<uint8_t>(TPosition::VECIN), at<uint8_t>(position), bytes);
      DataCopy(global, at<uint8_t>(by_ub ? TPosition::VECIN : position), bytes);
    });
  }
  const bool is_a = position == TPosition::A2;
  const auto rows = static_cast<uint16_t>(bytes / 32);
  write(is_a ? TPosition::B2 : TPosition::A2, identity());
  Mmad(at<int32_t>(TPosition::CO1), at<int8_t>(TPosition::A2), at<int8_t>(TPosition::B2),
       {is_a ? rows : uint16_t{32}, is_a ? uint16_t{32} : rows, 32, 0, false, true});
  const Bytes sums = is_a ? read_sums(rows, 2) : read_sums(32, rows / 16);
  Bytes result(bytes);
  for (uint32_t row = 0; row < rows; ++row) {
    for (uint32_t k = 0; k < 32; ++k) {
      const uint32_t index = is_a ? (k / 16 * rows + row) * 16 + k % 16 : (row / 16 * 32 + k) * 16 + row % 16;
      result[row * 32 + k] = sums.get(dtype<int32_t>, index);
    }
  }
  return result;
}

Bytes read_sums(uint32_t rows, uint32_t strips, uint32_t address) {
  const auto sums = at<int32_t>(TPosition::CO1, address);
  const auto all_rows = static_cast<uint16_t>(rows * strips);
#if UNCANNY_310P
  DataCopyEnhancedParams by_fractals;
  by_fractals.blockMode = BlockMode::BLOCK_MODE_MATRIX;
  DataCopy(at<int32_t>(TPosition::CO2), sums, {1, static_cast<uint16_t>(all_rows / 16), 0, 0}, by_fractals);
  return read(TPosition::VECIN, all_rows * 64);
#else
  return through_global(size_t{all_rows} * 64, [&](const GlobalTensor<uint8_t>& global) {
    Fixpipe(global.ReinterpretCast<int32_t>(), sums, FixpipeParamsV220(16, all_rows, 0, 16, false));
  });
#endif
}

void write_sums(const Dtype& type, Random& random, uint32_t rows, uint32_t strips) {
  const MmadParams shape(rows, strips * 16, 16, 0, false, true);
  Bytes a = Bytes::noise(random, rows * 32);
  Bytes b = Bytes::noise(random, strips * kFractal);
  for (Bytes* matrix : {&a, &b}) {
    for (size_t i = 0; type.is_float() && i < matrix->size() / 2; ++i) {
      matrix->set(dtype<half>, i, dtype<half>.encode(random.between(0, 4000) / 37.0L - 54));
    }
  }
  write(TPosition::A2, a);
  write(TPosition::B2, b);
  if (type.is_float()) return Mmad(at<float>(TPosition::CO1), at<half>(TPosition::A2), at<half>(TPosition::B2), shape);
  Mmad(at<int32_t>(TPosition::CO1), at<int8_t>(TPosition::A2), at<int8_t>(TPosition::B2), shape);
}

}  // namespace cube
