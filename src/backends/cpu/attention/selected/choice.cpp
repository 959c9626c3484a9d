#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/selected/choice.cpp"
#include "backends/cpu/attention/selected/choice.h"

#include <hwy/foreach_target.h>

#include <cstring>

#include "backends/cpu/float_rows-inl.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::selected::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE::float_rows;

void dequantize(const int8_t* from, int64_t count, float scale, Dtype dtype, uint8_t* to) {
  const hn::Rebind<int8_t, Floats> bytes;
  with_float(dtype, [&]<typename T>(T) HWY_ATTR {
    for_vectors(count, [&]<class At>(At at) UNCANNY_IN_LOOP {
      const auto stored = std::is_same_v<At, Whole> ? hn::LoadU(bytes, from + at.index)
                                                    : hn::LoadN(bytes, from + at.index, count - at.index);
      const auto wholes = hn::PromoteTo(hn::RebindToSigned<Floats>(), stored);
      Row<T>(to).put(at, hn::Mul(hn::ConvertTo(Floats(), wholes), all(scale)));
    });
  });
}

// The sums' rows follow one another.
void add_rows(float* from, int64_t pitch, int64_t rows, int64_t width, float* sums) {
  for (int64_t i = 0; i < rows; ++i) {
    const Row<float> terms(reinterpret_cast<uint8_t*>(from + i * pitch)),
        row(reinterpret_cast<uint8_t*>(sums + i * width));
    for_vectors(width, [&](auto at) UNCANNY_IN_LOOP { row.put(at, hn::Add(row.get(at), terms.get(at))); });
  }
}

}  // namespace
}  // namespace uncanny::cpu::selected::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::selected {
namespace {

HWY_EXPORT(dequantize);
HWY_EXPORT(add_rows);

// The cuts of a gradient depend on the shapes alone.
constexpr int64_t kEnoughLanes = 8;

// An output's sums in fp32, once for each part of the tasks.
class Sums {
 public:
  Sums(const Tensor& out, int64_t parts)
      : out_(out), parts_(parts), count_(out ? out.count() : 0), memory_(parts * count_ * sizeof(float)) {
    parallel_for(parts * count_, sizeof(float), [&](int64_t begin, int64_t end) {
      std::fill(memory_.as<float>() + begin, memory_.as<float>() + end, 0.0F);
    });
  }

  void add(int64_t part, Runs runs, const Tensor& matrix) const {
    if (count_ == 0) return;
    const auto add_run = HWY_DYNAMIC_POINTER(add_rows);
    const Dims& shape = out_.shape;
    for (const auto& [place, count, row, slot] : runs) {
      const int64_t first = ((shape[0] == 1 ? 0 : place.batch) * shape[1] + place.head) * shape[2] + place.position;
      add_run(matrix.as<float>() + row * matrix.strides[2], matrix.strides[2], count, shape[3],
              memory_.as<float>() + part * count_ + first * shape[3]);
    }
  }

  void write() const {
    if (count_ == 0) return;
    const int64_t heads = out_.shape[1], positions = out_.shape[2], width = out_.shape[3];
    const ByPlace rows(out_);
    parallel_for(count_ / width, 4 * (parts_ + 1) * width, [&](int64_t begin, int64_t end) {
      for (int64_t count = 0; begin < end; begin += count) {
        const int64_t head = begin / positions, position = begin % positions;
        count = std::min({end - begin, positions - position, Run::kMostKeys});
        float* sums = memory_.as<float>() + begin * width;
        for (int64_t part = 1; part < parts_; ++part) {
          HWY_DYNAMIC_DISPATCH(add_rows)(sums + part * count_, width, count, width, sums);
        }
        copy_plane({rows.at({head / heads, head % heads, position}), out_.dtype, bytes_of(out_.dtype), rows.pitch()},
                   Plane::dense(sums, Dtype::f32, width), count, width);
      }
    });
  }

 private:
  const Tensor& out_;
  int64_t parts_, count_;
  Scratch memory_;
};

}  // namespace

Tensor Task::part_of(const Tensor& tensor) const {
  if (!tensor) return tensor;
  Tensor part = tensor;
  part.data = ByPlace(tensor).at(seeker.place());
  part.shape[0] = 1;
  part.shape[1] = heads;
  part.shape[2] = positions;
  return part;
}

Tensor matrix_at(void* data, Dtype dtype, int64_t rows, int64_t columns, int64_t pitch) {
  return {.shape = {1, 1, rows, columns},
          .strides = {0, 0, pitch, 1},
          .data = static_cast<uint8_t*>(data),
          .buffer = 0,
          .dtype = dtype};
}

void gather(Runs runs, const Tensor& from, const Tensor& matrix, const Tensor& scales, int64_t scaled) {
  constexpr int64_t kAhead = 4;  // short runs lie where the CPU cannot foresee
  const ByPlace rows(from), factors(scales);
  const int64_t width = matrix.shape[3], size = bytes_of(matrix.dtype), bytes = width * bytes_of(from.dtype);
  const int64_t step = scales ? scaled : width;
  const auto expand = HWY_DYNAMIC_POINTER(dequantize);
  parallel_for(std::ssize(runs), 4 * width * size * (runs.empty() ? 0 : runs[0].count),
               [&](int64_t begin, int64_t end) {
                 for (int64_t i = begin; i < end; ++i) {
                   const uint8_t* ahead = rows.at(runs[std::min(i + kAhead, end - 1)].place);
                   for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(ahead + at);
                   prim::Place place = runs[i].place;
                   for (int64_t row = runs[i].row; row < runs[i].row + runs[i].count; ++row, ++place.position) {
                     uint8_t* to = matrix.data + (row - runs[0].row) * matrix.strides[2] * size;
                     if (from.dtype == matrix.dtype) {
                       std::memcpy(to, rows.at(place), bytes);
                       continue;
                     }
                     for (int64_t at = 0, part = 0; at < width; at += step, ++part) {
                       expand(rows.at<int8_t>(place) + at, std::min(step, width - at),
                              scales ? factors.at<float>(place)[part] : 1, matrix.dtype, to + at * size);
                     }
                   }
                 }
               });
}

