// Which coefficients should enter the working set, and which may leave it.
#pragma once

#include "solvers/problem.hpp"

namespace boxenet {

class Selection {
 public:
  // Ranks every coefficient, at the state's x and the given correlation. `members` is the set.
  void rank(const Matrix& matrix, const State& state, const double* correlation,
            const Penalty& penalty, const Indices& members);
  // Fills `entering` with the free outsiders, and with up to `most` others, the most eager first.
  void choose(Index most);
  // Fills it with every outsider.
  void choose_all();
  // Whether coefficient j is well short of wanting to move.
  bool is_idle(Index j) const { return eagerness_[j] < -1.5 * margin_; }

  // Whether an outsider is more eager than every member.
  bool has_outstanding() const;

  // What moving each coefficient alone would gain, summed.
  double gain() const { return gain_; }

  Indices entering;       // in rising order
  Index violators = 0;    // outsiders that want to move
  double among_free = 0;  // the part of the gain that free members have

 private:
  void list_candidates(const State& state, const double* correlation, const Penalty& penalty,
                       double nu);
  void take_most_eager(const Indices& side, Index count);

  // How far a_jᵀr lies beyond the range that holds x_j still, over |a_j|. Negative within it.
  Reals eagerness_, keys_;
  std::vector<char> member_;
  // Under a total no coefficient can rise unless another falls, so those that would fall have a
  // list, and half of the places, to themselves.
  std::array<Indices, 2> candidates_;
  Indices free_;
  double gain_ = 0, margin_ = 0, most_eager_member_ = 0;
  Index most_useful_ = 0;  // of the candidates
};

}  // namespace boxenet
