#include "design/dense.hpp"

#include "core/threads.hpp"
#include "design/packed.hpp"
#include "design/products.hpp"
#include "design/shadow.hpp"

namespace boxenet {
namespace {

// A pass is cut by the matrix's shape alone, so that sums do not depend on the number of threads.
// A part takes several times as long as starting a thread.
constexpr Index kEntriesPerPart = 1 << 19, kMostParts = 16;

// The processor fetches lines of this length ahead by itself.
constexpr Index kLongLine = 2048;

struct Parts {
  Parts(Index lines, Index line_length)
      : lines(lines),
        count(std::clamp<Index>(std::min(lines * line_length / kEntriesPerPart, lines / 64), 1,
                                kMostParts)) {}
  Index start(Index part) const { return part == count ? lines : lines * part / count / 8 * 8; }
  Index lines, count;
};

// The Gram matrix of `size` lines, packed one band at a time by pack(first, count, buffer).
template <class S, class Pack>
void banded_gram(Index depth, Index size, Pack&& pack, Slab<double>& gram, int threads) {
  const Index height = std::min<Index>(depth, 4096 / sizeof(S));
  Slab<S> buffer(height, size);
  gram.reserve(size, size);
  clear_products(0, size, gram);
  for (Index top = 0; top < depth; top += height) {
    if (top > 0) check_interrupt();
    const Index count = std::min(height, depth - top);
    pack(top, count, buffer);
    add_products(buffer, count, 0, size, gram, threads);
  }
}

// Row k of `out` becomes column j = columns[k] of a, times scales[j].
template <class T>
void gather_across(View<const T> a, const Index* columns, const double* scales, Index count,
                   Slab<double>& out) {
  const Index band = a.transposed ? 1 : 8, down = a.transposed ? a.stride : 1;
  for (Index top = 0; top < a.rows; top += band) {
    const Index height = std::min(band, a.rows - top);
    for (Index k = 0; k < count; ++k) {
      const T* from = &a(top, columns[k]);
      for (Index i = 0; i < height; ++i)
        out(k, top + i) = (from[i * down] - a.mean(columns[k])) * scales[columns[k]];
    }
  }
  clear_padding(out, count, 0, a.rows);
}

// Rows this short are multiplied where they lie, which for 64 × 32 took a quarter of the time.
constexpr Index kNarrow = 48;

template <class T>
void narrow_gram(View<const T> a, Index next, Slab<double>& gram) {
  constexpr Index kBand = 96, kWide = 8;
  const Index n = a.columns;
  gram.reserve(n, n + kWide);
  clear_products(0, n + kWide, gram);
  for (Index top = 0; top < a.rows; top += kBand) {
    const T *first = &a(top, 0), *last = &a(std::min(top + kBand, a.rows) - 1, 0);
    for (Index j = 0; j < n; j += kWide) {
      const auto at = group_of<kWide>(j, [&](Index k) { return std::min(k, n - 1); });
      lanes::each(0, std::min(n, j + kWide), [&](Index i, auto io) {
        lanes::Pack sum[kWide];
        lanes::unrolled<kWide>([&](auto k) { sum[k] = io.load(&gram(i, j + k)); });
        for (const T* row = first;; row += a.stride) {
          if (i == j) lanes::prefetch(row + i + next);
          const lanes::Pack entries = io.load(row + i);
          lanes::unrolled<kWide>(
              [&](auto k) { sum[k] += entries * static_cast<double>(row[at[k]]); });
          if (row == last) break;
        }
        lanes::unrolled<kWide>([&](auto k) { io.store(sum[k], &gram(i, j + k)); });
      });
    }
  }
}

}  // namespace

// Each row serves both products while it is in cache.
template <class T>
template <bool kSquares>
void DenseDesign<T>::pass_by_rows(const Move& move, double* squares) const {
  const Index count_moved = move.step ? n - std::count(move.step, move.step + n, 0.0) : 0;
  const bool scattered = count_moved * 8 < n;
  const Indices moved = support(scattered ? move.step : nullptr, n);
  const Parts parts(m, n);
  Reals partial((parts.count - 1) * n * (kSquares ? 2 : 1));
  const auto sums_of = [&](Index part) {
    return part ? &partial[(part - 1) * n] : move.correlation;
  };
  const auto squares_of = [&](Index part) {
    return part ? sums_of(part + parts.count - 1) : squares;
  };
  if (move.correlation) std::fill_n(move.correlation, n, 0.0);
  if (kSquares) std::fill_n(squares, n, 0.0);

  parallel_for(parts.count, threads, [&](Index part, int) {
    in_groups(parts.start(part), parts.start(part + 1), [&](Index top, auto count) {
      const auto rows = group_of<count()>(top, [&](Index i) { return a_.data + i * a_.stride; });
      double* residual = move.residual + top;
      if (count_moved > 0) {
        double change[count()] = {};
        if (!scattered) dots(rows, move.step, n, change);
        for (Index k = 0; k < length(moved); ++k) {
          for (std::size_t i = 0; i < count(); ++i)
            change[i] += rows[i][moved[k]] * move.step[moved[k]];
        }
        for (std::size_t i = 0; i < count(); ++i) residual[i] -= change[i];
      }
      if (!move.correlation) return;
      add_lines<kSquares, true>(rows, group_of<count()>(0, [&](Index i) { return residual[i]; }), n,
                                sums_of(part), kSquares ? squares_of(part) : nullptr,
                                top + 16 <= m ? 8 * a_.stride : 0);
    });
  });
  for (Index part = 1; move.correlation && part < parts.count; ++part) {
    add_line(sums_of(part), 1, n, move.correlation);
    if (kSquares) add_line(squares_of(part), 1, n, squares);
  }
}

template <class T>
template <bool kSquares>
void DenseDesign<T>::pass_by_columns(const Move& move, double* squares) const {
  const auto column = [&](Index j) { return a_.data + j * a_.stride; };
  const Indices moved = support(move.step, n);
  const Parts bands(m, std::min<Index>(length(moved), kEntriesPerPart / 1024));
  parallel_for(bands.count, threads, [&](Index band, int) {
    const Index top = bands.start(band);
    add_combination(
        length(moved), [&](Index k) { return column(moved[k]) + top; },
        [&](Index k) { return -move.step[moved[k]]; }, bands.start(band + 1) - top,
        move.residual + top);
  });
  if (!move.correlation) return;
  const Parts parts(n, m);
  parallel_for(parts.count, threads, [&](Index part, int) {
    in_groups(parts.start(part), parts.start(part + 1), [&](Index j, auto count) {
      dots<kSquares, true>(group_of<count()>(j, column), move.residual, m, move.correlation + j,
                           kSquares ? squares + j : nullptr,
                           j + 16 <= n && m < kLongLine ? 8 * a_.stride : 0);
    });
  });
}

template <class T>
void DenseDesign<T>::advance_together(const Move* moves, Index count) const {
  if constexpr (std::is_same_v<T, double>) {
    Slab<double> tall(m, count), wide(n, count);
    const View<double> residuals{tall.column(0), m, count, tall.stride()};
    const View<double> others{wide.column(0), n, count, wide.stride()};
    for (Index k = 0; k < count; ++k) std::copy_n(moves[k].residual, m, tall.column(k));
    if (moves->step) {
      for (Index k = 0; k < count; ++k) std::copy_n(moves[k].step, n, wide.column(k));
      add_product(a_, others, -1, residuals);
      for (Index k = 0; k < count; ++k) std::copy_n(tall.column(k), m, moves[k].residual);
    }
    if (!moves->correlation) return;
    std::fill_n(wide.column(0), wide.stride() * count, 0.0);
    add_product(a_.t(), residuals, 1, others);
    for (Index k = 0; k < count; ++k) std::copy_n(wide.column(k), n, moves[k].correlation);
  }
}

template <class T>
void DenseDesign<T>::survey(const double* y, double* correlation, double* squares) const {
  const Move move{nullptr, const_cast<double*>(y), correlation};  // without a step, y is only read
  a_.transposed ? pass_by_rows<true>(move, squares) : pass_by_columns<true>(move, squares);
  if (!a_.means) return;
  centre_correlation(move);
  for (Index j = 0; j < n; ++j) squares[j] -= m * a_.means[j] * a_.means[j];
}

template <class T>
void DenseDesign<T>::centre_correlation(const Move& move) const {
  add_line(a_.means, -Eigen::ArrayXd::Map(move.residual, m).sum(), n, move.correlation);
}

template <class T>
void DenseDesign<T>::advance(const Move* moves, Index count) const {
  const Move* const end = moves + count;
  for (const Move* move = moves; a_.means && move < end && move->step; ++move) {
    Eigen::ArrayXd::Map(move->residual, m) += dot(a_.means, move->step, n);
  }
  if (std::is_same_v<T, double> && count >= 6) {
    advance_together(moves, count);
  } else {
    for (const Move* move = moves; move < end; ++move) {
      a_.transposed ? pass_by_rows<false>(*move, nullptr) : pass_by_columns<false>(*move, nullptr);
    }
  }
  for (const Move* move = moves; a_.means && move < end && move->correlation; ++move)
    centre_correlation(*move);
}

template <class T>
std::unique_ptr<Columns> DenseDesign<T>::columns(Precision precision) const {
  if (precision == Precision::kShort) return std::make_unique<PackedColumns<T, Short>>(a_, threads);
  return std::make_unique<PackedColumns<T, double>>(a_, threads);
}

template <class T>
void DenseDesign<T>::column_gram(Precision precision, const double* norms,
                                 Slab<double>& gram) const {
  if (a_.transposed && n <= kNarrow && !a_.means) return narrow_gram(a_, next, gram);
  std::vector<double> scales;
  const auto pack = [&](Index top, Index count, auto& buffer) {
    gather(a_.block(top, 0, count, n), nullptr, scales.empty() ? nullptr : scales.data(), n, buffer,
           0, threads);
  };
  if (precision == Precision::kDouble) return banded_gram<double>(m, n, pack, gram, threads);
  std::transform(norms, norms + n, std::back_inserter(scales), packing_scale<Short>);
  banded_gram<Short>(m, n, pack, gram, threads);
  for (Index j = 0; j < n; ++j) scales[j] = norms[j] / std::sqrt(std::max(gram(j, j), 1.0));
  rescale_products(0, n, scales.data(), gram);
}

template <class T>
void DenseDesign<T>::row_gram(const double* scales, Slab<double>& gram) const {
  const Indices used = support(scales, n);
  const auto pack = [&](Index first, Index count, Slab<double>& buffer) {
    gather_across(a_, &used[first], scales, count, buffer);
  };
  banded_gram<double>(length(used), m, pack, gram, threads);
}

template <class T>
std::unique_ptr<Shadow> DenseDesign<T>::shadow(const double* norms) const {
  // A matrix that fits in cache is quick to read as it is, and with many rows the bound is loose.
  if (1.0 * m * n * sizeof(T) < 2e6 || m > 20000) return nullptr;
  return std::make_unique<ShortShadow>(a_, norms, threads);
}

template <class T>
double DenseDesign<T>::pass_cost() const {
  const double bytes = 1.0 * m * n * sizeof(T);
  return bytes * (bytes < 1e6 ? 0.025 : 0.08);
}

template class DenseDesign<float>;
template class DenseDesign<double>;

}  // namespace boxenet
