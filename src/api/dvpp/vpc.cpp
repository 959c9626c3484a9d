// VPC. Each function is a case of one: crop, resize, and paste or add a border.
#include "api/dvpp/objects.h"
#include "primitives/plan_task.h"
#include "runtime/context.h"

using namespace uncanny;
using namespace dvpp;
using api::object;

namespace {

using Role = Plan::Buffer::Role;
template <typename T>
using Given = std::optional<const T*>;  // a null handle is given, and so is refused

struct Job {
  const acldvppPicDesc *input, *output;
  Given<acldvppRoiConfig> crop = {}, paste = {};
  Given<acldvppBorderConfig> border = {};
};

Picture picture_of(Plan& plan, Role role, const acldvppPicDesc* handle) {
  const char* name = role == Role::input ? "the input" : "the output";
  const Surface surface = *object(handle);
  ops::require(surface.width >= 10 && surface.height >= 6 && std::max(surface.width, surface.height) <= 8192,
               "{} is {}x{}; VPC takes 10x6 to 8192x8192", name, surface.width, surface.height);
  const uint32_t most_rows = ops::is_310p() ? 4096 : 8192;
  ops::require(role == Role::input || (surface.width <= 4096 && surface.height <= most_rows),
               "the output is {}x{}; VPC gives at most 4096x{}", surface.width, surface.height, most_rows);
  ops::require(!ops::is_310p() || surface.width_stride % (16 * surface.bytes_of_pixel()) == 0,
               "{} has the width stride {}; on the 310P it must be a multiple of 16 pixels", name,
               surface.width_stride);
  return Picture::of(plan, role, name, surface);
}

Picture part_of(const Picture& picture, Given<acldvppRoiConfig> handle) {
  if (!handle) return picture;
  const auto [left, right, top, bottom] = *object(*handle);
  return picture.part({top, left, int64_t{bottom} - top + 1, int64_t{right} - left + 1});
}

void add(Plan& plan, const Job& job, Interpolation interpolation, Colours colours) {
  const Picture from = part_of(picture_of(plan, Role::input, job.input), job.crop),
                to = picture_of(plan, Role::output, job.output);
  if (!job.border) return convert(plan, from, interpolation, colours, part_of(to, job.paste));
  constexpr Border kBorders[] = {Border::constant, Border::edge, Border::symmetric, Border::reflect};
  const acldvppBorderConfig b = *object(*job.border);
  ops::require(b.border_type < std::size(kBorders), "the border's type is {}; it must be 0 to 3", b.border_type);
  const Area inside = {b.top, b.left, to.height() - b.top - b.bottom, to.width() - b.left - b.right};
  convert(plan, from, interpolation, colours, to.part(inside));
  surround(plan, to, inside, kBorders[b.border_type], b.values);
}

template <typename Jobs>
aclError run(const acldvppChannelDesc* channel, const Jobs& jobs, Given<acldvppResizeConfig> config, aclrtStream stream,
             const char* function = __builtin_FUNCTION()) {
  return api::guarded_media(
      [&] {
        const auto colours = static_cast<Colours>(api::open_channel(channel, DVPP_CHNMODE_VPC).colours);
        const uint32_t method = config ? object(*config)->interpolation : 0;
        ops::require_implemented(method <= 2, "the interpolation {}", method);
        Plan plan;
        for (const Job& job : jobs())
          add(plan, job, method == 2 ? Interpolation::nearest : Interpolation::linear, colours);
        plan.share_workspace();
        runtime::own_stream(stream).run_or_enqueue(PlanTask(function, std::move(plan)));
      },
      function);
}

auto one(const Job& job) {
  return [job] { return std::array{job}; };
}

auto batch(acldvppBatchPicDesc* inputs, const uint32_t* counts, uint32_t size, acldvppBatchPicDesc* outputs,
           acldvppRoiConfig** crops, std::optional<acldvppRoiConfig**> pastes = {},
           std::optional<acldvppBorderConfig**> borders = {}) {
  return [=] {
    const auto from = object(inputs)->pictures, to = object(outputs)->pictures;
    ops::require(size > 0 && size <= from.size(), "size is {}, and there are {} inputs", size, from.size());
    std::vector<Job> jobs;
    for (uint32_t input = 0; input < size; ++input) {
      for (uint32_t left = api::not_null(counts, "roiNums")[input]; left > 0; --left) {
        const size_t i = jobs.size();
        ops::require(i < to.size(), "there are more areas than the {} outputs", to.size());
        Job& job = jobs.emplace_back(from[input], to[i], api::not_null(crops, "cropAreas")[i]);
        if (pastes) job.paste = api::not_null(*pastes, "pasteAreas")[i];
        if (borders) job.border = api::not_null(*borders, "borderCfgs")[i];
      }
    }
    return jobs;
  };
}

}  // namespace

