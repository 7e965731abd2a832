// Partial passes over a sparse matrix, which read only the columns that may want to move.
//
// Let r₀ be the residual at the last whole pass, and d its move between two such passes, so that
// Aᵀr₀ and Aᵀd are known. Any r is r₀ - t·d - e, and a_jᵀr is then known to within |a_j|·|e|.
#pragma once

#include "solvers/working_set.hpp"

namespace boxenet {

class Skimmer {
 public:
  void clear() { between_.clear(); }
  // Applies the step that the set has stored, and renews the correlations and the certificate.
  // `has_latest` says that the subproblem's correlations are those at its x. After a rough round
  // no outsider is skipped.
  void skim(WorkingSet& set, State& state, const Penalty& penalty, bool has_latest, bool is_rough);

 private:
  void apply_image(WorkingSet& set, State& state);
  bool mark_few(const Indices& members, State& state, const Penalty& penalty);
  double estimate(State& state) const;

  Reals anchor_, since_;      // Aᵀr₀, and r₀ - r
  Reals response_, between_;  // Aᵀd, and d
  Reals marks_;               // 1 for each column that is to be read
};

}  // namespace boxenet
