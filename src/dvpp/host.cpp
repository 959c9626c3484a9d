#include "dvpp/host.h"

#include "primitives/plan_task.h"
#include "runtime/accelerator.h"
#include "runtime/library.h"
#include "runtime/memory.h"
#include "runtime/observer.h"
#include "runtime/transfer.h"

namespace uncanny::dvpp {

const codecs::Stills& stills() {
  static const auto& all = runtime::table_of_library<codecs::Stills>("stills");
  return all;
}

const codecs::Video& video() {
  static const auto& all = runtime::table_of_library<codecs::Video>("video");
  return all;
}

HostBytes::HostBytes(const void* device, size_t size)
    : device_(static_cast<uint8_t*>(const_cast<void*>(device))), size_(size) {
  runtime::check_range(device, size, "the data");
  if (runtime::accelerator() == nullptr || size == 0) return;
  runtime::drain_current_queue();
  copy_.resize(size);
  runtime::Copy(copy_.data(), device, {.row_bytes = size}).run_now();
}

codecs::Bytes HostBytes::read() {
  runtime::tell(&runtime::Observer::touches, "a codec", runtime::Region{device_, size_, {}, false, "its input"});
  return bytes();
}

void HostBytes::write_back() const {
  runtime::tell(&runtime::Observer::touches, "a codec", runtime::Region{device_, size_, {}, true, "its output"});
  copy_to_device(device_, copy_);
}

void copy_to_device(void* to, codecs::Bytes bytes) {
  if (!bytes.empty()) runtime::Copy(to, bytes.data(), {.row_bytes = bytes.size()}).run_now();
}

HostPlanes::HostPlanes(int64_t height, int64_t width, int down, int across)
    : size_(3 * height * width), memory_(runtime::allocate_internal(size_), runtime::free_device) {
  const Tensor bytes = {.buffer = plan.add_argument(Plan::Buffer::Role::output, "the codec's planes", memory_.get()),
                        .dtype = Dtype::u8};
  picture = Picture::planar(plan, height, width, down, across, bytes);
}

std::array<codecs::Rows, 3> HostPlanes::rows() {
  if (!host_) host_.emplace(memory_.get(), size_);
  std::array<codecs::Rows, 3> planes = {};
  for (size_t i = 0; i < picture.components.size(); ++i) {
    planes[i] = {host_->data() + picture.components[i].offset, picture.components[i].strides[1]};
  }
  return planes;
}

void HostPlanes::run() {
  if (host_) host_->write_back();
  PlanTask("the conversion of a picture", std::move(plan))();
  runtime::drain_current_queue();
}

}  // namespace uncanny::dvpp
