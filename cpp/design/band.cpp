#include "design/band.hpp"

#include <numeric>

#include "core/threads.hpp"

namespace boxenet {
namespace {

// With its factor, a band of this many entries takes 400 MB.
constexpr Index kMostEntries = 25'000'000;

// Interrupts are checked for once in this many rows.
constexpr Index kRowsPerCheck = 256;

}  // namespace

// By their last rows. A full column then comes last, where it widens no row but its own.
Indices Band::arrange(const SparseDesign& design, const Indices& columns) {
  Indices order(columns.size()), last_rows;
  std::iota(order.begin(), order.end(), 0);
  for (Index j : columns) {
    const SparseColumn a = design.column(j);
    last_rows.push_back(a.count ? *std::max_element(a.rows, a.rows + a.count) : 0);
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](Index i, Index j) { return last_rows[i] < last_rows[j]; });

  rows_ = design.m;
  Indices earliest(rows_, length(order));  // of the columns that have an entry in each row
  columns_.clear();
  along_.clear();
  starts_.assign(1, 0);
  products_ = solve_cost_ = 0;
  for (Index k = 0; k < length(order); ++k) {
    const SparseColumn a = columns_.emplace_back(design.column(columns[order[k]]));
    if (design.along()) along_.push_back(a.along);
    Index first = k;
    for (Index e = 0; e < a.count; ++e) {
      first = std::min(first, earliest[a.rows[e]] = std::min(earliest[a.rows[e]], k));
    }
    starts_.push_back(starts_[k] + k - first + 1);
    solve_cost_ += kRowCost + 10.0 * (k - first) + 0.06 * (starts_[k] - starts_[first]);
  }
  Indices counts(1, 0);
  for (Index k = 0; k < size(); ++k) {
    counts.push_back(counts[k] + 8 + columns_[k].count);
    products_ += counts[k + 1] - counts[first(k)] + 6 * columns_[k].count;
  }
  return order;
}

double Band::fill_cost() const {
  return starts_.back() > kMostEntries ? kInfinity : 0.6 * products_ + 2.0 * rows_;
}

void Band::fill() {
  gram_.resize(starts_.back());
  Reals image(rows_);
  for (Index k = 0; k < size(); ++k) {
    if (k % kRowsPerCheck == 0) check_interrupt();
    const SparseColumn a = columns_[k];
    a.add(1, image.data());
    for (Index j = first(k); j <= k; ++j) gram_[at(k, j)] = columns_[j].dot(image.data());
    a.erase(image.data());
  }
}

void Band::factor(const Reals& shifts) {
  factor_ = gram_;
  double* entries = factor_.data();
  for (Index k = 0; k < size(); ++k) {
    if (k % kRowsPerCheck == 0) check_interrupt();
    double pivot = entries[at(k, k)] + shifts[k];
    for (Index j = first(k); j < k; ++j) {
      const Index from = std::max(first(k), first(j));
      double& entry = entries[at(k, j)];
      entry =
          (entry - dot(entries + at(k, from), entries + at(j, from), j - from)) * entries[at(j, j)];
      pivot -= entry * entry;
    }
    // Only rounding can take a pivot below its shift.
    entries[at(k, k)] = 1 / std::sqrt(std::max(pivot, shifts[k]));
  }
  if (!along_.empty()) substitute(response_ = along_);
}

void Band::substitute(Reals& v) const {
  for (Index k = 0; k < size(); ++k) {
    const double known = dot(&factor_[starts_[k]], &v[first(k)], k - first(k));
    v[k] = (v[k] - known) * factor_[at(k, k)];
  }
  for (Index k = size() - 1; k >= 0; --k) {
    v[k] *= factor_[at(k, k)];
    add_line(&factor_[starts_[k]], -v[k], k - first(k), &v[first(k)]);
  }
}

// Centring takes a term of rank one off the band: Sherman and Morrison's formula.
void Band::solve(Reals& v) const {
  substitute(v);
  if (along_.empty()) return;
  const double left = 1 - dot(along_.data(), response_.data(), size());
  if (left > 0)
    add_line(response_.data(), dot(along_.data(), v.data(), size()) / left, size(), v.data());
}

}  // namespace boxenet
