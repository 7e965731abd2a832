#include "solvers/solve.hpp"

#include "core/threads.hpp"
#include "solvers/admm.hpp"
#include "solvers/descent.hpp"

namespace boxenet {
namespace {

// Everything that one solve allocates, kept for the next.
struct Workspace {
  Matrix matrix;
  State state;
  Descent descent;

  Outcome solve(const Design& design, const double* y, const Penalty& penalty,
                const Options& options, double shadow, double* x) {
    state.start(matrix, design, y, x, penalty, shadow);
    if (options.method == Method::kAdmm && !state.finished(options)) {
      const SmallerGram gram(matrix);
      Admm(matrix, gram).solve(state, penalty, options);
    }
    descent.open(matrix);
    descent.solve(state, penalty, options);
    return state.outcome();
  }
};

// Right-hand sides that are solved in step, so that they share each pass over the matrix.
class Group {
 public:
  static constexpr Index kLargest = 16;

  // Each side may come to hold columns, a Gram matrix and a factor of its own.
  static Index largest_for(const Design& design) {
    constexpr double kBytes = 3e8;
    const double size = std::min({design.n, 2 * design.m, kLargestGram});
    const Index fitting = static_cast<Index>(kBytes / (size * (16 * size + 2.0 * design.m)));
    return design.is_dense() ? std::clamp<Index>(fitting, 1, kLargest) : 1;
  }

  void solve(const Matrix& matrix, const SmallerGram* gram, const Batch& batch,
             const Penalty& penalty, const Options& options) {
    const Design& design = *matrix.design;
    moves_.clear();
    for (Index k = 0; k < batch.count; ++k) {
      states_[k].open(matrix, batch.y + k * design.m, batch.x + k * design.n);
      moves_.push_back({nullptr, states_[k].residual.data(), states_[k].correlation.data()});
    }
    design.advance(moves_.data(), batch.count);
    for (Index k = 0; k < batch.count; ++k) {
      descents_[k].open(matrix);
      if (states_[k].enter(penalty)) {
        moving_.push_back(k);
      } else {
        states_[k].settle(penalty);
      }
    }
    advance(design, penalty);
    if (gram) {
      Admm admm(matrix, *gram);
      for (Index k = 0; k < batch.count; ++k) admm.solve(states_[k], penalty, options);
    }
    for (bool open = true; open; advance(design, penalty)) {
      open = false;
      for (Index k = 0; k < batch.count; ++k) {
        if (states_[k].finished(options)) continue;
        open = true;
        descents_[k].improve(states_[k], penalty, options);
        if (states_[k].needs_pass) moving_.push_back(k);
      }
    }
    for (Index k = 0; k < batch.count; ++k) batch.outcomes[k] = states_[k].outcome();
  }

 private:
  void advance(const Design& design, const Penalty& penalty) {
    if (moving_.empty()) return;
    moves_.clear();
    for (Index k : moving_) moves_.push_back(states_[k].move(penalty));
    design.advance(moves_.data(), length(moves_));
    for (Index k : moving_) states_[k].settle(penalty);
    moving_.clear();
    check_interrupt();
  }

  std::array<State, kLargest> states_;
  std::array<Descent, kLargest> descents_;
  std::vector<Move> moves_;
  Indices moving_;
};

}  // namespace

Outcome solve(const Design& design, const double* y, const Penalty& penalty, const Options& options,
              double* x, double* correlation) {
  Workspace workspace;
  // A screen leaves some correlations rough. A shadow would then have saved no pass.
  const double shadow = correlation ? kNoShadow : shadow_share(options);
  const Outcome outcome = workspace.solve(design, y, penalty, options, shadow, x);
  if (correlation && workspace.state.source == State::Source::kScreen) workspace.state.correlate();
  if (correlation) std::copy_n(workspace.state.correlation.begin(), design.n, correlation);
  return outcome;
}

void solve_sides(Design& design, const Batch& batch, const Penalty& penalty,
                 const Options& options) {
  Matrix matrix;
  const bool shares_gram = Descent::prefers_whole_gram(design, batch.count);
  matrix.survey(design, batch.y, penalty, shares_gram ? kNoShadow : shadow_share(options),
                Reals(design.n).data());
  Gram whole;
  std::optional<SmallerGram> smaller;
  if (options.method == Method::kAdmm) {
    smaller.emplace(matrix);
  } else if (shares_gram) {
    whole.take_all(design, Precision::kDouble, matrix.norms.data());
    matrix.gram = &whole;
  }
  const int threads = std::exchange(design.threads, 1);

  // The groups follow from the shapes alone, so that no answer depends on the number of threads.
  const Index most = Group::largest_for(design);
  const Index size = std::clamp<Index>(batch.count / 2, 1, most),
              count = (batch.count + size - 1) / size;
  std::vector<Group> groups(std::min<Index>(threads, count));
  parallel_for(count, threads, [&](Index group, int worker) {
    const Index first = group * size;
    const Batch part{std::min(size, batch.count - first), batch.y + first * design.m,
                     batch.x + first * design.n, batch.outcomes + first};
    groups[worker].solve(matrix, smaller ? &*smaller : nullptr, part, penalty, options);
  });
}

void solve_stack(const std::function<std::unique_ptr<Design>(Index)>& design_of, const Batch& batch,
                 const Penalty& penalty, const Options& options, int threads) {
  // Neighbouring problems go to one thread, which then reads memory in order.
  const Index run = std::clamp<Index>(batch.count / (8 * threads), 1, 16);
  const Index count = (batch.count + run - 1) / run;
  std::vector<Workspace> workspaces(std::min<Index>(threads, count));
  parallel_for(count, threads, [&](Index task, int worker) {
    for (Index k = task * run; k < std::min(batch.count, (task + 1) * run); ++k) {
      const std::unique_ptr<Design> design = design_of(k);
      batch.outcomes[k] =
          workspaces[worker].solve(*design, batch.y + k * design->m, penalty, options,
                                   shadow_share(options), batch.x + k * design->n);
    }
  });
}

}  // namespace boxenet
