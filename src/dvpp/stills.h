// JPEGD, JPEGE and PNGD, with the device's limits. Sizes are checked before anything is allocated.
#pragma once

#include "dvpp/host.h"

namespace uncanny::dvpp {

// Steps of the operators. Files are UINT8 tensors.
void decode_jpeg(Plan& plan, const Tensor& file, uint32_t channels, bool may_be_cut, const Tensor& image);
void encode_jpeg(Plan& plan, const Tensor& image, uint32_t quality, const Tensor& file);

// The sides as the picture is to be shown.
codecs::Header upright_jpeg(codecs::Bytes file);

// These fill in the sides, and what else the caller has left open. They throw for a file that the device refuses.
Surface jpeg_surface(codecs::Bytes file, Surface surface, bool rounds_up = false);
Surface png_surface(codecs::Bytes file, Surface surface);

// Throws for a picture that the device does not encode.
uint32_t most_jpeg_bytes(const Surface& from);

// These run within a stream's task.
void decode_jpeg(codecs::Bytes file, const Surface& to);
void decode_png(codecs::Bytes file, const Surface& to);
std::vector<uint8_t> encode_jpeg(const Surface& from, uint32_t quality);

}  // namespace uncanny::dvpp
