#include "design/dense.hpp"

#include "core/threads.hpp"
#include "design/narrow.hpp"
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

// A step on under one column in this many is applied entry by entry.
constexpr Index kScattered = 16;

// A band of rows should fit in the second-level cache twice or more, and be read in runs of several
// lines.
constexpr Index kCachedEntries = 1 << 16, kLeastBand = 64;

// How many entries ahead a stream is fetched.
constexpr Index kAhead = 128;

// Sixteen rows at once can fall in one set of the cache, which must then keep each line for all of
// its vectors. With two vectors to a line, a pass over 2048 columns took three times as long.
constexpr bool kFusesRows = lanes::kFillsLine;

struct Parts {
  Parts(Index lines, Index line_length)
      : lines(lines),
        count(std::clamp<Index>(std::min(lines * line_length / kEntriesPerPart, lines / 64), 1,
                                kMostParts)) {}
  Index start(Index part) const { return part == count ? lines : lines * part / count / 8 * 8; }
  Index lines, count;
};

// sums += Σ amounts[k]·rows[k], and found[k] = (the row after rows[k])·step. Taken in turn, the
// first left memory idle, and a pass took a fifth longer.
template <class T, std::size_t N>
[[gnu::flatten]] void add_and_dot_next(const Lines<T, N> rows, const std::array<double, N> amounts,
                                       Index stride, Index size, double* sums, const double* step,
                                       double* found) {
  using namespace lanes;
  Pack products[N];
  for (Pack& product : products) product = Pack::Zero();
  each_fetching<true>(rows, stride + kAhead, size, [&](Index at, auto io) {
    const Pack factor = io.load(step + at);
    Pack sum = io.load(sums + at);
    for (std::size_t k = 0; k < N; ++k) {
      products[k] += io.load(rows[k] + stride + at) * factor;
      sum += amounts[k] * io.load(rows[k] + at);
    }
    io.store(sum, sums + at);
  });
  for (std::size_t k = 0; k < N; ++k) found[k] = products[k].sum();
}

// The Gram matrix of contiguous columns. Tiles read whole cache lines, so the last rows are packed.
void lying_gram(View<const double> a, Slab<double>& gram, int threads) {
  const Index n = a.columns, whole = (a.rows - 1) / 8 * 8;
  const auto pack = [&](Index, Index count, double* const* lines) {
    gather(a.block(whole, 0, count, n), nullptr, nullptr, n, lines, 1);
  };
  banded_gram<double>(a.rows - whole, n, pack, gram, 1);
  std::vector<const double*> columns(n);
  for (Index j = 0; j < n; ++j) columns[j] = &a(0, j);
  add_products(columns.data(), whole, 0, n, gram, threads);
}

// Entry k of the lines `out` becomes column j = columns[k] of a, times scales[j].
template <class T>
void gather_across(View<const T> a, const Index* columns, const double* scales, Index count,
                   double* const* out) {
  const Index band = a.transposed ? 1 : 8, down = a.transposed ? a.stride : 1;
  for (Index top = 0; top < a.rows; top += band) {
    const Index height = std::min(band, a.rows - top);
    for (Index k = 0; k < count; ++k) {
      const T* from = &a(top, columns[k]);
      for (Index i = 0; i < height; ++i)
        out[top + i][k] = (from[i * down] - a.mean(columns[k])) * scales[columns[k]];
    }
  }
  for (Index i = 0; i < a.rows; ++i) std::fill(out[i] + count, out[i] + padded<double>(count), 0.0);
}

}  // namespace

// Calls body(top, bottom, correlation, squares) on parts of the rows, and adds up their sums.
template <class T>
template <class Body>
void DenseDesign<T>::sum_over_rows(double* correlation, double* squares, Body&& body) const {
  const Parts parts(m, n);
  const Index each = (correlation ? n : 0) + (squares ? n : 0);
  Reals partial((parts.count - 1) * each);
  if (correlation) std::fill_n(correlation, n, 0.0);
  if (squares) std::fill_n(squares, n, 0.0);
  parallel_for(parts.count, threads, [&](Index part, int) {
    double* own = part && correlation ? &partial[(part - 1) * each] : nullptr;
    body(parts.start(part), parts.start(part + 1), own ? own : correlation,
         own && squares ? own + n : squares);
  });
  for (Index at = 0; at < length(partial); at += each) {
    add_line(&partial[at], 1, n, correlation);
    if (squares) add_line(&partial[at + n], 1, n, squares);
  }
}

