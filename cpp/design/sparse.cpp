#include "design/sparse.hpp"

#include <numeric>

#include "core/kernels.hpp"
#include "core/threads.hpp"
#include "design/sparse_blocks.hpp"

namespace boxenet {

namespace {

// A part of a pass takes several times as long as starting a thread.
constexpr Index kEntriesPerPart = 1 << 18, kEntriesPerLanePart = 1 << 16;

// Mispredicted loops keep the processor from looking ahead itself, so a pass asks for the entries
// that lie this far on.
constexpr Index kAhead = 512;

// Longer columns are as quick to sweep where they lie. Copying them doubled the time of an easy
// solve.
constexpr Index kLongColumn = 64;

// An image is not centred, so its rounding grows as the square of a column's mean over its spread.
constexpr double kMostAlong = 3;

// Blocks pay once they hold more entries than this.
constexpr Index kLeastPerBlock = 3;

// A pass reads a column in whole runs, and gives no weight to what lies past its end. Loops that
// ended exactly were mispredicted so often that columns of 3 to 20 entries took 1.2 to 2 times as
// long.
constexpr Index kRun = 8;
constexpr double kWeights[2 * kRun] = {1, 1, 1, 1, 1, 1, 1, 1};

// a·v, and if asked the sum of the entries' squares.
template <bool kSquares>
EIGEN_ALWAYS_INLINE double dot_in_runs(const SparseColumn& a, const double* v, Index ahead,
                                       double* square) {
  using Half = Eigen::Array<double, kRun / 2, 1>;
  Half sum = Half::Zero(), squares = Half::Zero();
  for (Index k = 0; k < a.count; k += kRun) {
    a.fetch_entry(k + ahead);
    const double* weights = kWeights + kRun - std::min(a.count - k, kRun);
    for (Index i : {Index{0}, kRun / 2}) {
      const std::int32_t* rows = a.rows + k + i;
      const Half entries = Half::Map(a.values + k + i) * Half::Map(weights + i);
      sum += entries * Half(v[rows[0]], v[rows[1]], v[rows[2]], v[rows[3]]);
      if constexpr (kSquares) squares += entries.square();
    }
  }
  if constexpr (kSquares) *square = squares.sum();
  return sum.sum();
}

}  // namespace

SparseDesign::SparseDesign(const double* values, const std::int32_t* rows,
                           const std::int64_t* starts, Index m, Index n, const double* direction,
                           int threads)
    : Design(m, n, threads), values_(values), rows_(rows), starts_(starts), direction_(direction) {
  bool are_ordered = m >= kLongColumn;
  for (Index j = 0; j < n && are_ordered; ++j)
    are_ordered = starts[j + 1] - starts[j] != m || column(j).is_ordered();
  are_full_ordered_ = are_ordered;
  is_mostly_ordered_ =
      mostly([](const SparseColumn& a, const SparseColumn&) { return a.is_ordered(); });
  if (direction) centre();
  trains_.find(*this);
}

void SparseDesign::centre() {
  std::vector<double> along(n), zeros;
  parallel_.resize(n);
  for (Index j = 0; j < n; ++j) {
    SparseColumn a = column(j);
    a.along = a.dot(direction_);
    const double rounding = 4 * kEpsilon * std::sqrt(a.count) * std::abs(a.along);
    const double norm = std::isfinite(rounding) ? std::sqrt(centred_square(a, zeros)) : kInfinity;
    parallel_[j] = norm < rounding;
    cancels_ |= !parallel_[j] && std::abs(a.along) > kMostAlong * norm;
    along[j] = parallel_[j] ? 0 : a.along;
  }
  along_ = std::move(along);
}

// |a - (uᵀa)·u|². `zeros` is scratch space, in which duplicates are summed.
double SparseDesign::centred_square(const SparseColumn& a, std::vector<double>& zeros) const {
  const bool unordered = !a.is_ordered();
  lanes::Pack sum = lanes::Pack::Zero();
  lanes::each(0, a.count, [&](Index at, auto io) { sum += io.load(a.values + at).square(); });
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

// Whether the rows rise within each of these columns, so that none has duplicates.
bool SparseDesign::is_ordered(Index first, Index last) const {
  Index falls = 0;
  for (Index k = starts_[first] + 1; k < starts_[last]; ++k) falls += rows_[k] <= rows_[k - 1];
  for (Index j = first + 1; j < last; ++j) {
    const Index k = starts_[j];
    if (k > starts_[first] && k < starts_[j + 1]) falls -= rows_[k] <= rows_[k - 1];
  }
  return falls == 0;
}

// a_jᵀv, given along = uᵀv. A column that is not read in runs leaves `square` as it is.
template <bool kSquares>
EIGEN_ALWAYS_INLINE double SparseDesign::read(Index j, const double* v, double along, Index ahead,
                                              double* square) const {
  const SparseColumn a = column(j);
  return (suits_runs(j) ? dot_in_runs<kSquares>(a, v, ahead, square) : a.dot(v)) - a.along * along;
}

// Runs reach past a column's end, and a full column is quicker without them.
bool SparseDesign::suits_runs(Index j) const {
  return starts_[j + 1] <= starts_[n] - kRun && starts_[j + 1] - starts_[j] != m;
}

// a_jᵀv for each column from `first` up to `last`, which lie in one train.
void SparseDesign::read_train(Index first, Index last, const double* v, double along,
                              double* products) const {
  Trains::correlate(column(first), last - first, v, products + first);
  if (direction_) add_line(&along_[first], -along, last - first, products + first);
}

// Each |a_j|², likewise. Only centring can make them differ.
void SparseDesign::measure_train(Index first, Index last, double* squares,
                                 std::vector<double>& zeros) const {
  for (Index j = first; j < last; ++j) {
    squares[j] = j > first && !direction_ ? squares[first] : centred_square(column(j), zeros);
  }
}

// Calls body(first, last) on stretches of the columns, in parallel.
template <class Body>
void SparseDesign::each_part(Index entries_per_part, Body&& body) const {
  const Index parts = std::max<Index>(1, starts_[n] / entries_per_part);
  parallel_for(parts, threads,
               [&](Index part, int) { body(n * part / parts, n * (part + 1) / parts); });
}

// With kSquares, it also finds each |a_j|².
template <bool kSquares>
void SparseDesign::correlate(const double* residual, double* correlation, double* squares) const {
  const double along = direction_ ? dot(direction_, residual, m) : 0;
  each_part(kEntriesPerPart, [&](Index first, Index last) {
    std::vector<double> zeros;
    const bool is_plain = kSquares && !direction_ && trains_.is_empty() && is_ordered(first, last);
    for (Index j = first; j < last;) {
      const Index end = std::min(trains_.end(j), last);
      if (end - j >= Trains::kShortest) {
        read_train(j, end, residual, along, correlation);
        if (kSquares) measure_train(j, end, squares, zeros);
        j = end;
        continue;
      }
      correlation[j] = read<kSquares>(j, residual, along, kAhead, kSquares ? squares + j : nullptr);
      if (kSquares && !(is_plain && suits_runs(j))) squares[j] = centred_square(column(j), zeros);
      ++j;
    }
  });
}

void SparseDesign::correlate(const Indices& wanted, const double* residual,
                             double* correlation) const {
  const double along = direction_ ? dot(direction_, residual, m) : 0, mean = 1.0 * starts_[n] / n;
  const Index count = length(wanted), lead = fetching_lead(mean);
  const Index parts = std::max<Index>(1, static_cast<Index>(count * mean / kEntriesPerPart));
  parallel_for(parts, threads, [&](Index part, int) {
    for (Index k = count * part / parts, last = count * (part + 1) / parts; k < last; ++k) {
      const Index j = wanted[k], ahead = starts_[wanted[std::min(k + lead, last - 1)]] - starts_[j];
      correlation[j] = read<false>(j, residual, along, ahead, nullptr);
    }
  });
}

void SparseDesign::correlate(const Lanes* v, Lanes* correlation) const {
  Lanes along = Lanes::Zero();
  for (Index i = 0; direction_ && i < m; ++i) along += direction_[i] * v[i];
  each_part(kEntriesPerLanePart, [&](Index first, Index last) {
    for (Index j = first; j < last; ++j) {
      const SparseColumn a = column(j);
      correlation[j] = a.dot(v) - a.along * along;
    }
  });
}

void SparseDesign::survey(const Survey& survey) const {
  correlate<true>(survey.y, survey.correlation, survey.squares);
}

// v -= A·step, without centring.
void SparseDesign::subtract(const double* step, double* v) const {
  if (!trains_.is_empty() &&
      trains_.product_cost() < gather_cost(n - std::count(step, step + n, 0.0))) {
    for (Index j = 0; j < n;) {
      const Index count = trains_.end(j) - j;
      if (count >= Trains::kShortest) {
        Trains::subtract(column(j), count, step + j, v);
        j += count;
      } else {
        column(j).add(-step[j], v);
        ++j;
      }
    }
    return;
  }
  const Indices moved = support(step, n);
  const Index lead = fetching_lead(1.0 * starts_[n] / n);
  for (Index k = 0; k < length(moved); ++k) {
    const Index j = moved[k];
    column(j).add(-step[j], v, column(moved[std::min(k + lead, length(moved) - 1)]));
  }
}

void SparseDesign::advance(const Move* moves, Index count) const {
  for (const Move* move = moves; move < moves + count; ++move) {
    if (move->step) subtract(move->step, move->residual);
    if (move->step && direction_) add_direction(dot(along_.data(), move->step, n), move->residual);
    if (move->wanted && gather_cost(length(*move->wanted)) < trains_.product_cost()) {
      correlate(*move->wanted, move->residual, move->correlation);
    } else if (move->correlation) {
      correlate<false>(move->residual, move->correlation, nullptr);
    }
  }
}

std::unique_ptr<Columns> SparseDesign::columns(Precision) const {
  return std::make_unique<PaddedColumns>(*this);
}

std::unique_ptr<Columns> SparseDesign::special_columns() const {
  const auto has_runs = [](const SparseColumn& a, const SparseColumn&) {
    return a.count > kLeastPerBlock * BlockedColumns::count_blocks(a);
  };
  if (mostly(has_runs)) return std::make_unique<BlockedColumns>(*this);
  return starts_[n] > kLongColumn * n ? std::make_unique<SparseColumns>(*this) : nullptr;
}

// By length, and then by index. The processor can then foresee where each column's loops end.
void SparseDesign::arrange(Indices& columns) const {
  constexpr Index kClasses = 64;
  std::vector<std::uint8_t> classes(n);
  std::array<Index, kClasses + 2> places{};
  for (Index j : columns) {
    classes[j] = 1 + std::min((column(j).count + 3) / 4, kClasses - 1);
    ++places[classes[j] + 1];
  }
  std::partial_sum(places.begin(), places.end(), places.begin());
  for (Index j : support(classes.data(), n)) columns[places[classes[j]]++] = j;
}

void SparseDesign::column_gram(Precision, const double* norms, Slab<double>& gram) const {
  Indices all(n);
  std::iota(all.begin(), all.end(), 0);
  SparseColumns held(*this);
  held.append(all, norms);
  gram.reserve(n, n);
  held.products(0, gram);
}

double SparseDesign::gram_cost() const {
  return 0.5 * n * n * sparse_product_cost(m, n, 1.0 * starts_[n] / n, is_mostly_ordered_);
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