Choice::Choice(const prim::KeyChoice& choice, Operands inputs, int64_t positions)
    : ChosenKeys(choice, inputs, [](const char* text) { return Thrower{text}; }),
      heads_(inputs[prim::query_input].shape[1]),
      sharers_(flags ? 1 : group),
      positions_(positions),
      task_cost_((most_slots() + 16) * inputs[prim::query_input].shape[3] *
                 (sharers_ * std::min<int64_t>(positions, 256) + 8)) {
  for (int64_t sequence = 0, end = 0; sequence < sequences; ++sequence) {
    ends_.push_back(end += heads_ / sharers_ * blocks_of(sequence));
  }
}

Task Choice::task_at(int64_t sequence, int64_t index) const {
  const int64_t blocks = blocks_of(sequence), first = index % blocks * positions_;
  return {{sequence, spans[sequence], index / blocks * sharers_, first},
          sharers_,
          std::min(positions_, spans[sequence].queries - first)};
}

void Choice::find_runs(const Task& task, std::vector<Run>& runs) const {
  runs.clear();
  prim::Seeker last = task.seeker;
  last.position += task.positions - 1;
  const int64_t seen = end_key(last), size = lists || flags ? key_block : std::max<int64_t>(seen, 1);
  for (int64_t entry = 0, entries = divided_up(slots(last), size), row = 0; entry < entries; ++entry) {
    const int64_t first = block_at(last, entry) * size;
    for (int64_t key = first, end = first < 0 ? first : std::min(first + size, seen); key < end;) {
      const prim::Place place = place_of(last, key);
      const int64_t count = std::min({end - key, page_size - place.position, Run::kMostKeys - row % Run::kMostKeys});
      runs.push_back({place, count, row, entry * size + key - first});
      key += count;
      row += count;
    }
  }
}

void Choice::for_each_task(const std::function<void(const Task&, Runs)>& visit) const {
  const int64_t count = ends_.empty() ? 0 : ends_.back();
  parallel_for(count, count < thread_count() ? 0 : task_cost_, [&](int64_t begin, int64_t end) {
    std::vector<Run> runs;
    for (int64_t i = begin; i < end; ++i) {
      const int64_t sequence = std::ranges::upper_bound(ends_, i) - ends_.begin();
      const Task task = task_at(sequence, i - (sequence == 0 ? 0 : ends_[sequence - 1]));
      find_runs(task, runs);
      visit(task, runs);
    }
  });
}

// A lane takes a part of the tasks of one sequence's key head, so no two write to the same sums.
void Choice::sum_over_tasks(Operands outputs, const std::function<void(const Task&, Runs, Operands)>& visit) const {
  const int64_t key_heads = heads_ / group, owners = std::max<int64_t>(sequences * key_heads, 1);
  const int64_t tasks_each = ends_.empty() ? 0 : ends_.back() / owners;
  const int64_t worth = tasks_each * most_slots() / std::max<int64_t>(4 * room, 1);
  const int64_t parts = std::max<int64_t>(1, std::min(kEnoughLanes / owners, worth));
  const Tensor &first = outputs[0], second = outputs.size() > 1 ? outputs[1] : Tensor{};
  const Sums first_sums(first, parts), second_sums(second, parts);
  parallel_for(sequences * key_heads * parts, task_cost_ * (tasks_each / parts + 1), [&](int64_t begin, int64_t end) {
    std::vector<Run> runs;
    for (int64_t lane = begin; lane < end; ++lane) {
      const int64_t part = lane % parts, key_head = lane / parts % key_heads, sequence = lane / parts / key_heads;
      const int64_t tasks = group / sharers_ * blocks_of(sequence);
      for (int64_t i = part; i < tasks; i += parts) {
        const Task task = task_at(sequence, key_head * tasks + i);
        find_runs(task, runs);
        const int64_t rows = end_row(runs), padded = divided_up(rows, attention::kTileKeys) * attention::kTileKeys;
        const int64_t pitches[] = {attention::KeySums::pitch_for(first.shape[3]),
                                   second ? attention::KeySums::pitch_for(second.shape[3]) : 0};
        const Scratch memory(padded * (pitches[0] + pitches[1]) * sizeof(float));
        const Tensor matrices[] = {
            matrix_at(memory.as<float>(), Dtype::f32, rows, first.shape[3], pitches[0]),
            matrix_at(memory.as<float>() + padded * pitches[0], Dtype::f32, rows, second.shape[3], pitches[1])};
        visit(task, runs, matrices);
        first_sums.add(part, runs, matrices[0]);
        second_sums.add(part, runs, matrices[1]);
      }
    }
  });
  first_sums.write();
  second_sums.write();
}

}  // namespace uncanny::cpu::selected
#endif