// Each row serves both products while it is in cache.
template <class T>
template <bool kSquares>
void DenseDesign<T>::pass_by_rows(const Move& move, double* all_squares) const {
  const Index count_moved = move.step ? n - std::count(move.step, move.step + n, 0.0) : 0;
  const bool scattered = count_moved * kScattered < n;
  const Indices moved = support(scattered ? move.step : nullptr, n);
  const auto pass_part = [&](Index first, Index last, double* sums, double* squares) {
    // A group's rows lie far apart, as eight long streams are fetched more quickly than one.
    const Index apart = (last - first) / 8;
    double change[8];
    bool is_known = false;  // the change in this group's residuals

    in_groups(first, last, [&](Index top, auto count) {
      const auto at = group_of<count()>(0, [&](Index i) {
        return count() == 8 ? first + (top - first) / 8 + i * apart : top + i;
      });
      const auto rows = group_of<count()>(0, [&](Index i) { return a_.data + at[i] * a_.stride; });
      double* residual = move.residual;
      if (count_moved > 0) {
        if (scattered) std::fill_n(change, count(), 0.0);
        if (!scattered && !is_known) dots<false, true>(rows, move.step, n, change, nullptr, kAhead);
        for (Index k = 0; k < length(moved); ++k) {
          for (std::size_t i = 0; i < count(); ++i)
            change[i] += rows[i][moved[k]] * move.step[moved[k]];
        }
        for (std::size_t i = 0; i < count(); ++i) residual[at[i]] -= change[i];
      }
      if (!sums) return;
      const auto amounts = group_of<count()>(0, [&](Index i) { return residual[at[i]]; });
      is_known = kFusesRows && !scattered && top + 16 <= last;
      if (is_known) return add_and_dot_next(rows, amounts, a_.stride, n, sums, move.step, change);
      add_lines<kSquares, true>(rows, amounts, n, sums, squares,
                                moved.empty() ? kAhead : a_.stride);
    });
  };
  sum_over_rows(move.correlation, all_squares, pass_part);
}

// The same for the columns of a column-major matrix that a step has moved, if they are few enough
// for a band of their rows to stay in cache. The other correlations become 0.
template <class T>
void DenseDesign<T>::pass_by_bands(const Move& move, const Indices& moved) const {
  const Index band = std::max(kLeastBand, kCachedEntries / 2 / length(moved) / 8 * 8);
  sum_over_rows(move.correlation, nullptr, [&](Index first, Index last, double* sums, double*) {
    for (Index top = first; top < last; top += band) {
      const Index height = std::min(band, last - top);
      const auto column = [&](Index k) { return a_.data + moved[k] * a_.stride + top; };
      subtract_step(move, moved, top, height);
      in_groups(0, length(moved), [&](Index at, auto count) {
        double found[count()];
        dots<false, true>(group_of<count()>(at, column), move.residual + top, height, found,
                          nullptr, height);
        for (std::size_t k = 0; k < count(); ++k) sums[moved[at + k]] += found[k];
      });
    }
  });
}

template <class T>
void DenseDesign<T>::subtract_step(const Move& move, const Indices& moved, Index top,
                                   Index height) const {
  add_combination(
      length(moved), [&](Index k) { return a_.data + moved[k] * a_.stride + top; },
      [&](Index k) { return -move.step[moved[k]]; }, height, move.residual + top);
}

