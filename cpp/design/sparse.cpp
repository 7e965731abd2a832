#include "design/sparse.hpp"

#include <numeric>

#include "core/kernels.hpp"
#include "core/threads.hpp"

namespace boxenet {

inline double SparseColumn::dot(const double* v) const {
  double even = 0, odd = 0;
  Index k = 0;
  for (; k + 2 <= count; k += 2) {
    even += values[k] * v[rows[k]];
    odd += values[k + 1] * v[rows[k + 1]];
  }
  if (k < count) even += values[k] * v[rows[k]];
  return even + odd;
}

inline void SparseColumn::add(double amount, double* v) const {
  for (Index k = 0; k < count; ++k) v[rows[k]] += amount * values[k];
}

namespace {

constexpr Index kEntriesPerPart = 1 << 18;

// The image of p is A·p without centring, followed by uᵀA·p.
class SparseColumns final : public Columns {
 public:
  explicit SparseColumns(const SparseDesign& design) : design_(design), m_(design.m) {}

  Index image_size() const override { return m_ + 1; }
  void add(Index slot, double amount, double* image) const override {
    held_[slot].add(amount, image);
    image[m_] += amount * held_[slot].along;
  }
  double read(Index slot, const double* image) const override {
    return held_[slot].dot(image) - held_[slot].along * image[m_];
  }
  double inner(const double*, const double* p_image, const double* q_image) const override {
    return dot(p_image, q_image, m_) - p_image[m_] * q_image[m_];
  }
  double column_cost() const override { return 20 + 1.5 * mean_count(); }
  double product_cost() const override { return 8 + 0.7 * mean_count(); }

  // The set's entries are copied side by side, in the order in which sweeps read them.
  void append(const Indices& columns, const double*) override {
    for (Index j : columns) {
      held_.push_back(design_.column(j));
      entries_ += held_.back().count;
    }
    const bool fits =
        length(rows_) + entries_ - packed_entries_ <= static_cast<Index>(rows_.capacity());
    const auto old = fits ? std::pair<std::vector<double>, std::vector<std::int32_t>>()
                          : std::pair(std::exchange(values_, {}), std::exchange(rows_, {}));
    if (!fits) values_.reserve(2 * entries_), rows_.reserve(2 * entries_);
    for (Index slot = fits ? length(held_) - length(columns) : 0; slot < length(held_); ++slot) {
      SparseColumn& a = held_[slot];
      values_.insert(values_.end(), a.values, a.values + a.count);
      rows_.insert(rows_.end(), a.rows, a.rows + a.count);
      a.values = values_.data() + values_.size() - a.count;
      a.rows = rows_.data() + rows_.size() - a.count;
    }
    packed_entries_ = entries_;
  }

  void remove(Index slot) override {
    packed_entries_ = entries_ -= held_[slot].count;
    held_[slot] = held_.back();
    held_.pop_back();
  }

  void products(Index first, Slab<double>& gram) const override {
    std::vector<double> image(m_ + 1);
    for (Index j = first; j < length(held_); ++j) {
      add(j, 1, image.data());
      for (Index i = 0; i <= j; ++i) gram(i, j) = read(i, image.data());
      for (Index k = 0; k < held_[j].count; ++k) image[held_[j].rows[k]] = 0;
      image[m_] = 0;
      check_interrupt();
    }
  }

 private:
  double mean_count() const { return 1.0 * entries_ / std::max<Index>(1, length(held_)); }

  const SparseDesign& design_;
  const Index m_;
  std::vector<SparseColumn> held_;
  std::vector<double> values_;
  std::vector<std::int32_t> rows_;
  Index entries_ = 0, packed_entries_ = 0;
};

}  // namespace

SparseDesign::SparseDesign(const double* values, const std::int32_t* rows,
                           const std::int64_t* starts, Index m, Index n, const double* direction,
                           int threads)
    : Design(m, n, threads), values_(values), rows_(rows), starts_(starts), direction_(direction) {
  if (!direction) return;
  std::vector<double> along(n), zeros(m);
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
  a.add(1, zeros.data());
  double square = 0;
  for (Index k = 0; k < a.count; ++k) {
    square += zeros[a.rows[k]] * zeros[a.rows[k]];
    zeros[a.rows[k]] = 0;
  }
  const double difference = square - a.along * a.along;
  if (!(difference < 0.01 * square)) return difference;
  // The difference has cancelled. Such a column is nearly full, so a loop over all rows is fair.
  a.add(1, zeros.data());
  add_line(direction_, -a.along, m, zeros.data());
  square = dot(zeros.data(), zeros.data(), m);
  std::fill(zeros.begin(), zeros.end(), 0.0);
  return square;
}

void SparseDesign::correlate(const double* residual, double* correlation) const {
  const double along = direction_ ? dot(direction_, residual, m) : 0;
  const Index parts = std::max<Index>(1, starts_[n] / kEntriesPerPart);
  parallel_for(parts, threads, [&](Index part, int) {
    for (Index j = n * part / parts, end = n * (part + 1) / parts; j < end; ++j) {
      const SparseColumn a = column(j);
      correlation[j] = a.dot(residual) - a.along * along;
    }
  });
}

void SparseDesign::survey(const double* y, double* correlation, double* squares) const {
  correlate(y, correlation);
  std::vector<double> zeros(m);
  for (Index j = 0; j < n; ++j) squares[j] = centred_square(column(j), zeros);
}

void SparseDesign::advance(const Move* moves, Index count) const {
  for (const Move* move = moves; move < moves + count; ++move) {
    double along = 0;
    for (Index j = 0; move->step && j < n; ++j) {
      if (move->step[j] == 0) continue;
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
