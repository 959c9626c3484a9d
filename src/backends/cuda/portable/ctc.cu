// A team takes a sequence, and its threads the states: blanks at the even ones, and labels between them.
#include "backends/cuda/portable/operands.cuh"
#include "primitives/ctc.h"

namespace uncanny::cuda::portable::ctc {
namespace {

template <typename T>
__device__ T never() {
  return -std::numeric_limits<T>::infinity();
}

template <typename T>
__device__ T log_sum(T a, T b, T c) {
  const T peak = fmax(fmax(a, b), c), origin = peak == never<T>() ? 0 : peak;
  return log(exp(a - origin) + exp(b - origin) + exp(c - origin)) + origin;
}

// [batch] or [batch, time, a row].
template <typename T>
struct Series {
  explicit Series(const Tensor& tensor)
      : data(tensor.as<T>()), batch_stride(tensor.strides[0]), pitch(tensor.strides[1]) {}
  __device__ T* at(int64_t batch, int64_t time = 0) const { return data + batch * batch_stride + time * pitch; }

  T* data;
  int64_t batch_stride, pitch;
};

struct Sequence {
  // A label that is no class, which is a fault, counts as a blank.
  __device__ int64_t class_of(int64_t state) const {
    return state % 2 == 1 && is_class(labels[state / 2]) ? labels[state / 2] : blank;
  }
  __device__ bool is_class(int64_t label) const { return label >= 0 && label < classes; }

  // A state is reached from itself, from its neighbour on one side, and from the next if that has another label.
  // `weight(state)` is of the step before, in that direction.
  template <typename T, typename Weight>
  __device__ T paths_to(int64_t state, int64_t side, const Weight& weight) const {
    const int64_t near = state + side, far = near + side;
    const bool leaps = far >= 0 && far < states && state % 2 == 1 && labels[far / 2] != labels[state / 2];
    return log_sum<T>(weight(state), near >= 0 && near < states ? weight(near) : never<T>(),
                      leaps ? weight(far) : never<T>());
  }

  const int64_t* labels;
  int64_t steps, states, classes, blank;
};

struct Sequences {
  Sequences(Operands inputs, int64_t blank_class)
      : labels(inputs[1].as<int64_t>()),
        extents(inputs[2].as<int64_t>()),
        classes(inputs[0].shape[2]),
        blank(blank_class) {}

  __device__ Sequence operator[](int64_t batch) const {
    const int64_t* extent = extents + 3 * batch;
    return {labels + extent[1], extent[0], 2 * extent[2] + 1, classes, blank};
  }

  __device__ void check(const Team& team, const Sequence& sequence, const FaultSink& sink) const {
    team.each(sequence.states / 2, [&](int64_t i) {
      if (!sequence.is_class(sequence.labels[i])) sink.raise(sequence.labels[i], classes);
    });
  }

