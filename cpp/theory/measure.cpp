#include "theory/measure.hpp"

#include <utility>

namespace boxenet::theory {

Tree::Tree(std::vector<Panel> panels, std::vector<Lanes> densities, const Lanes& legendre_nodes,
           const Lanes& legendre_weights)
    : panels_(std::move(panels)),
      densities_(std::move(densities)),
      legendre_nodes_(legendre_nodes),
      legendre_weights_(legendre_weights) {}

bool Tree::suffices(const Panel& panel, const Turns& turns) {
  const double from = turns.scale * panel.from, to = turns.scale * panel.to;
  const double reach = kReach * turns.noise;
  if (!std::isfinite(to - from)) return false;
  if (to - from <= kWidth * turns.noise) return true;
  return std::none_of(turns.points.begin(), turns.points.end(),
                      [&](double point) { return from < point + reach && point - reach < to; });
}

// The end of the longest stretch from `from` that is narrow or far from every turn.
double Tree::next_cut(const Panel& leaf, double from, const Turns& turns) {
  // A stretch must be longer than the spacing of doubles, or the walk would not advance.
  const double least = 4 * kEpsilon * std::max(std::abs(leaf.from), std::abs(leaf.to));
  const double noise = std::max(least, turns.noise / turns.scale);
  double to = leaf.to;
  for (const double point : turns.points) {
    const double turn = point / turns.scale;
    if (from < turn + kReach * noise) {
      to = std::min(to, std::max(turn - kReach * noise, from + kWidth * noise));
    }
  }
  return to;
}

void Tree::sample_density(Index leaf, double from, double to, Components& atoms) const {
  const Panel& panel = panels_[leaf];
  const Lanes& coefficients = densities_[leaf];
  const double half = 0.5 * (to - from), stretch = 2 / (panel.to - panel.from);
  atoms.mean = lanes_of([&](int i) { return from + half * (1 + legendre_nodes_[i]); });
  const Lanes t = lanes_of([&](int i) { return (atoms.mean[i] - panel.from) * stretch - 1; });
  Lanes older = repeated(0), legendre = repeated(1), density = repeated(0);
  for (int k = 0; k < kLanes; ++k) {
    const double share = k / (k + 1.0);
    each_lane([&](int i) {
      density[i] += coefficients[k] * legendre[i];
      const double next = (1 + share) * t[i] * legendre[i] - share * older[i];
      older[i] = legendre[i];
      legendre[i] = next;
    });
  }
  atoms.weight = lanes_of(
      [&](int i) { return density[i] > 0 ? half * legendre_weights_[i] * density[i] : 0; });
}

Measure::Measure(const double* weights, const double* means, const double* variances, Index count,
                 std::shared_ptr<const Tree> tree)
    : count(count), blocks((count + kLanes - 1) / kLanes), tree(std::move(tree)) {
  for (Index j = 0; j < count; ++j) {
    Components& block = blocks[j / kLanes];
    const int i = static_cast<int>(j % kLanes);
    block.weight[i] = weights[j];
    block.mean[i] = means[j];
    block.variance[i] = variances[j];
    block.floor[i] = j == 0 ? -kInfinity : 0.5 * (means[j - 1] + means[j]);
    block.ceiling[i] = j + 1 == count ? kInfinity : 0.5 * (means[j] + means[j + 1]);
  }
}

}  // namespace boxenet::theory
