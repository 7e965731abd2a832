// Partial passes over a sparse matrix, which read only the columns that may want to move.
#pragma once

#include "solvers/trend.hpp"
#include "solvers/working_set.hpp"

namespace boxenet {

// Applies the step that the set has stored, and renews the correlations and the certificate.
// `has_latest` says that the subproblem's correlations are those at its x. After a rough round no
// outsider is skipped.
void skim(WorkingSet& set, State& state, const Penalty& penalty, Trend& trend, bool has_latest,
          bool is_rough);

}  // namespace boxenet
