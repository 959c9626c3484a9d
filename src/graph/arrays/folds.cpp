// Reductions and products.
#include "graph/arrays/arrays.h"

namespace uncanny::graph {
namespace {

// An operand of `einsum`, with a letter for each axis.
struct Labelled {
  Value value;
  std::string letters;

  bool has(char letter) const { return letters.find(letter) != std::string::npos; }
  Dims lengths_of(std::string_view some) const {
    Dims lengths;
    for (const char letter : some) lengths.push_back(value.shape()[static_cast<int64_t>(letters.find(letter))]);
    return lengths;
  }
  // It sums over the others.
  Value arranged(std::string_view order) const {
    List axes, summed;
    for (const char letter : order) axes.push_back(static_cast<int64_t>(letters.find(letter)));
    for (size_t i = 0; i < letters.size(); ++i) {
      if (order.find(letters[i]) != std::string_view::npos) continue;
      summed.push_back(std::ssize(axes));
      axes.push_back(static_cast<int64_t>(i));
    }
    return sum(transpose(value, axes), summed, false);
  }
  // Takes the diagonal for a letter that comes twice.
  void drop_repeats() {
    for (size_t first = 0; first < letters.size(); ++first) {
      const size_t second = letters.find(letters[first], first + 1);
      if (second == std::string::npos) continue;
      const auto a = static_cast<int64_t>(first), b = static_cast<int64_t>(second);
      const int64_t length = value.length(a);
      require(length == value.length(b), "the letter {} has two lengths", letters[first]);
      const Value pair = flatten(moved(value, b, a + 1), static_cast<int>(a), static_cast<int>(a + 2));
      value = slice(pair, a, 0, length, length + 1);
      letters.erase(second, 1);
      --first;
    }
  }
};

// An ellipsis becomes the last of these.
constexpr std::string_view kUnnamed = "01234567";

std::string spelled(std::string letters, int64_t unnamed) {
  const size_t dots = letters.find("...");
  require(unnamed >= 0 && unnamed <= kMostDimensions, "\"{}\" does not fit its operand", letters);
  return dots == std::string::npos ? letters : letters.replace(dots, 3, kUnnamed.substr(kUnnamed.size() - unnamed));
}

Labelled contracted(const Labelled& a, const Labelled& b, std::string_view needed) {
  std::string batch, left, right, inner;
  const auto is_needed = [&](char letter) { return needed.find(letter) != std::string_view::npos; };
  for (const char letter : a.letters) {
    if (b.has(letter) || is_needed(letter)) (!b.has(letter) ? left : is_needed(letter) ? batch : inner) += letter;
  }
  for (const char letter : b.letters) {
    if (!a.has(letter) && is_needed(letter)) right += letter;
  }
  const Dims common = broadcast_shapes(a.lengths_of(batch), b.lengths_of(batch));
  const Dims depth = broadcast_shapes(a.lengths_of(inner), b.lengths_of(inner));
  const auto matrices = [&](const Labelled& operand, const std::string& order, const Dims& rows, const Dims& columns) {
    return reshape(broadcast(operand.arranged(batch + order), common + rows + columns),
                   {common.product(), rows.product(), columns.product()});
  };
  const Dims rows = a.lengths_of(left), columns = b.lengths_of(right);
  const Value product = matmul(matrices(a, left + inner, rows, depth), matrices(b, inner + right, depth, columns));
  return {reshape(product, common + rows + columns), batch + left + right};
}

}  // namespace

List all_axes(const Value& x, int first) {
  List axes;
  for (int axis = first; axis < x.rank(); ++axis) axes.push_back(axis);
  return axes;
}

Value reduce(const std::string& type, const Value& x, const List& axes, bool keeps) {
  if (axes.empty()) return x;
  if (x.rank() == 0) return reshape(reduce(type, reshape(x, {1}), axes, true), {});
  List distinct;
  for (const int64_t axis : axes) {
    if (std::ranges::count(distinct, x.axis(axis)) == 0) distinct.push_back(x.axis(axis));
  }
  const bool is_extreme = type == "ReduceMax" || type == "ReduceMin", is_real = kReals.has(x.dtype());
  const Attributes attributes = {{"keep_dims", keeps}};
  if (type == "ReduceMean" && !is_real) return cast(mean(cast(x, Dtype::f64), axes, keeps), x.dtype());
  if (x.dtype() == Dtype::boolean && is_extreme) {
    return emit(type == "ReduceMax" ? "ReduceAny" : "ReduceAll", {x, integers(distinct)}, attributes);
  }
  if (kWideUnsigned.has(x.dtype()) && (x.dtype() != Dtype::u64 || !is_extreme)) {
    return cast(reduce(type, cast(x, Dtype::i64), axes, keeps), x.dtype());
  }
  Value result = emit(type, {x, integers(distinct)}, attributes);
  if (!is_extreme || x.count() != 0) return result;
  const int64_t highest = x.dtype() == Dtype::u8 ? 255 : INT64_MAX >> (64 - bits_of(x.dtype()));
  const int64_t whole = type == "ReduceMin" ? highest : x.dtype() == Dtype::u8 ? 0 : ~highest;
  return full(result.shape(), is_real ? Scalar(type == "ReduceMin" ? HUGE_VAL : -HUGE_VAL) : Scalar::whole(whole),
              x.dtype());
}

Value log_sum_exp(const Value& x, const List& axes, bool keeps) {
  const Value wide = kReals.has(x.dtype()) ? widened(x) : cast(x, Dtype::f64);
  const Value peak = reduce("ReduceMax", wide, axes, true),
              shift = where(call("IsFinite", {peak}), peak, like(wide, 0));
  const Value result = cast(log(sum(exp(wide - shift), axes, true)) + shift, x.dtype());
  return keeps || axes.empty() ? result : squeeze(result, axes);
}

Value softmax(const Value& x, int64_t axis) { return emit("SoftmaxV2", {x}, {{"axes", List{x.axis(axis)}}}); }
Value log_softmax(const Value& x, int64_t axis) { return emit("LogSoftmaxV2", {x}, {{"axes", List{x.axis(axis)}}}); }

Value matmul(const Value& a, const Value& b) {
  a.require_rank(1, kMostDimensions);
  b.require_rank(1, kMostDimensions);
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {-2});
  require(a.length(-1) == b.length(-2), "matrices of the shapes {} and {} have no product", a.shape(), b.shape());
  require(a.dtype() == b.dtype(), "one factor is {} and the other {}", a.dtype(), b.dtype());
  // Bytes multiply exactly in DOUBLE. Wider integers would not, and wrap.
  if (!kReals.has(a.dtype())) {
    if (bytes_of(a.dtype()) == 1) return cast(matmul(cast(a, Dtype::f64), cast(b, Dtype::f64)), Dtype::i32);
    return sum(unsqueeze(a, {-1}) * unsqueeze(b, {-3}), {-2}, false);
  }
  const bool is_layer = b.rank() == 2 && kFloats.has(a.dtype());
  return is_layer ? emit("uncanny::Linear", {a, b, {}, {}}) : emit("BatchMatMul", {a, b});
}

