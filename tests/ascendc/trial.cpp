#include "ascendc/trial.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstring>
#include <sstream>
#include <stdexcept>

#include "acl/acl.h"
#include "ascendc/isa/kernel.h"

namespace model {
namespace {

constexpr uint32_t kNoiseBytes = 1 << 20;
constexpr uint32_t kWalkBytes = 2 << 20;

const std::vector<uint8_t>& noise() {
  static const std::vector<uint8_t> bytes = [] {
    Random random(0);
    std::vector<uint8_t> result(kNoiseBytes);
    for (uint8_t& byte : result) byte = random.bits();
    return result;
  }();
  return bytes;
}

Bits read_element(const std::vector<uint8_t>& bytes, const Dtype& type, uint32_t address, uint32_t index) {
  const uint64_t bit = uint64_t{index} * type.bits;
  Bits pattern = 0;
  for (uint32_t i = 0; i * 8 < type.bits; ++i) pattern |= Bits{bytes.at(address + bit / 8 + i)} << i * 8;
  return pattern >> bit % 8 & type.all_ones();
}

bool is_close(const Dtype& type, Bits actual, Bits expected, Leeway leeway) {
  if (!type.is_float()) return actual == expected;
  const Bits got = actual & ~type.sign_bit();
  const Bits wanted = expected & ~type.sign_bit();
  if (got > type.infinity() || wanted > type.infinity()) return got > type.infinity() && wanted > type.infinity();
  if ((actual ^ expected) >= type.sign_bit()) return leeway.either_zero && got == 0 && wanted == 0;
  return std::max(got, wanted) - std::min(got, wanted) <= leeway.ulps;
}

void require_success(int status) {
  if (status != ACL_SUCCESS) throw std::runtime_error(aclGetRecentErrMsg());
}

// The library knows a walk by its call site, so there must be only one.
[[gnu::noinline]] void load_tile(const DeviceBuffer& source, uint32_t offset, uint32_t bytes) {
  AscendC::DataCopy(local<uint8_t>(0), source.at<uint8_t>(offset), bytes);
}

// Starts a steady walk through a large allocation. The library then fetches the next tile during vector work, which it
// cuts into steps for that.
void load_tiles(const DeviceBuffer& source, uint32_t bytes) {
  for (uint32_t offset = 0; offset < kWalkBytes / 2; offset += kWalkBytes / 16) {
    load_tile(source, offset, bytes);
  }
  AscendC::PipeBarrier<PIPE_ALL>();
}

}  // namespace

int run_kernel(uint32_t blocks, const std::function<void()>& body) {
  static constexpr uncanny::isa::KernelCode code{
      [](const void* function) { (*static_cast<const std::function<void()>*>(function))(); }, KERNEL_TYPE_AIV_ONLY,
      true};
  // This file is compiled once, and the bodies for the chip that their program runs as.
  using uncanny::isa::Family;
  static const Family family = std::strstr(aclrtGetSocName(), "310P") ? Family::ascend310p : Family::ascend910b;
  static const uncanny::isa::Kernel kernel{uncanny::isa::kKernelVersion, true, false, "trial", &code, nullptr, family};
  return uncanny_run(&kernel, blocks, &body);
}

Image::Image(Random& random, uint32_t bytes) : random_(random), free_end_(bytes) {
  const auto first = noise().begin() + random.between(0, kNoiseBytes - bytes);
  expected_.assign(first, first + bytes);
}

uint32_t Image::take(uint32_t bytes) {
  const uint32_t size = divide_up(bytes, kBlock) * kBlock;
  const uint32_t gap = random_.between(0, 3) * kBlock;
  if (gap + size > free_end_ - free_begin_) throw std::length_error("the trial's operands do not fit");
  if (size != 0 && random_.one_in(4)) return free_end_ -= size;
  free_begin_ += gap + size;
  return free_begin_ - size;
}

uint32_t Image::take(const Dtype& type, uint32_t count, Values kind) {
  const uint32_t address = take(divide_up(count * type.bits, 8));
  fill(type, address, count, kind);
  return address;
}

void Image::fill(const Dtype& type, uint32_t address, uint32_t count, Values kind) {
  for (uint32_t i = 0; i < count; ++i) set(type, address, i, random_.value(type, kind));
}

Bits Image::get(const Dtype& type, uint32_t address, uint32_t index) const {
  return read_element(expected_, type, address, index);
}

Real Image::value(const Dtype& type, uint32_t address, uint32_t index) const {
  return type.decode(get(type, address, index));
}

void Image::set(const Dtype& type, uint32_t address, uint32_t index, Bits pattern) {
  const uint64_t bit = uint64_t{index} * type.bits;
  if (type.bits < 8) {
    uint8_t& byte = expected_.at(address + bit / 8);
    byte = (byte & ~(type.all_ones() << bit % 8)) | (pattern & type.all_ones()) << bit % 8;
  }
  for (uint32_t i = 0; i < type.bytes(); ++i) expected_.at(address + bit / 8 + i) = pattern >> i * 8;
}

void Image::set_result(const Dtype& type, uint32_t address, uint32_t index, Bits pattern, Leeway leeway) {
  set(type, address, index, pattern);
  if (type.is_float() && (leeway.ulps != 0 || leeway.either_zero || (pattern & ~type.sign_bit()) > type.infinity())) {
    loose_.push_back({type, address + index * type.bytes(), leeway});
  }
}

void Image::copy(uint32_t address, const Image& from, uint32_t from_address, uint32_t bytes) {
  for (uint32_t i = 0; i < bytes; ++i) expected_.at(address + i) = from.expected_.at(from_address + i);
}

void Image::unspecified(const Dtype& type, uint32_t address, uint32_t index, uint32_t count) {
  for (uint32_t i = index; i < index + count; ++i) set(type, address, i, read_element(actual_, type, address, i));
}

std::string Image::differences() {
  if (actual_.size() != expected_.size()) return "the kernel never ran\n";
  for (const auto& [type, address, leeway] : loose_) {
    const Bits actual = read_element(actual_, type, address, 0);
    if (is_close(type, actual, get(type, address), leeway)) set(type, address, 0, actual);
  }
  if (actual_ == expected_) return "";
  std::ostringstream text;
  uint32_t wrong = 0;
  for (uint32_t address = 0; address < expected_.size(); address += 4) {
    const Bits actual = read_element(actual_, dtype<uint32_t>, address, 0);
    const Bits expected = get(dtype<uint32_t>, address);
    if (actual != expected && ++wrong <= 3) {
      text << "the word at " << std::dec << address << " is 0x" << std::hex << actual << ", not 0x" << expected << "\n";
    }
  }
  text << std::dec << wrong << " words differ\n";
  return text.str();
}

DeviceBuffer::DeviceBuffer(size_t bytes) : bytes_(bytes) {
  if (bytes != 0) require_success(aclrtMalloc(&address_, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
}

DeviceBuffer::~DeviceBuffer() {
  if (bytes_ != 0) aclrtFree(address_);
}

void DeviceBuffer::write(const std::vector<uint8_t>& contents) const {
  if (bytes_ == 0) return;
  require_success(aclrtMemcpy(address_, bytes_, contents.data(), contents.size(), ACL_MEMCPY_HOST_TO_DEVICE));
}

std::vector<uint8_t> DeviceBuffer::read() const {
  std::vector<uint8_t> contents(bytes_);
  if (bytes_ != 0) require_success(aclrtMemcpy(contents.data(), bytes_, address_, bytes_, ACL_MEMCPY_DEVICE_TO_HOST));
  return contents;
}

Trial::Trial(uint64_t seed, uint32_t global_bytes)
    : Random(seed), ub(*this, kUbBytes), gm(*this, global_bytes), device(global_bytes) {}

void Trial::run(const std::function<void()>& kernel) {
  device.write(gm.expected_);
  ub.actual_.resize(kUbBytes);
  static const auto* const walked = new DeviceBuffer(kWalkBytes);  // never freed, as the runtime may end first
  const uint32_t tile_bytes = one_in(4) ? between(64, 1024) * kBlock : 0;
  note("bytes in each tile loaded first:", {tile_bytes});
  const int status = run_kernel(1, [&] {
    if (tile_bytes != 0) load_tiles(*walked, tile_bytes);
    uint8_t* memory = local<uint8_t>(0).GetPhyAddr();
    std::memcpy(memory, ub.expected_.data(), kUbBytes);
    kernel();
    AscendC::PipeBarrier<PIPE_ALL>();
    std::memcpy(ub.actual_.data(), memory, kUbBytes);
  });
  if (status != ACL_SUCCESS) errors_ += std::string(aclGetRecentErrMsg()) + "\n";
  gm.actual_ = device.read();
}

void Trial::note(const char* name, std::initializer_list<uint64_t> numbers) {
  notes_ += name;
  for (const uint64_t number : numbers) notes_ += " " + std::to_string(number);
  notes_ += "\n";
}

void Trial::expect_equal(const char* name, Bits actual, Bits expected) {
  expect_result(name, dtype<uint64_t>, actual, expected, {});
}

void Trial::expect_result(const char* name, const Dtype& type, Bits actual, Bits expected, Leeway leeway) {
  if (is_close(type, actual, expected, leeway)) return;
  errors_ += std::string(name) + " is " + std::to_string(actual) + ", not " + std::to_string(expected) + "\n";
}

std::string Trial::failure() {
  if (const std::string text = ub.differences(); !text.empty()) errors_ += "in UB, " + text;
  if (const std::string text = gm.differences(); !text.empty()) errors_ += "in global memory, " + text;
  return errors_.empty() ? "" : notes_ + errors_;
}

void for_all_trials(const std::string& name, const std::function<void(Trial&)>& body, uint32_t global_bytes) {
  const auto seeds = rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
  const auto result = rc::detail::checkTestable([&] {
    Trial trial(*seeds ^ std::hash<std::string>()(name), global_bytes);
    body(trial);
    if (const std::string failure = trial.failure(); !failure.empty()) RC_FAIL(failure);
  });
  if (rc::detail::FailureResult failure; result.match(failure)) {
    ADD_FAILURE() << name << ", trial " << failure.numSuccess << ": " << failure.description;
  } else {
    EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << name;
  }
}

}  // namespace model
