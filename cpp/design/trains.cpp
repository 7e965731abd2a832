#include "design/trains.hpp"

#include "design/sparse.hpp"

namespace boxenet {
namespace {

// A step is applied this many columns at a time, to entries that lie within so many rows.
constexpr Index kStretch = 1024, kReach = 64;

// Starting a column costs as much as so many entries. Within a train it costs this share of the
// usual.
constexpr double kEntriesPerStart = 8, kFollowerCost = 0.1;

bool follows(const SparseColumn& a, const SparseColumn& before) {
  return a.is_shift_of(before) && a.rows[0] == before.rows[0] + 1;
}

// Finds Σ values[k]·in[i + kSign·(rows[k] - origin)] for kPacks vectors of i. With a positive sign
// that becomes out[i], and otherwise is taken from it.
template <int kSign, Index kPacks, class Io>
EIGEN_ALWAYS_INLINE void filter_packs(const SparseColumn& a, Index origin, const double* in,
                                      double* out, Io io) {
  lanes::Pack sums[kPacks];
  for (Index p = 0; p < kPacks; ++p) sums[p] = lanes::Pack::Zero();
  for (Index k = 0; k < a.count; ++k) {
    const double* from = in + kSign * (a.rows[k] - origin);
    for (Index p = 0; p < kPacks; ++p) sums[p] += a.values[k] * io.load(from + p * lanes::kWidth);
  }
  for (Index p = 0; p < kPacks; ++p, out += lanes::kWidth)
    io.store(kSign > 0 ? sums[p] : lanes::Pack(io.load(out) - sums[p]), out);
}

template <int kSign>
void filter(const SparseColumn& a, Index origin, Index size, const double* in, double* out) {
  constexpr Index kPacks = 8, kStep = kPacks * lanes::kWidth;
  Index i = 0;
  for (; i + kStep <= size; i += kStep)
    filter_packs<kSign, kPacks>(a, origin, in + i, out + i, lanes::Whole{});
  lanes::each(i, size,
              [&](Index at, auto io) { filter_packs<kSign, 1>(a, origin, in + at, out + at, io); });
}

}  // namespace

void Trains::find(const SparseDesign& design) {
  const Index n = design.n;
  if (!design.mostly(follows)) return;
  heads_.resize(n);
  ends_.resize(n);
  for (Index j = 0, head = 0; j < n; ++j) {
    if (j > 0 && !follows(design.column(j), design.column(j - 1))) head = j;
    heads_[j] = static_cast<std::int32_t>(head);
    ends_[head] = static_cast<std::int32_t>(j + 1);
  }
  product_cost_ = 0;
  for (Index j = 0; j < n; j = end(j)) {
    const double size = end(j) - j;
    product_cost_ += (kEntriesPerStart + design.column(j).count) *
                     std::min(size, kShortest + kFollowerCost * size);
  }
}

void Trains::correlate(const SparseColumn& a, Index count, const double* v, double* products) {
  filter<1>(a, 0, count, v, products);
}

// Each entry of v is read and written once for a group of nearby entries, not once for each.
void Trains::subtract(const SparseColumn& a, Index count, const double* step, double* v) {
  alignas(64) double padded[kStretch + 2 * kReach];
  double* inside = std::fill_n(padded, kReach, 0.0);
  for (Index first = 0; first < count; first += kStretch) {
    const Index size = std::min(kStretch, count - first);
    std::fill_n(std::copy_n(step + first, size, inside), kReach, 0.0);
    for (Index k = 0, end; k < a.count; k = end) {
      const Index top = a.rows[k];
      for (end = k + 1;
           end < a.count && a.rows[end] >= a.rows[end - 1] && a.rows[end] - top < kReach;)
        ++end;
      const SparseColumn group{a.values + k, a.rows + k, end - k, 0};
      filter<-1>(group, top, size + a.rows[end - 1] - top, inside, v + first + top);
    }
  }
}

}  // namespace boxenet
