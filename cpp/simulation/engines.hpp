// The two ways to run a trial. An engine keeps its memory from one trial to the next, and nothing
// else that could change a result.
#pragma once

#include "simulation/message_passing.hpp"

namespace boxenet {

// Draws a Gaussian matrix only as far as message passing asks for it.
class ImplicitEngine {
 public:
  ImplicitEngine(Index n, const MemoryGuard& guard)
      : guard_(guard), matrix_(n + 1, guard), solver_(n) {}

  Report run(const Setting& setting, const Stream& stream, const double* x0, double* x);

  // The last trial's problem, with the rest of its matrix drawn. A is stored by rows.
  struct Problem {
    Slab<double> A;
    Reals y;
  };
  Problem complete() const;

 private:
  MemoryGuard guard_;
  ImplicitMatrix matrix_;
  MessagePassing solver_;
};

// Draws the whole matrix, in single precision, for the dense solver.
class DenseEngine {
 public:
  DenseEngine(Ensemble ensemble, MemoryGuard guard)
      : ensemble_(ensemble), guard_(std::move(guard)) {}

  void draw(const Setting& setting, Stream stream, const double* x0);

  // Solves the problem last drawn, with this setting's penalty.
  Report run(const Setting& setting, double* x) const;

 private:
  Ensemble ensemble_;
  MemoryGuard guard_;
  Slab<float> A_;
  Index most_rows_ = 0;
  Reals y_;
};

// A trial whose A, by rows, and y the caller drew.
Report solve_given(const Setting& setting, const double* A, const double* y, double* x);

}  // namespace boxenet