// NOLINTBEGIN(readability-non-const-parameter)
#define VPC(Name, ...)                                                                             \
  aclError acldvppVpc##Name##Async(const acldvppChannelDesc* channel, const acldvppPicDesc* input, \
                                   acldvppPicDesc* output __VA_OPT__(, ) __VA_ARGS__, aclrtStream stream)
#define BATCH(Name, ...)                                                                                \
  aclError acldvppVpcBatch##Name##Async(const acldvppChannelDesc* channel, acldvppBatchPicDesc* inputs, \
                                        uint32_t* roiNums, uint32_t size, acldvppBatchPicDesc* outputs, \
                                        acldvppRoiConfig* crops[] __VA_OPT__(, ) __VA_ARGS__, aclrtStream stream)

VPC(ConvertColor) { return run(channel, one({input, output}), {}, stream); }
VPC(Resize, acldvppResizeConfig* config) { return run(channel, one({input, output}), config, stream); }
VPC(Crop, acldvppRoiConfig* crop) { return run(channel, one({input, output, crop}), {}, stream); }
VPC(CropResize, acldvppRoiConfig* crop, acldvppResizeConfig* config) {
  return run(channel, one({input, output, crop}), config, stream);
}
VPC(CropAndPaste, acldvppRoiConfig* crop, acldvppRoiConfig* paste) {
  return run(channel, one({input, output, crop, paste}), {}, stream);
}
VPC(CropResizePaste, acldvppRoiConfig* crop, acldvppRoiConfig* paste, acldvppResizeConfig* config) {
  return run(channel, one({input, output, crop, paste}), config, stream);
}
VPC(MakeBorder, const acldvppBorderConfig* border) {
  return run(channel, one({input, output, {}, {}, border}), {}, stream);
}

VPC(PyrDown, void* /*reserved*/) {
  return api::guarded_media([&] {
    api::open_channel(channel, DVPP_CHNMODE_VPC);
    Plan plan;
    const Picture from = picture_of(plan, Role::input, input);
    halve(plan, from, picture_of(plan, Role::output, output));
    runtime::own_stream(stream).run_or_enqueue(PlanTask("acldvppVpcPyrDownAsync", std::move(plan)));
  });
}

BATCH(Crop) { return run(channel, batch(inputs, roiNums, size, outputs, crops), {}, stream); }
BATCH(CropResize, acldvppResizeConfig* config) {
  return run(channel, batch(inputs, roiNums, size, outputs, crops), config, stream);
}
BATCH(CropAndPaste, acldvppRoiConfig* pastes[]) {
  return run(channel, batch(inputs, roiNums, size, outputs, crops, pastes), {}, stream);
}
BATCH(CropResizePaste, acldvppRoiConfig* pastes[], acldvppResizeConfig* config) {
  return run(channel, batch(inputs, roiNums, size, outputs, crops, pastes), config, stream);
}
BATCH(CropResizeMakeBorder, acldvppBorderConfig* borders[], acldvppResizeConfig* config) {
  return run(channel, batch(inputs, roiNums, size, outputs, crops, {}, borders), config, stream);
}
// NOLINTEND(readability-non-const-parameter)