Value einsum(std::string equation, const Values& operands) {
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::vector<Labelled> terms;
  std::string seen;
  for (const auto piece : std::views::split(std::string_view(equation).substr(0, arrow), ',')) {
    require(terms.size() < operands.size(), "\"{}\" has more terms than there are inputs", equation);
    const std::string letters(piece.begin(), piece.end());
    const Value& value = operands[terms.size()];
    const bool has_dots = letters.find("...") != std::string::npos;
    terms.push_back({value, spelled(letters, has_dots ? value.rank() + 3 - std::ssize(letters) : 0)});
    require(std::ssize(terms.back().letters) == value.rank(), "\"{}\" does not fit the shape {}", letters,
            value.shape());
    seen += terms.back().letters;
  }
  if (terms.empty() && operands.size() == 1 && operands[0].rank() == 0) terms.push_back({operands[0], ""});
  require(!terms.empty() && terms.size() == operands.size(), "\"{}\" has fewer terms than there are inputs", equation);
  const auto unnamed =
      std::ranges::count_if(kUnnamed, [&](char digit) { return seen.find(digit) != std::string::npos; });
  std::string wanted = spelled(arrow != std::string::npos ? equation.substr(arrow + 2) : "...", unnamed);
  for (char letter = 'A'; arrow == std::string::npos && letter <= 'z'; ++letter) {
    if (std::ranges::count(seen, letter) == 1) wanted += letter;
  }
  for (const char letter : wanted) {
    require(seen.find(letter) != std::string::npos && std::ranges::count(wanted, letter) == 1,
            "the result of \"{}\" has a letter twice, or one that no input has", equation);
  }
  for (Labelled& term : terms) term.drop_repeats();
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string needed = wanted;
    for (const Labelled& later : std::span(terms).subspan(i + 1)) needed += later.letters;
    terms[0] = contracted(terms[0], terms[i], needed);
  }
  return terms[0].arranged(wanted);
}

}  // namespace uncanny::graph
