// All that the solvers know of a matrix. Costs are rough nanoseconds: fixed constants that steer
// the choice of method, so that no result depends on a clock.
#pragma once

#include <memory>

#include "core/slab.hpp"

namespace boxenet {

enum class Precision { kShort, kDouble };

// So few columns are always taken all at once, in doubles.
inline constexpr Index kFewColumns = 48;

// AᵀA on a set of columns, numbered by slot. A vector p is applied by building its image, which
// is A·p or AᵀA·p as the implementation prefers.
class Curvature {
 public:
  virtual ~Curvature() = default;
  virtual Index image_size() const = 0;
  virtual void add(Index slot, double amount, double* image) const = 0;  // p[slot] += amount
  virtual double read(Index slot, const double* image) const = 0;        // (AᵀA·p)[slot]
  virtual double inner(const double* p, const double* p_image,
                       const double* q_image) const = 0;  // pᵀAᵀA·q
  virtual double column_cost() const = 0;                 // of one read and one add
};

// Chosen columns of a design, held where they are quick to reach.
class Columns : public Curvature {
 public:
  // Puts columns in the order in which sweeps over them are quickest.
  virtual void arrange(Indices&) const {}
  virtual void append(const Indices& columns, const double* all_norms) = 0;
  virtual void remove(Index slot) = 0;  // the last column takes its place
  // Sets gram(i, j) = a_iᵀa_j for all i ≤ j with j ≥ first. It may start at an earlier column, and
  // returns the one that it started at.
  virtual Index products(Index first, Slab<double>& gram) const = 0;
  virtual double product_cost() const = 0;  // of one such entry
  // Applies any centring to an image in place, after which its first m entries are A·p.
  virtual void centre(double*) const {}
};

// What the first pass finds: Aᵀy and each |a_j|².
struct Survey {
  const double* y;
  double *correlation, *squares;
};

class Shadow;

// residual -= A·step, then correlation = Aᵀ·residual. A null step or correlation is skipped.
struct Move {
  const double* step;
  double* residual;
  double* correlation;
  const Indices* wanted = nullptr;  // if given, other columns' correlations may be left as they are
};

// Where a step is not 0.
template <class T>
Indices support(const T* step, Index n) {
  Indices moved(step ? n - std::count(step, step + n, T{0}) + 1 : 0);
  Index count = 0;
  // Where few have moved, most runs are passed over whole.
  constexpr Index kRun = 16;
  for (Index first = 0; count + 1 < length(moved); first += kRun) {
    if (first + kRun <= n && std::count(step + first, step + first + kRun, T{0}) == kRun) continue;
    for (Index j = first; j < std::min(n, first + kRun); ++j) {
      moved[count] = j;
      count += step[j] != 0;
    }
  }
  moved.resize(count);
  return moved;
}

class Design {
 public:
  Design(Index rows, Index columns, int threads) : m(rows), n(columns), threads(threads) {}
  virtual ~Design() = default;

  const Index m, n;
  int threads;

  virtual void survey(const Survey& survey) const = 0;
  // The same pass, which also makes a 16-bit copy. If that would not pay, or would take over
  // `share` of the design's own size, it does nothing and returns null.
  virtual std::shared_ptr<Shadow> shade(const Survey&, double /*share*/) const { return nullptr; }
  // Several moves, all with the same parts null, may share one pass.
  virtual void advance(const Move* moves, Index count) const = 0;
  // Of copying this many scattered columns.
  virtual double gather_cost(Index count) const { return pass_cost() * count / n; }
  virtual std::unique_ptr<Columns> columns(Precision precision) const = 0;
  // A form that suits a single solve better than those, or null.
  virtual std::unique_ptr<Columns> special_columns() const { return nullptr; }
  // The upper triangle of AᵀA.
  virtual void column_gram(Precision precision, const double* norms, Slab<double>& gram) const = 0;
  // The upper triangle of A·diag(scales)²·Aᵀ.
  virtual void row_gram(const double* scales, Slab<double>& gram) const = 0;

  bool is_tall() const { return m >= 8 * n; }
  // On fewer columns or entries, 16-bit copies save less than the extra round that their rounding
  // costs.
  bool is_worth_shorts() const { return is_dense() && n > kFewColumns && 1.0 * m * n >= 1.5e4; }

  // Whether single columns are as quick to read as in a pass, and images as exact as residuals.
  virtual bool suits_skimming() const { return false; }
  virtual bool is_dense() const = 0;
  virtual double pass_cost() const = 0;
  virtual double gram_cost() const = 0;  // of column_gram(), in doubles
};

}  // namespace boxenet
