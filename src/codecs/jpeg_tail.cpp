// The tail is the file's header, a made-up row of blocks, and the file's own bytes from the middle on. The made-up row
// brings the decoder to the DC values and to the place within a byte that it would have had there.
#include "codecs/jpeg_tail.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/per_thread.h"

namespace uncanny::codecs {
namespace {

constexpr int kWindow = 12, kBlock = 64, kEndOfBlock = 0;

struct Huffman {
  struct Code {
    uint32_t bits = 0, length = 0;
  };
  // Over codes and the bits of their values.
  struct Step {
    uint8_t bits = 0, coefficients = 0;
  };
  // Before this coefficient, only the last code of a stride can end the block.
  static constexpr int kStridesEnd = 44;

  static Step step_of(int symbol, uint32_t length) {
    const int run = symbol >> 4, size = symbol & 15;
    return {static_cast<uint8_t>(length + size), static_cast<uint8_t>(size == 0 && run != 15 ? kBlock : run + 1)};
  }

  // From how many codes there are of each length, and then their symbols. Most files have the same tables.
  bool read(Bytes given) {
    if (std::ranges::equal(given, definition)) return true;
    definition.clear();
    codes = {}, lengths = {}, steps = {};
    const Bytes counts = given.first(16), all = given.subspan(16);
    for (uint32_t length = 1, next = 0, index = 0; length <= 16; ++length, next *= 2) {
      offsets[length] = index - next;
      for (int i = 0; i < counts[length - 1]; ++i, ++next, ++index) {
        if (next >> length != 0) return false;
        codes[all[index]] = {next, length};
        if (length <= kWindow)
          std::fill_n(&steps[next << (kWindow - length)], 1 << (kWindow - length), step_of(all[index], length));
        if (length <= kWindow) std::fill_n(&lengths[next << (kWindow - length)], 1 << (kWindow - length), length);
      }
      ends[length] = next;
    }
    make_strides();
    definition.assign(given.begin(), given.end());
    return true;
  }

  void make_strides() {
    for (uint32_t window = 0; window < strides.size(); ++window) {
      Step sum = steps[window];
      while (sum.bits != 0 && sum.bits < kWindow && sum.coefficients <= kBlock - kStridesEnd) {
        const uint32_t rest = (window << sum.bits) % strides.size();
        if (lengths[rest] == 0 || sum.bits + lengths[rest] > kWindow) break;
        sum.bits += steps[rest].bits, sum.coefficients += steps[rest].coefficients;
      }
      strides[window] = sum;
    }
  }

  // Of no bits if there is no such code.
  std::pair<Step, uint32_t> long_step(uint64_t next) const {
    for (uint32_t length = kWindow + 1; length <= 16; ++length) {
      const auto code = static_cast<uint32_t>(next >> (64 - length));
      if (code < ends[length]) return {step_of(definition[16 + offsets[length] + code], length), length};
    }
    return {};
  }

  std::vector<uint8_t> definition;
  std::array<Code, 256> codes;
  std::array<uint32_t, 17> offsets = {}, ends = {};
  std::array<uint8_t, 1 << kWindow> lengths = {};
  std::array<Step, 1 << kWindow> steps, strides;
};

struct Scan {
  struct Block {
    size_t component;
    const Huffman *dc, *ac;
  };

  bool read(Bytes file) {
    for (size_t at = 2; start == 0; at += 2 + number_at(file, at + 2, 2)) {
      const size_t marker = number_at(file, at, 2), length = number_at(file, at + 2, 2);
      if (marker < 0xffc0 || marker == 0xffff || length < 2 || at + 2 + length > file.size()) return false;
      const Bytes body = file.subspan(at + 4, length - 2);
      if (marker == 0xffc0) frame = body;
      if ((marker == 0xffc4 && !read_tables(body)) || (marker == 0xffdd && number_at(body, 0, 2) != 0)) return false;
      if (marker == 0xffda && !read_blocks(body)) return false;
      if (marker == 0xffda) start = at + 2 + length;
    }
    return true;
  }

