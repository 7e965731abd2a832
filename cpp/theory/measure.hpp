// A prior as the core integrates it: a list of Gaussians and atoms, and a tree of panels that
// stands for a density or for very many atoms.
//
// Each integrand is a quadratic in X0, except near a few points, where it turns on the scale of
// the noise. A panel holds the Gauss rule of the mass within it, which is exact to rounding if the
// panel is far from those points or narrow beside the noise. Otherwise its children take over, so
// the cost hardly depends on the number of atoms or on the noise.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <vector>

#include "core/types.hpp"
#include "theory/lanes.hpp"

namespace boxenet::theory {

// N(mean, variance) with probability `weight`, in each lane. A symbol of a discrete prior also
// knows the values in (floor, ceiling] that round to it.
struct Components {
  Lanes weight{}, mean{}, variance{}, floor{}, ceiling{};
};

// The integrand turns where scale·X0 is within a few times `noise` of one of the points.
struct Turns {
  std::array<double, 4> points;
  double scale, noise;
  double from = -kInfinity, to = kInfinity;  // it is 0 for X0 outside these
};

struct Panel {
  Lanes nodes, weights;
  double from, to;    // infinite if the rule must not be used
  Index first, last;  // the children; equal in a leaf
};

class Tree {
 public:
  // The leaves come first and the root last. A density has Legendre coefficients for each leaf;
  // without them, the leaves' nodes are the atoms themselves.
  Tree(std::vector<Panel> panels, std::vector<Lanes> densities, const Lanes& legendre_nodes,
       const Lanes& legendre_weights);

  // Calls add(components) with atoms that together stand for the tree.
  template <class Add>
  void visit(const Turns& turns, Add&& add) const {
    Components atoms;
    descend(length(panels_) - 1, turns, atoms, add);
  }

 private:
  // In units of the noise: 16 Gauss nodes integrate Φ over kWidth to 1e-15, and Q(kReach) = 1e-19.
  static constexpr double kWidth = 5, kReach = 9;

  static bool suffices(const Panel& panel, const Turns& turns);
  static double next_cut(const Panel& leaf, double from, const Turns& turns);
  void sample_density(Index leaf, double from, double to, Components& atoms) const;

  template <class Add>
  void descend(Index k, const Turns& turns, Components& atoms, Add& add) const {
    const Panel& panel = panels_[k];
    if (panel.to < turns.from || panel.from > turns.to) return;
    const bool leaf = panel.first == panel.last;
    if ((leaf && densities_.empty()) || suffices(panel, turns)) {
      atoms.mean = panel.nodes;
      atoms.weight = panel.weights;
      add(atoms);
    } else if (!leaf) {
      for (Index child = panel.first; child < panel.last; ++child)
        descend(child, turns, atoms, add);
    } else {
      for (double from = panel.from, to; from < panel.to; from = to) {
        to = next_cut(panel, from, turns);
        sample_density(k, from, to, atoms);
        add(atoms);
      }
    }
  }

  std::vector<Panel> panels_;
  std::vector<Lanes> densities_;
  Lanes legendre_nodes_, legendre_weights_;
};

struct Measure {
  // For symbols, the means must be sorted.
  Measure(const double* weights, const double* means, const double* variances, Index count,
          std::shared_ptr<const Tree> tree);

  Index count;
  std::vector<Components> blocks;  // the last one is padded with weights of 0
  std::shared_ptr<const Tree> tree;
};

}  // namespace boxenet::theory
