#include "solvers/subproblem.hpp"

namespace boxenet {

namespace {

// A large set's arrays lie outside the cache, so a value that all share is held once.
void hold(Field& field, const Reals& values, const Field& whole) {
  if (whole.is_uniform() && length(values) > Field::kBlock) {
    field = values[0];
  } else {
    field.view(values.data());
  }
}

}  // namespace

void Subproblem::load(const Matrix& matrix, const State& state, const Penalty& whole) {
  for (auto* values : {&x, &base, &l1, &l2, &lower, &upper, &norm, &square, &inverse, &latest}) {
    values->resize(size());
  }
  step.assign(size(), 0);
  double sum = 0, inside = 0;
  for (Index i = 0; i < size(); ++i) {
    const Index j = index[i];
    const Term g = whole[j];
    l1[i] = g.l1, l2[i] = g.l2, lower[i] = g.lower, upper[i] = g.upper;
    sum += x[i] = state.x[j];
    inside += g.value(x[i]);
    base[i] = state.correlation[j];
    norm[i] = matrix.rounding_norms[j];
    square[i] = matrix.squares[j];
  }
  for (Index i = 0; i < size(); ++i) inverse[i] = 1 / (square[i] + l2[i]);
  penalty.l1 = penalty.l2 = 1;
  hold(penalty.lower, lower, whole.lower);
  hold(penalty.upper, upper, whole.upper);
  hold(penalty.l1_weights, l1, whole.l1_weights);
  hold(penalty.l2_weights, l2, whole.l2_weights);
  penalty.total = whole.total ? std::optional(sum) : std::nullopt;
  residual_squared = state.residual_squared;
  target_squared = state.target_squared;
  outside = std::max(0.0, state.certificate.objective - residual_squared - inside);
  multiplier = state.multiplier;
  shared_square = matrix.shared_square;
  curvature = nullptr;
}

void Subproblem::store(State& state) {
  for (Index i = 0; i < size(); ++i) {
    const Index j = index[i];
    // The step keeps what x's last digit lost, and nothing more.
    const double change = x[i] - state.x[j];
    state.step[j] += std::abs(step[i] - change) <= 2 * kEpsilon * std::abs(x[i]) ? step[i] : change;
    state.x[j] = x[i];
    // A coefficient that came and went leaves no trace, so no pass reads its column for it.
    if (x[i] == 0 && std::abs(state.step[j]) < 8 * kEpsilon * std::abs(change)) state.step[j] = 0;
    state.needs_pass |= step[i] != 0 || change != 0;
  }
}

void Subproblem::use(const Curvature& model) {
  curvature = &model;
  magnification = 1;
  image_of_step(model, image);
}

void Subproblem::image_of_step(const Curvature& model, Reals& out) const {
  out.assign(model.image_size(), 0);
  for (Index i = 0; i < size(); ++i) {
    if (step[i] != 0) model.add(i, step[i], out.data());
  }
}

double Subproblem::reach() const { return (entries(norm) * entries(step).abs()).sum(); }

double Subproblem::drift() const {
  Reals error;
  image_of_step(*curvature, error);
  add_line(image.data(), -1, length(image), error.data());
  double sum = 0;
  for (Index i = 0; i < size(); ++i)
    sum += std::pow(curvature->read(i, error.data()), 2) * inverse[i];
  return sum;
}

void Subproblem::move_to(const double* next, const double* change, double blur) {
  for (Index i = 0; i < size(); ++i) step[i] += next[i] - x[i];
  std::copy_n(next, size(), x.begin());
  magnification += blur;
  add_line(change, 1, length(image), image.data());
}

Certificate Subproblem::certificate() {
  Iterate at = refresh();
  Reals spared;
  if (spares_loose) {
    for (Index i = 0; i < size(); ++i) spared.push_back(term(i).is_loose() ? 0 : latest[i]);
    at.correlation = spared.data();
  }
  return certify(at, penalty, Field(norm.data()));
}

Iterate Subproblem::refresh() {
  double fall = 0;
  for (Index i = 0; i < size(); ++i) {
    latest[i] = correlation(i);
    fall += step[i] * (base[i] + latest[i]);
  }
  Iterate at{size(), x.data(), latest.data(), std::max(0.0, residual_squared - fall),
             target_squared};
  if (penalty.total) multiplier = at.multiplier = best_multiplier(at, penalty, Field(norm.data()));
  return at;
}

}  // namespace boxenet
