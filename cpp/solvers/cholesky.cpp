#include "solvers/cholesky.hpp"

#include "core/kernels.hpp"
#include "core/threads.hpp"
#include "design/products.hpp"

namespace boxenet {

// Above this size, one update takes long enough to listen for Ctrl-C.
constexpr Index kSlowSize = 200;

bool Cholesky::factor(Index size) {
  // Below this size Eigen's blocking costs more than the arithmetic.
  constexpr Index kLeastBlocked = 160;
  const bool blocked = size >= kLeastBlocked;
  size_ = 0;
  if (blocked && !factor_in_place({factor_.column(0), size, size, factor_.stride()})) return false;
  reciprocals_.resize(size);
  for (Index j = 0; j < size; ++j) {
    double* column = factor_.column(j) + j;
    if (!blocked) {
      add_combination(
          j, [&](Index k) -> const double* { return &factor_(j, k); },
          [&](Index k) { return -factor_(j, k); }, size - j, column);
      if (!(*column > 0)) return false;
      const double scale = 1 / std::sqrt(*column);
      lanes::each(0, size - j,
                  [&](Index at, auto io) { io.store(scale * io.load(column + at), column + at); });
    }
    reciprocals_[j] = 1 / *column;
  }
  size_ = size;
  return true;
}

// Both substitutions take a group of columns at a time: a small triangle, and one wide update.
void Cholesky::forward(double* v) const {
  if (size_ > kSlowSize) check_interrupt();
  in_groups(0, size_, [&](Index first, auto count) {
    const Index below = first + count();
    auto part = group_of<count()>(first, [&](Index i) { return -v[i]; });
    for (std::size_t j = 0; j < count(); ++j) {
      part[j] *= reciprocals_[first + j];
      v[first + j] = -part[j];
      for (std::size_t i = j + 1; i < count(); ++i)
        part[i] -= part[j] * factor_(first + i, first + j);
    }
    add_lines(group_of<count()>(first, [&](Index j) { return factor_.column(j) + below; }), part,
              size_ - below, v + below);
  });
}

void Cholesky::solve(double* v) const {
  forward(v);
  in_groups(0, size_, [&](Index done, auto count) {
    const Index below = size_ - done, first = below - count();
    double part[count()];
    dots(group_of<count()>(first, [&](Index j) { return factor_.column(j) + below; }), v + below,
         done, part);
    for (std::size_t j = count(); j-- > 0;) {
      const double value = v[first + j] = (v[first + j] - part[j]) * reciprocals_[first + j];
      for (std::size_t i = 0; i < j; ++i) part[i] += value * factor_(first + j, first + i);
    }
  });
}

bool Cholesky::reset_shifted(const Slab<double>& upper, Index size, double shift) {
  return reset(size, [&](Index j, double* column) {
    for (Index i = j; i < size; ++i) column[i] = upper(j, i);
    column[j] += shift;
  });
}

bool Cholesky::append(double* row, double diagonal, double least_pivot) {
  forward(row);
  const double pivot = diagonal - dot(row, row, size_), root = std::sqrt(pivot);
  if (!(pivot >= least_pivot)) return false;
  factor_.reserve_square(size_ + 1, size_);
  for (Index j = 0; j < size_; ++j) factor_(size_, j) = row[j];
  factor_(size_, size_) = root;
  reciprocals_.resize(++size_);
  reciprocals_.back() = 1 / root;
  return true;
}

// Rotations fold the lost column into those after it, as they move up and left.
void Cholesky::remove(Index position) {
  if (size_ > kSlowSize) check_interrupt();
  for (Index j = 0; j < position; ++j) {
    double* column = factor_.column(j);
    std::copy(column + position + 1, column + size_, column + position);
  }
  spill_.assign(factor_.column(position), factor_.column(position) + size_);
  for (Index j = position + 1; j < size_; ++j) {
    const double* from = factor_.column(j) + j;
    double *to = factor_.column(j - 1) + j - 1, *spill = spill_.data() + j;
    const double inverse = 1 / std::sqrt(*from * *from + *spill * *spill);
    const double c = *from * inverse, s = *spill * inverse;
    lanes::each(0, size_ - j, [&](Index at, auto io) {
      const lanes::Pack kept = io.load(from + at), lost = io.load(spill + at);
      io.store(c * kept + s * lost, to + at);
      io.store(c * lost - s * kept, spill + at);
    });
    reciprocals_[j - 1] = inverse;
  }
  reciprocals_.resize(--size_);
}

}  // namespace boxenet
