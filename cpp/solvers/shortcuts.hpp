// Ways to bring a state's correlations and certificate up to date without a pass over the design.
#pragma once

#include "solvers/trend.hpp"
#include "solvers/working_set.hpp"

namespace boxenet {

// From the Gram matrix of a whole set, with a bound on its error. Returns false if a pass is needed
// after all, as that error could sway a gap of `tol`. Needs set.can_infer().
bool infer(WorkingSet& set, State& state, const Penalty& penalty, double tol);

// From the shadow likewise, for the one round since a pass. That round must have ended with the
// subproblem's correlations. Needs set.can_estimate(), and no total.
bool infer_from_shadow(WorkingSet& set, State& state, const Penalty& penalty, double tol);

// From the shadow. It is quick, and certifies nothing. Needs set.can_estimate().
void estimate(WorkingSet& set, State& state);

// From exact copies of the set's columns, and the matrix's shadow. A column joins the set unless
// the shadow proves that it adds nothing to the certificate. Needs set.can_screen().
void screen(WorkingSet& set, State& state, const Penalty& penalty, Trend& trend);

}  // namespace boxenet
