#include "design/sparse.hpp"

#include <numeric>

#include "core/kernels.hpp"
#include "core/threads.hpp"
#include "design/sparse_columns.hpp"

namespace boxenet {

namespace {

constexpr Index kEntriesPerPart = 1 << 18;

}  // namespace

SparseDesign::SparseDesign(const double* values, const std::int32_t* rows,
                           const std::int64_t* starts, Index m, Index n, const double* direction,
                           int threads)
    : Design(m, n, threads), values_(values), rows_(rows), starts_(starts), direction_(direction) {
  if (!direction) return;
  std::vector<double> along(n), zeros;
  parallel_.resize(n);
  for (Index j = 0; j < n; ++j) {
    SparseColumn a = column(j);
    a.along = a.dot(direction);
    const double rounding = 4 * kEpsilon * std::sqrt(a.count) * std::abs(a.along);
    parallel_[j] = std::isfinite(rounding) && std::sqrt(centred_square(a, zeros)) < rounding;
    along[j] = parallel_[j] ? 0 : a.along;
  }
  along_ = std::move(along);
}

// |a - (uᵀa)·u|². `zeros` is scratch space, in which duplicates are summed.
double SparseDesign::centred_square(const SparseColumn& a, std::vector<double>& zeros) const {
  int unordered = 0;
  lanes::Pack sum = lanes::Pack::Zero();
  lanes::each(0, a.count, [&](Index at, auto io) { sum += io.load(a.values + at).square(); });
  for (Index k = 1; k < a.count; ++k) unordered |= a.rows[k] <= a.rows[k - 1];
  double square = unordered ? 0 : sum.sum();
  if (unordered) {
    zeros.resize(m);
    a.add(1, zeros.data());
    for (Index k = 0; k < a.count; ++k) square += std::pow(std::exchange(zeros[a.rows[k]], 0.0), 2);
  }
  const double difference = square - a.along * a.along;
  if (!(difference < 0.01 * square)) return difference;
  // The difference has cancelled. Such a column is nearly full, so a loop over all rows is fair.
  zeros.resize(m);
  a.add(1, zeros.data());
  add_line(direction_, -a.along, m, zeros.data());
  square = dot(zeros.data(), zeros.data(), m);
  std::fill(zeros.begin(), zeros.end(), 0.0);
  return square;
}

// With `squares`, it also finds each |a_j|².
void SparseDesign::correlate(const double* residual, double* correlation, double* squares) const {
  const double along = direction_ ? dot(direction_, residual, m) : 0;
  const Index parts = std::max<Index>(1, starts_[n] / kEntriesPerPart);
  std::vector<std::vector<double>> zeros(std::min<Index>(threads, parts));
  parallel_for(parts, threads, [&](Index part, int worker) {
    for (Index j = n * part / parts, end = n * (part + 1) / parts; j < end; ++j) {
      const SparseColumn a = column(j);
      a.fetch_beyond();
      correlation[j] = a.dot(residual) - a.along * along;
      if (squares) squares[j] = centred_square(a, zeros[worker]);
    }
  });
}

void SparseDesign::survey(const Survey& survey) const {
  correlate(survey.y, survey.correlation, survey.squares);
}

void SparseDesign::advance(const Move* moves, Index count) const {
  for (const Move* move = moves; move < moves + count; ++move) {
    double along = 0;
    const Indices moved = support(move->step, n);
    for (Index k = 0; k < length(moved); ++k) {
      const Index j = moved[k], coming = starts_[moved[std::min(k + 6, length(moved) - 1)]];
      lanes::prefetch(values_ + coming);
      lanes::prefetch(values_ + std::min<Index>(coming + 12, starts_[n]));
      lanes::prefetch(rows_ + coming);
      const SparseColumn a = column(j);
      a.add(-move->step[j], move->residual);
      along += move->step[j] * a.along;
    }
    if (along != 0) add_line(direction_, along, m, move->residual);
    if (move->correlation) correlate(move->residual, move->correlation);
  }
}

std::unique_ptr<Columns> SparseDesign::columns(Precision) const {
  return std::make_unique<SparseColumns>(*this);
}

void SparseDesign::column_gram(Precision, const double* norms, Slab<double>& gram) const {
  Indices all(n);
  std::iota(all.begin(), all.end(), 0);
  SparseColumns held(*this);
  held.append(all, norms);
  gram.reserve(n, n);
  held.products(0, gram);
}

// With B = A·diag(scales) and c = Bᵀu, this is BBᵀ - u(Bc)ᵀ - (Bc)uᵀ + |c|²uuᵀ.
void SparseDesign::row_gram(const double* scales, Slab<double>& gram) const {
  gram.reserve(m, m);
  std::fill_n(gram.column(0), gram.stride() * m, 0.0);
  std::vector<double> cross(m);
  double along_squared = 0;
  for (Index j = 0; j < n; ++j) {
    if (scales[j] == 0) continue;
    const SparseColumn a = column(j);
    const double weight = scales[j] * scales[j];
    for (Index k = 0; k < a.count; ++k) a.add(weight * a.values[k], gram.column(a.rows[k]));
    a.add(weight * a.along, cross.data());
    along_squared += weight * a.along * a.along;
    check_interrupt();
  }
  for (Index i = 0; direction_ && i < m; ++i) {
    add_lines(Lines<double, 2>{direction_, cross.data()},
              {along_squared * direction_[i] - cross[i], -direction_[i]}, i + 1, gram.column(i));
  }
}

}  // namespace boxenet
