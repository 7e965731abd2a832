// A Gaussian matrix that is drawn one product at a time, exactly in law at its finite size.
//
// Rotating the rows of A changes neither its law nor any least-squares problem, so rotate them
// until the j-th new direction q_j (orthonormal, j from 0) has its image in the first j + 1 rows.
// This is Bartlett's decomposition: with g_j normal and P_j the projection on q_0 … q_j,
//   row j of A = χ(m - j)·q_j + (I - P_j)·g_j,
// and each row not yet drawn is (I - P)·g, with no part in any product so far. So a vector on the
// side of the rows is as short as the number of directions, and a direction costs two long vectors.
//
// The directions are stored as they came, w_j, with a triangle T that makes Q = W·Tᵀ orthonormal.
// Only a direction that would leave T ill-conditioned is orthogonalised in full before it is kept.
#pragma once

#include <optional>

#include "simulation/history.hpp"
#include "simulation/stream.hpp"

namespace boxenet {

class ImplicitMatrix {
 public:
  // Writes `count` entries of a vector v from `first` on, given the same entries of Aᵀq.
  using Writer = std::function<void(Index first, Index count, const double* back, double* v)>;

  ImplicitMatrix(Index columns, MemoryGuard guard) : history_(columns, std::move(guard)) {}

  // Starts a new matrix with independent N(0, deviation²) entries.
  void reset(Index rows, double deviation, const Stream& stream);

  Index rows() const { return rows_; }
  Index columns() const { return history_.length(); }
  Index rank() const { return history_.size(); }
  double bytes() const { return history_.bytes(); }

  // Two products in one pass over memory: Aᵀq, and Av for the v that `write` makes from it. q has
  // rank() entries or none, and Av has the new rank(); the rest of each is 0.
  Reals multiply(const Reals& q, const Writer& write);

  // Av, for a v that is a combination of earlier ones. It draws nothing.
  Reals recall(const Writer& write);

  // Draws the remaining rows. Column i of the result is row i of the matrix.
  Slab<double> complete() const;

 private:
  Reals drawn_rows_times(const History::Overlaps& overlaps) const;
  double add_direction(const History::Overlaps& overlaps);

  History history_;
  Triangle basis_;      // T
  Triangle rows_in_w_;  // C, where row j of A is g_j + Σ C_ji·w_i
  Reals w_squared_;     // |w_j|²
  Index rows_ = 0;
  double deviation_ = 1;
  std::optional<Stream> stream_;
};

}  // namespace boxenet