  bool read_tables(Bytes body) {
    while (body.size() > 17) {
      size_t count = 0;
      for (const uint8_t each : body.subspan(1, 16)) count += each;
      if ((body[0] & 0xee) != 0 || body.size() < 17 + count) return false;
      const size_t index = (body[0] >> 3) + (body[0] & 1);
      Huffman& table = runtime::per_thread<std::array<Huffman, 4>>()[index];
      if (!table.read(body.subspan(1, 16 + count))) return false;
      tables[index] = &table;
      body = body.subspan(17 + count);
    }
    return true;
  }

  bool read_blocks(Bytes body) {
    const size_t count = number_at(body, 0, 1);
    if (count == 0 || count > 4 || frame.size() != 6 + 3 * count || body.size() != 4 + 2 * count) return false;
    size_t across = 1;
    for (size_t i = 0; i < count; ++i) {
      const size_t factors = count == 1 ? 0x11 : frame[7 + 3 * i], choice = body[2 + 2 * i];
      if (body[1 + 2 * i] != frame[6 + 3 * i] || (choice & 0xee) != 0) return false;
      const Huffman *dc = tables[choice >> 4], *ac = tables[2 + (choice & 1)];
      if (dc == nullptr || ac == nullptr) return false;
      blocks.insert(blocks.end(), (factors >> 4) * (factors & 15), {i, dc, ac});
      across = std::max(across, factors >> 4), unit_rows = std::max<int>(unit_rows, 8 * (factors & 15));
    }
    units_in_row = (number_at(frame, 3, 2) + 8 * across - 1) / (8 * across);
    return unit_rows <= 16;
  }

  std::array<const Huffman*, 4> tables = {};  // two for DC, and two for AC
  std::vector<Block> blocks;                  // of a unit
  Bytes frame;
  size_t start = 0, units_in_row = 0;
  int unit_rows = 8;
};

// Up to the first marker, without the zero that follows each 0xFF.
std::vector<uint8_t> unstuffed(Bytes data, size_t padding) {
  std::vector<uint8_t> bytes;
  bytes.reserve(data.size() + padding);
  while (const auto* found = static_cast<const uint8_t*>(std::memchr(data.data(), 0xff, data.size()))) {
    const size_t length = found + 1 - data.data();
    const bool is_marker = length == data.size() || found[1] != 0;
    bytes.insert(bytes.end(), data.data(), found + (is_marker ? 0 : 1));
    if (is_marker) break;
    data = data.subspan(length + 1);
  }
  bytes.resize(bytes.size() + padding);
  return bytes;
}

struct Place {
  size_t byte;  // in the file's data
  int bits;     // that have been read of it
  std::array<int, 4> dc;
};

std::optional<Place> skip(const Scan& scan, Bytes data, size_t units) {
  const size_t padding = 4 * kBlock * scan.blocks.size() + 32;  // a unit is read before its end is checked
  const std::vector<uint8_t> bytes = unstuffed(data, padding);
  const uint8_t *at = bytes.data(), *end = at + bytes.size() - padding;
  uint64_t next = 0;
  int held = 0;
  const auto refill = [&] {
    uint64_t word;
    std::memcpy(&word, at, sizeof word);
    next |= __builtin_bswap64(word) >> held;
    at += (63 - held) >> 3, held |= 56;
  };
  std::array<int, 4> dc = {};
  for (; units > 0; --units) {
    for (const auto& [component, first, others] : scan.blocks) {
      refill();
      std::pair<Huffman::Step, uint32_t> code = {first->steps[next >> (64 - kWindow)],
                                                 first->lengths[next >> (64 - kWindow)]};
      if (code.second == 0) code = first->long_step(next);
      if (code.second == 0) return std::nullopt;
      const int size = code.first.bits - static_cast<int>(code.second),
                value = static_cast<int>(next << code.second >> 1 >> (63 - size));
      dc[component] = static_cast<int16_t>(dc[component] + (2 * value < 1 << size ? value + 1 - (1 << size) : value));
      next <<= code.first.bits, held -= code.first.bits;
      for (int k = 1; k < kBlock;) {
        const size_t window = next >> (64 - kWindow);
        Huffman::Step step = (k < Huffman::kStridesEnd ? others->strides : others->steps)[window];
        refill();
        if (step.bits == 0) [[unlikely]] {
          step = others->long_step(next).first;
          if (step.bits == 0) return std::nullopt;
        }
        next <<= step.bits, held -= step.bits, k += step.coefficients;
      }
    }
    if (at >= end) return std::nullopt;
  }
  const size_t bits = 8 * (at - bytes.data()) - held;
  return Place{bits / 8 + std::count(bytes.data(), bytes.data() + bits / 8, 0xff), static_cast<int>(bits % 8), dc};
}

struct Writer {
  void put(Huffman::Code code, uint32_t value = 0, uint32_t size = 0) {
    is_sound &= code.length != 0;
    pending = (pending << code.length | code.bits) << size | (value & ((1U << size) - 1));
    for (held += static_cast<int>(code.length + size); held >= 8; held -= 8) {
      file.push_back(static_cast<uint8_t>(pending >> (held - 8)));
      if (file.back() == 0xff) file.push_back(0);
    }
  }