template <class T>
template <bool kSquares>
void DenseDesign<T>::pass_by_columns(const Move& move, double* squares) const {
  const Indices moved = support(move.step, n);
  // Bands pay on a tall matrix of which the step would otherwise read much twice.
  const bool in_bands = move.correlation && length(moved) * kLeastBand <= kCachedEntries &&
                        m >= 2 * n && 4 * length(moved) > n;
  Indices rest;
  if (in_bands) {
    pass_by_bands(move, moved);
    for (Index j = 0; j < n; ++j) {
      if (move.step[j] == 0) rest.push_back(j);
    }
  } else {
    const Parts bands(m, std::min<Index>(length(moved), kEntriesPerPart / 1024));
    parallel_for(bands.count, threads, [&](Index band, int) {
      subtract_step(move, moved, bands.start(band), bands.start(band + 1) - bands.start(band));
    });
  }
  if (!move.correlation) return;
  const auto index = [&](Index k) { return in_bands ? rest[k] : k; };
  const auto column = [&](Index k) { return a_.data + index(k) * a_.stride; };
  const Parts parts(in_bands ? length(rest) : n, m);
  parallel_for(parts.count, threads, [&](Index part, int) {
    in_groups(parts.start(part), parts.start(part + 1), [&](Index at, auto count) {
      double found[count()];
      dots<kSquares, true>(group_of<count()>(at, column), move.residual, m, found,
                           kSquares ? squares + at : nullptr,
                           m < kLongLine && !in_bands ? 8 * a_.stride : kAhead);
      for (std::size_t k = 0; k < count(); ++k) move.correlation[index(at + k)] = found[k];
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
void DenseDesign<T>::survey(const Survey& survey) const {
  const auto [y, correlation, squares] = survey;
  const Move move{nullptr, const_cast<double*>(y), correlation};  // without a step, y is only read
  a_.transposed ? pass_by_rows<true>(move, squares) : pass_by_columns<true>(move, squares);
  if (!a_.means) return;
  centre_correlation(move);
  for (Index j = 0; j < n; ++j) squares[j] -= m * a_.means[j] * a_.means[j];
}

template <class T>
void DenseDesign<T>::centre_correlation(const Move& move) const {
  add_line(a_.means, -entries(move.residual, m).sum(), n, move.correlation);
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
  // Few columns are multiplied where they lie. With more, unaligned loads cost as much as a copy.
  const bool in_place = n <= kFewColumns && !a_.means;
  if (in_place && a_.transposed) return NarrowGram<T>(a_, next, gram).run();
  std::vector<double> scales;
  const auto pack = [&](Index top, Index count, auto* lines) {
    gather(a_.block(top, 0, count, n), nullptr, scales.empty() ? nullptr : scales.data(), n, lines,
           threads);
  };
  if (precision == Precision::kDouble) {
    if constexpr (std::is_same_v<T, double>) {
      if (in_place && m > kLongLine) return lying_gram(a_, gram, threads);
    }
    return banded_gram<double>(m, n, pack, gram, threads);
  }
  std::transform(norms, norms + n, std::back_inserter(scales), packing_scale<Short>);
  banded_gram<Short>(m, n, pack, gram, threads);
  restore_products(norms, n, gram);
}

template <class T>
void DenseDesign<T>::row_gram(const double* scales, Slab<double>& gram) const {
  const Indices used = support(scales, n);
  const auto pack = [&](Index first, Index count, double* const* lines) {
    gather_across(a_, &used[first], scales, count, lines);
  };
  banded_gram<double>(length(used), m, pack, gram, threads);
}

template <class T>
std::shared_ptr<Shadow> DenseDesign<T>::shade(const Survey& survey, double share) const {
  if (!is_worth_shorts() || Shadow::bytes(m, n) > share * m * n * sizeof(T)) return nullptr;
  return std::make_shared<Shadow>(a_, survey, threads);
}

template <class T>
double DenseDesign<T>::pass_cost() const {
  const double bytes = 1.0 * m * n * sizeof(T);
  return bytes * (bytes < 1e6 ? 0.025 : 0.08);
}

template class DenseDesign<float>;
template class DenseDesign<double>;

}  // namespace boxenet
