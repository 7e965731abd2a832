// A matrix in compressed sparse columns, with duplicates and any order of rows allowed. Given a
// unit vector u it stands for (I - uuᵀ)·A, which is how an intercept leaves A sparse.
#pragma once

#include "design/design.hpp"
#include "design/trains.hpp"

namespace boxenet {

class SparseDesign final : public Design {
 public:
  // Entries of several vectors, side by side.
  using Lanes = Eigen::Array<double, 8, 1>;

  // The caller has checked the structure. `direction` is u, or null.
  SparseDesign(const double* values, const std::int32_t* rows, const std::int64_t* starts, Index m,
               Index n, const double* direction = nullptr, int threads = 1);

  void survey(const Survey& survey) const override;
  void advance(const Move* moves, Index count) const override;
  std::unique_ptr<Columns> columns(Precision precision) const override;
  std::unique_ptr<Columns> special_columns() const override;
  void arrange(Indices& columns) const;
  void column_gram(Precision precision, const double* norms, Slab<double>& gram) const override;
  void row_gram(const double* scales, Slab<double>& gram) const override;
  // v += amount·u
  template <class V>
  void add_direction(const V amount, V* v) const {
    for (Index i = 0; direction_ && i < m; ++i) v[i] += direction_[i] * amount;
  }
  // Aᵀv for each lane of v, in one pass.
  void correlate(const Lanes* v, Lanes* correlation) const;
  const Trains& trains() const { return trains_; }
  Index entry_count() const { return starts_[n]; }
  bool is_mostly_ordered() const { return is_mostly_ordered_; }
  // Each uᵀa_j, or null without u.
  const double* along() const { return direction_ ? along_.data() : nullptr; }
  bool suits_skimming() const override { return !cancels_; }
  bool is_dense() const override { return false; }
  double pass_cost() const override { return 1.0 * starts_[n] + 8.0 * n + 0.5 * m; }
  double gram_cost() const override;

  SparseColumn column(Index j) const {
    const Index count = along_.empty() || !parallel_[j] ? starts_[j + 1] - starts_[j] : 0;
    return {values_ + starts_[j], rows_ + starts_[j], count, along_.empty() ? 0 : along_[j],
            count == m && are_full_ordered_ ? m : 0};
  }

  // Whether test(column, the one before it) holds for most columns of a sample, and for most of its
  // entries. Either alone could be swayed: by an identity block, or by one full column.
  template <class Test>
  bool mostly(Test&& test) const {
    Index columns = 0, entries = 0;
    // About 60 columns. An odd stride does not stay on one edge of an image of even width.
    for (Index j = 1; j < n; j += n / 60 | 1) {
      const SparseColumn a = column(j), before = column(j - 1);
      if (a.count == 0) continue;
      const Index vote = test(a, before) ? 1 : -1;
      columns += vote;
      entries += vote * a.count;
    }
    return columns > 0 && entries > 0;
  }

 private:
  void centre();
  template <class Body>
  void each_part(Index entries_per_part, Body&& body) const;
  void subtract(const double* step, double* v) const;
  template <bool kSquares>
  void correlate(const double* residual, double* correlation, double* squares) const;

  void correlate(const Indices& wanted, const double* residual, double* correlation) const;
  template <bool kSquares>
  double read(Index j, const double* v, double along, Index ahead, double* square) const;
  void read_train(Index first, Index last, const double* v, double along, double* products) const;
  void measure_train(Index first, Index last, double* squares, std::vector<double>& zeros) const;
  bool suits_runs(Index j) const;
  bool is_ordered(Index first, Index last) const;
  double centred_square(const SparseColumn& a, std::vector<double>& zeros) const;

  const double* values_;
  const std::int32_t* rows_;
  const std::int64_t* starts_;
  const double* direction_;
  Trains trains_;
  std::vector<double> along_;
  std::vector<char> parallel_;  // to u, up to rounding: such a column reads as empty
  bool is_mostly_ordered_ = false;
  bool are_full_ordered_ = false;  // all columns with m entries have them in order
  bool cancels_ = false;           // centring takes most of some other column away
};

}  // namespace boxenet