  const int64_t *labels, *extents;
  int64_t classes, blank;
};

FaultSink label_sink(const Step& step) { return step.fault_sink("the label {} is not one of {} classes"); }

// The steps come one after another, so each state gets a thread if it can.
int threads_for(int64_t states) { return team_size(4 * states); }

template <typename T>
void find_losses(Step& step, const Sequences& sequences, const Tensor& given, const Tensor& loss, const Tensor& out) {
  const Series<T> logarithms(given), losses(loss), alphas(out);
  const int64_t time = out.shape[1], room = out.shape[2];
  const FaultSink sink = label_sink(step);
  for_each_team(step, out.shape[0], threads_for(room), [=] __device__(const Team& team, int64_t batch) {
    const Sequence sequence = sequences[batch];
    sequences.check(team, sequence, sink);
    const auto before = [&](int64_t t, int64_t state) {
      return t > 0 ? alphas.at(batch, t - 1)[state] : state == 0 ? 0 : never<T>();
    };
    for (int64_t t = 0; t < time; ++t) {
      team.each(room, [&](int64_t state) {
        T& alpha = alphas.at(batch, t)[state] = never<T>();
        if (t >= sequence.steps || state >= sequence.states) return;
        alpha = sequence.paths_to<T>(state, -1, [&](int64_t from) { return before(t, from); }) +
                logarithms.at(batch, t)[sequence.class_of(state)];
      });
      team.sync();
    }
    if (!team.leads()) return;
    const int64_t last = sequence.states - 1;
    *losses.at(batch) =
        -log_sum<T>(before(sequence.steps, last), last > 0 ? before(sequence.steps, last - 1) : never<T>(), never<T>());
  });
}

// Links the states of a sequence that have one label, so that one thread can add up their shares.
struct Link {
  int64_t next;  // 0 after the last
  bool is_first;
};

template <typename T>
void find_gradients(Step& step, const prim::CtcGradient& ctc, Operands inputs, const Tensor& out) {
  const Sequences sequences(inputs, ctc.blank);
  const int64_t batches = out.shape[0], time = out.shape[1], classes = out.shape[2], room = inputs[4].shape[2];
  const Series<T> logarithms(inputs[0]), losses(inputs[3]), alphas(inputs[4]), feedback(inputs[5]), gradients(out);
  // Of the paths from a state to the end, without its own step's probability.
  const Series<T> betas(step.temporary({batches, time, room}, out.dtype));
  Link* all_links = scratch<Link>(step, batches * room);
  const FaultSink sink = label_sink(step);
  for_each_team(step, batches, threads_for(room), [=] __device__(const Team& team, int64_t batch) {
    const Sequence sequence = sequences[batch];
    sequences.check(team, sequence, sink);
    team.each(sequence.states / 2, [&](int64_t i) {
      Link link = {0, true};
      for (int64_t j = 0; j < sequence.states / 2 && link.next == 0; ++j) {
        if (j != i && sequence.class_of(2 * j + 1) == sequence.class_of(2 * i + 1)) {
          j < i ? void(link.is_first = false) : void(link.next = 2 * j + 1);
        }
      }
      all_links[batch * room + 2 * i + 1] = link;
    });
    for (int64_t t = sequence.steps - 1; t >= 0; --t) {
      team.each(sequence.states, [&](int64_t state) {
        betas.at(batch, t)[state] = sequence.paths_to<T>(state, 1, [&](int64_t to) {
          if (t + 1 == sequence.steps) return to + 1 == sequence.states ? 0 : never<T>();
          return betas.at(batch, t + 1)[to] + logarithms.at(batch, t + 1)[sequence.class_of(to)];
        });
      });
      team.sync();
    }
  });
  for_each_team(
      step, batches * time, team_size(std::max(classes, room)), [=] __device__(const Team& team, int64_t row) {
        const int64_t batch = row / time, t = row % time;
        const Sequence sequence = sequences[batch];
        const T loss = *losses.at(batch), scale = !isinf(loss) ? *feedback.at(batch) : ctc.zeroes_infinite ? 0 : NAN;
        const bool counts = t < sequence.steps && scale != 0;
        T* gradient = gradients.at(batch, t);
        team.each(classes, [&](int64_t i) { gradient[i] = counts ? exp(logarithms.at(batch, t)[i]) * scale : 0; });
        if (!counts) return;
        const auto share = [&](int64_t state) {
          return exp(alphas.at(batch, t)[state] + betas.at(batch, t)[state] + loss) * scale;
        };
        const Link* links = all_links + batch * room;
        team.sync();
        team.each(sequence.states / 2, [&](int64_t i) {
          if (!links[2 * i + 1].is_first) return;
          for (int64_t state = 2 * i + 1; state != 0; state = links[state].next)
            gradient[sequence.class_of(state)] -= share(state);
        });
        const T of_blanks = team.sum(sequence.states / 2 + 1, [&](int64_t i) { return share(2 * i); });
        if (team.leads()) gradient[sequence.blank] -= of_blanks;
      });
}

void run(Step& step, const prim::CtcLoss& ctc, Operands inputs, Operands outputs) {
  (inputs[0].dtype == Dtype::f64 ? find_losses<double> : find_losses<float>)(step, Sequences(inputs, ctc.blank),
                                                                             inputs[0], outputs[0], outputs[1]);
}

void run(Step& step, const prim::CtcGradient& ctc, Operands inputs, Operands outputs) {
  (inputs[0].dtype == Dtype::f64 ? find_gradients<double> : find_gradients<float>)(step, ctc, inputs, outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(CtcLoss);
UNCANNY_IMPLEMENT(CtcGradient);

}  // namespace uncanny::cuda::portable::ctc
