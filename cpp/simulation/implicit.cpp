#include "simulation/implicit.hpp"

#include <cmath>

#include "core/threads.hpp"
#include "design/products.hpp"

namespace boxenet {
namespace {

// The longest row of T, with the w_j scaled to unit length. Q is then orthonormal to about this
// number squared, in roundings. The steps of message passing are nearly orthogonal by nature.
constexpr double kMostAmplification = 32;

// What is left of a vector outside the span is rounding error below this share of its length.
constexpr double kNegligible = 1e-13;

constexpr Index kRowsAtOnce = 192;

View<double> view(Slab<double>& slab, Index rows, Index columns) {
  return {slab.column(0), rows, columns, slab.stride()};
}

}  // namespace

void ImplicitMatrix::reset(Index rows, double deviation, const Stream& stream) {
  rows_ = rows, deviation_ = deviation, stream_ = stream;
  history_.clear(), basis_.clear(), rows_in_w_.clear(), w_squared_.clear();
}

Reals ImplicitMatrix::drawn_rows_times(const History::Overlaps& overlaps) const {
  Reals product = rows_in_w_.times(overlaps.w_w);
  for (Index j = 0; j < rank(); ++j) product[j] += overlaps.g_w[j];
  return product;
}

Reals ImplicitMatrix::multiply(const Reals& q, const Writer& write) {
  const History::Overlaps& overlaps = history_.sweep(
      q.empty() ? q : rows_in_w_.transposed_times(q), q,
      [&](Index first, Index count, const double* back, History::Tile& draft) {
        write(first, count, back, draft.w);
        stream_->fill(Ensemble::kGaussian, static_cast<float>(deviation_), draft.g, History::kTile);
      });
  Reals product = drawn_rows_times(overlaps);
  if (rank() < std::min(rows(), columns())) {
    if (const double entry = add_direction(overlaps); entry > 0) product.push_back(entry);
  }
  return product;
}

Reals ImplicitMatrix::recall(const Writer& write) {
  return drawn_rows_times(
      history_.sweep({}, {}, [&](Index first, Index count, const double* zeros, auto& draft) {
        write(first, count, zeros, draft.w);
        std::fill_n(draft.g, count, 0.f);
      }));
}

// Keeps the draft and draws its row. Returns that row times the draft, or 0 if it adds nothing.
// `overlaps` is the history's own, so each further sweep updates it.
double ImplicitMatrix::add_direction(const History::Overlaps& overlaps) {
  const Index k = rank();
  const double negligible = kNegligible * kNegligible * overlaps.w_w[k];
  Reals t;         // the new row of T
  double outside;  // the squared length of the draft's part outside the span
  for (;;) {
    if (!(overlaps.w_w[k] > negligible)) return 0;  // which also turns away overflow and NaN
    const Reals inside = basis_.times(overlaps.w_w);
    outside = overlaps.w_w[k] - squared_norm(inside);
    t = basis_.transposed_times(inside);
    double spread = overlaps.w_w[k];
    for (Index j = 0; j < k; ++j) spread += t[j] * t[j] * w_squared_[j];
    if (spread <= kMostAmplification * kMostAmplification * outside) break;
    history_.sweep(t, {}, [](Index, Index count, const double* projection, auto& draft) {
      for (Index i = 0; i < count; ++i) draft.w[i] -= projection[i];
    });
  }
  const double norm = std::sqrt(outside);
  t.push_back(-1);
  for (double& entry : t) entry /= -norm;
  basis_.append(t);
  w_squared_.push_back(overlaps.w_w[k]);

  const double diagonal = deviation_ * std::sqrt(stream_->chi_squared(rows_ - k));
  Reals row_in_q = basis_.times(overlaps.w_g);
  for (double& entry : row_in_q) entry = -entry;
  row_in_q[k] += diagonal;
  rows_in_w_.append(basis_.transposed_times(row_in_q));
  history_.keep_draft();
  return diagonal * norm;
}

Slab<double> ImplicitMatrix::complete() const {
  const Index k = rank(), n = columns();
  Slab<double> A(n, rows_), W(n, k + 1), Q(n, k + 1);
  for (Index j = 0; j < k; ++j) {
    for_blocks(n, [&](Index first, Index count) {
      const History::Tile& pair = history_.at(j, first / History::kTile);
      std::copy_n(pair.w, count, &W(first, j));
      std::copy_n(pair.g, count, &A(first, j));
    });
    std::fill_n(Q.column(j), n, 0.0);
  }

  Reals weights;
  const auto add_w_times = [&](const Triangle& triangle, View<double> out) {
    for (Index top = 0; top < k; top += kRowsAtOnce) {
      check_interrupt();
      const Index count = std::min(kRowsAtOnce, k - top), depth = top + count;
      weights.assign(depth * count, 0.0);
      for (Index i = 0; i < count; ++i) {
        std::copy_n(triangle.row(top + i), top + i + 1, &weights[i * depth]);
      }
      add_product(view(W, n, depth), {weights.data(), depth, count, depth}, 1,
                  out.block(0, top, n, count));
    }
  };
  add_w_times(rows_in_w_, view(A, n, k));
  add_w_times(basis_, view(Q, n, k));

  Stream stream = *stream_;
  std::vector<float> g(n);
  for (Index top = k; top < rows_; top += kRowsAtOnce) {
    check_interrupt();
    const View<double> block =
        view(A, n, rows_).block(0, top, n, std::min(kRowsAtOnce, rows_ - top));
    for (Index i = 0; i < block.columns; ++i) {
      stream.fill(Ensemble::kGaussian, static_cast<float>(deviation_), g.data(), n);
      std::copy(g.begin(), g.end(), &block(0, i));
    }
    if (k == 0) continue;
    weights.assign(k * block.columns, 0.0);
    const View<double> inside{weights.data(), k, block.columns, k};
    add_product(view(Q, n, k).t(), block, 1, inside);
    add_product(view(Q, n, k), inside, -1, block);
  }
  return A;
}

}  // namespace boxenet
