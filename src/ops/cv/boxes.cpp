// Operators on the boxes of object detection.
#include "ops/checks.h"
#include "ops/windows.h"
#include "primitives/sample.h"
#include "primitives/sort.h"

namespace uncanny::ops {
namespace {

void align(Plan& plan, const prim::RoiAlign& align, const Tensor& images, const Tensor& boxes, int64_t height,
           int64_t width, const Tensor& pooled) {
  require_dtype(images, kFloats);
  require_dtype(boxes, kFloats);
  require_same_dtype(pooled, images);
  require_rank(images, 4, 4);
  require_rank(boxes, 2, 2);
  require_pixels(images, 2);
  require_shape(boxes, {boxes.shape[0], 5});
  require(height > 0 && width > 0, "the pooled size is {} by {}; it must be positive", height, width);
  require_shape(pooled, {boxes.shape[0], images.shape[1], height, width});
  require(align.samples >= 0, "samplingRatio is {}; it must not be negative", align.samples);
  require(align.scale > 0, "spatialScale is {}; it must be positive", align.scale);
  plan.add(align, {plan.contiguous(align.transposed ? pooled : images), plan.contiguous(boxes, Dtype::f32)},
           {plan.contiguous_output(align.transposed ? images : pooled)});
}

void align_gradient(Plan& plan, prim::RoiAlign forward, const Tensor& grad_output, const Tensor& boxes,
                    Ints input_shape, int64_t height, int64_t width, const Tensor& grad_input) {
  require_shape(grad_input, input_shape);
  forward.transposed = true;
  align(plan, forward, grad_input, boxes, height, width, grad_output);
}

prim::RoiAlign with_end_mode(float scale, int64_t samples, int64_t mode) {
  require(mode >= 0 && mode <= 3, "roiEndMode is {}; it must be 0 to 3", mode);
  return {.scale = scale, .samples = samples, .aligned = mode >= 2, .includes_end = mode == 1};
}

}  // namespace

ACLNN(RoiAlign, roi_align)(Plan& plan, const Tensor& self, const Tensor& rois, const Tensor& batch_indices, Text mode,
                           int output_height, int output_width, int sampling_ratio, float spatial_scale,
                           const Out& out) {
  require(mode == "avg" || mode == "max", "mode is {}; it must be avg or max", mode);
  require_dtype(rois, kFloats);
  require_dtype(batch_indices, kIndices);
  require_rank(batch_indices, 1, 1);
  require_shape(rois, {batch_indices.shape[0], 4});
  const Tensor boxes = plan.temporary({rois.shape[0], 5}, Dtype::f32);
  plan.copy(batch_indices, boxes.selected(1, 0));
  plan.copy(rois, boxes.sliced(1, 1, 4));
  align(plan, {.scale = spatial_scale, .samples = sampling_ratio, .takes_maximum = mode == "max"}, self, boxes,
        output_height, output_width, out);
}

ACLNN(RoiAlignV2, roi_align_v2)(Plan& plan, const Tensor& self, const Tensor& boxes, int64_t pooled_height,
                                int64_t pooled_width, float spatial_scale, int64_t sampling_ratio, bool aligned,
                                const Out& out) {
  align(plan, {spatial_scale, sampling_ratio, aligned}, self, boxes, pooled_height, pooled_width, out);
}

ACLNN(RoiAlignV2Backward, roi_align_v2_backward)(Plan& plan, const Tensor& grad_output, const Tensor& boxes,
                                                 Ints input_shape, int64_t pooled_height, int64_t pooled_width,
                                                 float spatial_scale, int64_t sampling_ratio, bool aligned,
                                                 const Out& grad_input) {
  align_gradient(plan, {spatial_scale, sampling_ratio, aligned}, grad_output, boxes, input_shape, pooled_height,
                 pooled_width, grad_input);
}

// These two are as torch_npu calls them.
ACLNN(ROIAlign, roi_align)(Plan& plan, const Tensor& self, const Tensor& rois, float spatial_scale,
                           int64_t pooled_height, int64_t pooled_width, int64_t sample_num, int64_t roi_end_mode,
                           const Out& out) {
  align(plan, with_end_mode(spatial_scale, sample_num, roi_end_mode), self, rois, pooled_height, pooled_width, out);
}

ACLNN(ROIAlignBackward, roi_align)(Plan& plan, const Tensor& grad_output, const Tensor& rois, Ints input_shape,
                                   int64_t pooled_width, int64_t pooled_height, float spatial_scale, int64_t sample_num,
                                   int64_t roi_end_mode, const Out& out) {
  align_gradient(plan, with_end_mode(spatial_scale, sample_num, roi_end_mode), grad_output, rois, input_shape,
                 pooled_height, pooled_width, out);
}

ACLNN(NonMaxSuppression, non_max_suppression)(Plan& plan, const Tensor& boxes, const Tensor& scores,
                                              Ints max_output_boxes_per_class, Floats iou_threshold,
                                              Floats score_threshold, int32_t center_point_box,
                                              const Out& selected_indices) {
  require_dtype(boxes, kFloats);
  require_dtype(scores, kFloats);
  require_dtype(selected_indices, kIndices);
  require_rank(scores, 3, 3);
  require_rank(selected_indices, 2, 2);
  require_shape(boxes, {scores.shape[0], scores.shape[2], 4});
  require_shape(selected_indices, {selected_indices.shape[0], 3});
  require(std::ranges::max(scores.shape) <= INT32_MAX, "scores has the shape {}; INT32 cannot index it", scores.shape);
  require(max_output_boxes_per_class.size() == 1 && max_output_boxes_per_class[0] >= 0,
          "maxOutputBoxesPerClass is {}; it must be one count", max_output_boxes_per_class);
  require(iou_threshold.size() == 1 && iou_threshold[0] >= 0 && iou_threshold[0] <= 1,
          "iouThreshold is {}; it must be one number from 0 to 1", iou_threshold);
  require(score_threshold.size() == 1, "scoreThreshold is {}; it must be one number", score_threshold);
  require(center_point_box == 0 || center_point_box == 1, "centerPointBox is {}; it must be 0 or 1", center_point_box);
  const Tensor sorted = plan.temporary(scores.shape, Dtype::f32), order = plan.temporary(scores.shape, Dtype::i64);
  plan.add(prim::Sort{.descending = true}, {plan.contiguous(scores, Dtype::f32)}, {sorted, order});
  const prim::Suppress suppress = {std::min(max_output_boxes_per_class[0], scores.shape[2]), iou_threshold[0],
                                   score_threshold[0], center_point_box == 1};
  plan.add(suppress, {plan.contiguous(boxes, Dtype::f32), sorted, order, Tensor()},
           {plan.contiguous_output(selected_indices, Dtype::i32), Tensor()});
}

}  // namespace uncanny::ops
