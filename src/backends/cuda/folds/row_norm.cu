// The norms. A row is read once, into its team's registers.
#include "backends/cuda/folds/teams.cuh"
#include "primitives/row_norm.h"

namespace uncanny::cuda::folds {
namespace {

using Kind = prim::RowNorm::Kind;

template <int pack>
constexpr int kSlots = pack > 1 ? 4 : 16;

// Gamma or beta: floats, elements of x's type, or missing.
struct Weights {
  explicit Weights(const Tensor& tensor) : data(tensor.data), are_floats(tensor.dtype == Dtype::f32) {}

  template <typename T, int count>
  __device__ __forceinline__ Pack<float, count> at(int64_t index, float missing) const {
    if (data == nullptr) return pack_of<float, count>([&](int) { return missing; });
    if (std::is_same_v<T, float> || are_floats)
      return Pack<float, count>::load(static_cast<const float*>(data) + index);
    Held<T, count> held;
    held.load(static_cast<const T*>(data) + index);
    return pack_of<float, count>([&](int i) { return held[i]; });
  }

  const void* data;
  bool are_floats;
};

struct RmsJob {
  Teams teams;
  Stack x, residual;
  Weights gamma;
  void *y, *sum;
  Results rstd;
  float epsilon;
};

template <typename T, int pack>
__global__ void __launch_bounds__(kLargestBlock) divide_by_rms(const __grid_constant__ RmsJob job) {
  const Teams& teams = job.teams;
  Team team(teams);
  const Share<pack, kSlots<pack>> share(teams, team);
  const T* source = share.template in<T>(job.x);
  Held<T, pack> x[kSlots<pack>];
  share.each([&](int slot, int at) { x[slot].load(source + at); });
  if (job.residual) {
    source = share.template in<T>(job.residual);
    Held<T, pack> residual[kSlots<pack>];
    share.each([&](int slot, int at) { residual[slot].load(source + at); });
    share.each(
        [&](int slot, int) { x[slot].set(pack_of<T, pack>([&](int i) { return x[slot][i] + residual[slot][i]; })); });
  }

  float squares = 0;
  if (teams.phase == Phase::finish) {
    team.each_piece([&](unsigned piece) { squares += team.measure<float>(piece); });
  } else {
    share.each([&](int slot, int) { unrolled<pack>([&](int i) { squares += x[slot][i] * x[slot][i]; }); });
  }
  squares = team.sum(squares);
  if (teams.phase == Phase::measure) {
    if (team.leads()) team.measure<float>(team.part) = squares;
    return;
  }

  const float rstd = rsqrtf(squares / static_cast<float>(teams.length) + job.epsilon);
  T *y = share.template in<T>(job.y), *sum = share.template in<T>(job.sum);
  // The sum is written last, since it may take the place of gamma.
  share.each([&](int slot, int at) {
    const auto gamma = job.gamma.at<T, pack>(share.first + at, 1);
    pack_of<T, pack>([&](int i) { return x[slot][i] * rstd * gamma[i]; }).store(y + at);
    if (job.residual) x[slot].pack().store(sum + at);
  });
  if (team.leads() && team.part == 0) job.rstd.put(team.row, rstd);
}

// Of deviations from some origin, and of their squares.
struct Sums {
  __device__ Sums operator+(Sums other) const { return {first + other.first, second + other.second}; }

  float first, second;
};

// The mean is kept as two parts, so that values close to a large one lose nothing by its rounding.
struct Moments {
  __device__ Sums sums_about(float other_origin, float count) const {
    const float deviation = origin - other_origin + offset;
    return {count * deviation, count * (variance + deviation * deviation)};
  }

