// Writing out an implicit matrix in full. It stands apart because matrix products compile slowly.
#include "core/threads.hpp"
#include "simulation/implicit.hpp"

namespace boxenet {
namespace {

constexpr Index kRowsAtOnce = 96;

}  // namespace

void ImplicitMatrix::complete(Index width, double* out) const {
  Stream stream = *stream_;
  const Index k = rank(), n = columns();
  Eigen::MatrixXd W(n, k), T = Eigen::MatrixXd::Zero(k, k);
  for (Index j = 0; j < k; ++j) {
    T.row(j).head(j + 1) = basis_.row(j);
    for_blocks(n, [&](Index first, Index count) {
      std::copy_n(history_.at(j, first / History::kTile).w, count, &W(first, j));
    });
  }

  // Every row is a normal vector plus a combination of the w_j. Here each stands as a column.
  Eigen::MatrixXd block, in_w, in_q;
  Eigen::VectorXf g(n);
  const auto write_rows = [&](Index begin, Index end, const auto& make) {
    for (Index top = begin; top < end; top += kRowsAtOnce) {
      check_interrupt();
      block.resize(n, std::min(kRowsAtOnce, end - top));
      make(top);
      block.noalias() += W * in_w;
      Eigen::Map<Eigen::MatrixXd>(out + top * width, width, block.cols()) = block.topRows(width);
    }
  };
  write_rows(0, k, [&](Index top) {
    in_w.setZero(k, block.cols());
    for (Index i = 0, j = top; i < block.cols(); ++i, ++j) {
      in_w.col(i).head(j + 1) = rows_in_w_.row(j);
      for_blocks(n, [&](Index first, Index count) {
        std::copy_n(history_.at(j, first / History::kTile).g, count, &block(first, i));
      });
    }
  });
  write_rows(k, rows_, [&](Index) {
    for (Index i = 0; i < block.cols(); ++i) {
      stream.fill(Ensemble::kGaussian, static_cast<float>(deviation_), g.data(), n);
      block.col(i) = g.cast<double>();
    }
    in_w.noalias() = W.transpose() * block;
    in_q.noalias() = T * in_w;
    in_w.noalias() = -T.transpose() * in_q;
  });
}

}  // namespace boxenet