  std::vector<uint8_t> file;
  uint64_t pending = 0;
  int held = 0;
  bool is_sound = true;
};

// A table may lack the sizes that the picture did not need, so a DC value may take several blocks to reach.
void put_row(Writer& out, const Scan& scan, Place place) {
  for (size_t left = scan.units_in_row * scan.blocks.size(); left-- > 0;) {
    const auto& [component, first, others] = scan.blocks[scan.blocks.size() - 1 - left % scan.blocks.size()];
    int& wanted = place.dc[component];
    int size = std::min<int>(std::bit_width<unsigned>(std::abs(wanted)), 11);
    while (size > 0 && first->codes[size].length == 0) --size;
    const int difference = std::clamp(wanted, 1 - (1 << size), (1 << size) - 1);
    out.put(first->codes[size], difference - (difference < 0 ? 1 : 0), size);
    wanted -= difference;
    for (size = 1; left == 0 && size <= 10; ++size) {
      const Huffman::Code filler = others->codes[size];
      const bool is_odd = filler.length != 0 && (filler.length + size) % 2 == 1;
      while (is_odd && static_cast<int>(out.held + others->codes[kEndOfBlock].length) % 8 != place.bits)
        out.put(filler, 0, size);
    }
    out.put(others->codes[kEndOfBlock]);
  }
  out.is_sound &= out.held == place.bits && place.dc == std::array<int, 4>{};
}

}  // namespace

std::optional<JpegTail> jpeg_from_row(Bytes file, int row) {
  Scan scan;
  if (!scan.read(file)) return std::nullopt;
  // The row of units above stays, since colours are interpolated from it.
  const int skipped = row / scan.unit_rows - 1;
  const auto place = skip(scan, file.subspan(scan.start), skipped * scan.units_in_row);
  if (!place) return std::nullopt;
  Writer out;
  out.file.reserve(file.size() - place->byte + 64 * scan.units_in_row);
  out.file.assign(file.data(), file.data() + scan.start);
  const size_t height = number_at(scan.frame, 1, 2) - (skipped - 1) * scan.unit_rows,
               height_at = scan.frame.data() + 1 - file.data();
  out.file[height_at] = height >> 8, out.file[height_at + 1] = height & 0xff;
  put_row(out, scan, *place);
  const Bytes rest = file.subspan(scan.start + place->byte);
  out.put({rest[0] & (0xffU >> place->bits), 8U - place->bits});
  if (!out.is_sound || height > UINT16_MAX) return std::nullopt;
  out.file.insert(out.file.end(), rest.begin() + (rest[0] == 0xff ? 2 : 1), rest.end());
  return JpegTail{std::move(out.file), 2 * scan.unit_rows};
}

}  // namespace uncanny::codecs