  float origin, offset, variance;
};

// One pass about 0 serves unless the mean is large enough to cancel the variance's digits; then a second is made about
// the mean. The teams of a warp make it together.
template <typename SumsAbout>
__device__ __forceinline__ Moments moments_of(float count, const SumsAbout& sums_about) {
  float origin = 0;
#pragma unroll 1
  for (bool is_second = false;; is_second = true) {
    const Sums sums = sums_about(origin);
    const float offset = sums.first / count, variance = sums.second / count - offset * offset;
    const bool moves = !(offset * offset <= 4 * variance && isfinite(variance)) && isfinite(offset);
    if (is_second || !__any_sync(kAllLanes, moves)) return {origin, offset, variance < 0 ? 0 : variance};
    if (moves) origin = offset;
  }
}

struct StandardJob {
  Teams teams;
  Stack x;
  Weights gamma, beta;
  void* y;
  Results mean, rstd;
  float epsilon;
  int64_t groups, channels, positions;  // no groups unless the weights go by channel
};

template <typename T, int pack>
__global__ void __launch_bounds__(kLargestBlock) standardize(const __grid_constant__ StandardJob job) {
  const Teams& teams = job.teams;
  Team team(teams);
  const Share<pack, kSlots<pack>> share(teams, team);
  const T* source = share.template in<T>(job.x);
  Held<T, pack> x[kSlots<pack>];
  share.each([&](int slot, int at) { x[slot].load(source + at); });

  const auto count = static_cast<float>(teams.phase == Phase::measure ? team.length() : teams.length);
  const Moments moments = moments_of(count, [&](float origin) {
    Sums sums{};
    if (teams.phase == Phase::finish) {
      team.each_piece([&](unsigned piece) {
        sums = sums + team.measure<Moments>(piece).sums_about(origin, teams.length_of(piece));
      });
    } else {
      share.each([&](int slot, int) {
        x[slot].forget_widening();
        unrolled<pack>([&](int i) {
          const float deviation = x[slot][i] - origin;
          sums = sums + Sums{deviation, deviation * deviation};
        });
      });
    }
    return team.sum(sums);
  });
  if (teams.phase == Phase::measure) {
    if (team.leads()) team.measure<Moments>(team.part) = moments;
    return;
  }

  const float rstd = rsqrtf(moments.variance + job.epsilon), excess = moments.offset == 0 ? 0 : moments.offset * rstd;
  const auto scaled = [&](float value) { return (value - moments.origin) * rstd - excess; };
  T* y = share.template in<T>(job.y);
  if (job.groups == 0) {
    share.each([&](int slot, int at) {
      const auto gamma = job.gamma.at<T, pack>(share.first + at, 1),
                 beta = job.beta.at<T, pack>(share.first + at, -0.0F);
      pack_of<T, pack>([&](int i) { return scaled(x[slot][i]) * gamma[i] + beta[i]; }).store(y + at);
    });
  } else {
    int64_t channel = team.row % job.groups * job.channels + share.first / job.positions;
    int64_t position = share.first % job.positions;
    const int channels_on = share.step / job.positions, positions_on = share.step % job.positions;
    share.each([&](int slot, int at) {
      const float gamma = job.gamma.at<T, 1>(channel, 1)[0], beta = job.beta.at<T, 1>(channel, -0.0F)[0];
      pack_of<T, pack>([&](int i) { return scaled(x[slot][i]) * gamma + beta; }).store(y + at);
      channel += channels_on, position += positions_on;
      if (position >= job.positions) ++channel, position -= job.positions;
    });
  }
  if (team.leads() && team.part == 0) {
    job.mean.put(team.row, moments.origin + moments.offset);
    job.rstd.put(team.row, rstd);
  }
}

void run(Step& step, const prim::RowNorm& norm, Operands inputs, Operands outputs) {
  const Tensor &input = inputs[0], &y = outputs[0], &sum = outputs[1], &mean = outputs[2], &rstd = outputs[3];
  const Lines lines(input, norm.axis, input.rank());
  const Stack x(input, norm.axis), residual(inputs[1], norm.axis);
  const Weights gamma(inputs[2]), beta(inputs[3]);
  const bool by_channel = norm.kind == Kind::group && lines.length != 0 && (inputs[2] || inputs[3]);
  with_float_type(input.dtype, [&]<typename T>(T) {
    constexpr int kPack = kWidestPack<T>;
    const bool weights_fit = by_channel ? input.shape[3] % kPack == 0 : is_aligned(gamma.data) && is_aligned(beta.data);
    const bool is_packed = lines.length % kPack == 0 && x.is_aligned() && residual.is_aligned() && is_aligned(y.data) &&
                           is_aligned(sum.data) && weights_fit;
    with_pack<T>(is_packed, [&](auto pack) {
      const Teams teams(lines, pack, kSlots<pack()>);
      if (norm.kind == Kind::rms) {
        RmsJob job{teams, x, residual, gamma, y.data, sum.data, rstd, norm.epsilon};
        return Teams::launch_phases<float>(step, divide_by_rms<T, pack()>, job);
      }
      StandardJob job{teams, x, gamma, beta, y.data, mean, rstd, norm.epsilon};
      if (by_channel) job.groups = input.shape[1], job.channels = input.shape[2], job.positions = input.shape[3];
      Teams::launch_phases<Moments>(step, standardize<T, pack()>, job);
    });
  });
}

}  // namespace

UNCANNY_IMPLEMENT(RowNorm);

}  // namespace uncanny::cuda::folds
