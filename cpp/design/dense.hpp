// A dense matrix of floats or doubles in either order, read where it lies.
#pragma once

#include "design/design.hpp"
#include "design/view.hpp"

namespace boxenet {

enum class Order { kRows, kColumns };

template <class T>
class DenseDesign final : public Design {
 public:
  // `stride` is the distance between contiguous lines; 0 means that they touch.
  DenseDesign(const T* data, Index m, Index n, Order order, Index stride = 0, int threads = 1)
      : Design(m, n, threads),
        a_{data, m, n,
           stride                  ? stride
           : order == Order::kRows ? n
                                   : m,
           order == Order::kRows} {}

  // From now on the design stands for its columns less their means, which should not dwarf them.
  void centre(const double* means) { a_.means = means; }

  // Where the next matrix of a stack lies, in entries. It is fetched while this one is worked on.
  Index next = 0;

  void survey(const Survey& survey) const override;
  void advance(const Move* moves, Index count) const override;
  std::unique_ptr<Columns> columns(Precision precision) const override;
  void column_gram(Precision precision, const double* norms, Slab<double>& gram) const override;
  void row_gram(const double* scales, Slab<double>& gram) const override;
  std::shared_ptr<Shadow> shade(const Survey& survey, double share) const override;
  double gather_cost(Index count) const override {
    // Along a row, each entry costs a cache line.
    return Design::gather_cost(count) * (a_.transposed ? 64 / sizeof(T) : 1);
  }
  bool is_dense() const override { return true; }
  double pass_cost() const override;
  double gram_cost() const override { return 0.06 * n * pass_cost(); }

 private:
  template <bool kSquares>
  void pass_by_rows(const Move& move, double* squares) const;
  template <bool kSquares>
  void pass_by_columns(const Move& move, double* squares) const;
  void pass_by_bands(const Move& move, const Indices& moved) const;
  template <class Body>
  void sum_over_rows(double* correlation, double* squares, Body&& body) const;
  void subtract_step(const Move& move, const Indices& moved, Index top, Index height) const;
  void centre_correlation(const Move& move) const;
  void advance_together(const Move* moves, Index count) const;

  View<const T> a_;
};

}  // namespace boxenet
