#include "design/sparse_products.hpp"

#include "core/threads.hpp"
#include "design/sparse_rows.hpp"
#include "design/tiles.hpp"

namespace boxenet {
namespace {

using SparseLines = std::vector<SparseColumn>;

// Of reading an entry, of moving it into a dense column, and into its row.
constexpr double kReadCost = 0.6, kPackCost = 2.5, kTurnCost = 4;

// Of any row, and of one that two columns share.
constexpr double kRowCost = 10, kSharedRowCost = 0.7;

// Of storing a product. Work on products doubles at this many columns, as they outgrow the caches.
constexpr double kPairCost = 3, kCachedSize = 2000;

// Of each row, for two dense columns.
template <class S>
constexpr double kDenseRowCost = 0.0025 * sizeof(S);

// A band of rows with this many entries stays in the second-level cache. Each column should have a
// few in it all the same.
constexpr Index kBandEntries = 1 << 15, kLeastPerBand = 16;

// Interrupts are checked for at each row longer than the first, and once in so many others.
constexpr Index kLongRow = 1000, kRowsPerCheck = 1024;

// The squares of a band of multiples up to this size sum to less than kShortNorm².
constexpr double kLargestMultiple = 1000;

double slowdown(Index size) { return 1 + size / kCachedSize; }

// Of all products among `size` columns: those with `more` entries, and others that have `known`.
double cost_by_rows(Index rows, Index size, double known, double more) {
  return more > 0 ? kRowCost * rows + kTurnCost * (known + more) +
                        kSharedRowCost * slowdown(size) * more * (known + more / 2) / rows
                  : 0;
}

// The entries of an ordered column that lie above `bottom`. They leave it.
SparseColumn take_above(SparseColumn& rest, Index bottom) {
  rest.height = 0;
  SparseColumn part = rest;
  for (part.count = 0; part.count + 8 <= rest.count && rest.rows[part.count + 7] < bottom;)
    part.count += 8;
  part.count +=
      std::count_if(rest.rows + part.count, rest.rows + std::min(rest.count, part.count + 8),
                    [&](Index row) { return row < bottom; });
  rest.values += part.count, rest.rows += part.count, rest.count -= part.count;
  return part;
}

double count_entries(const SparseLines& columns, Index first, Index last) {
  double sum = 0;
  for (Index j = first; j < last; ++j) sum += columns[j].count;
  return sum;
}

void multiply_singly(const SparseLines& columns, Index rows, Index first, Slab<double>& gram) {
  Reals image(rows);
  for (Index j = first; j < length(columns); ++j, check_interrupt()) {
    columns[j].add(1, image.data());
    for (Index i = 0; i <= j; ++i) gram(i, j) = columns[i].dot(image.data());
    columns[j].erase(image.data());
  }
}

// Adds each product to the column of gram that belongs to the later of the two in `order`. Pairs of
// known columns, which come first in it, are left out.
void add_by_rows(SparseLines columns, const Indices& order, const std::vector<char>& is_known,
                 Index rows, bool is_ordered, Slab<double>& gram) {
  const Index size = length(columns);
  const double share =
      std::max<Index>(kBandEntries, kLeastPerBand * size) / (1 + count_entries(columns, 0, size));
  const Index height =
      is_ordered ? static_cast<Index>(std::ceil(std::min(1.0, share) * rows)) : rows;
  SparseLines parts = columns;
  SparseRows band;
  for (Index top = 0; top < rows; top += height) {
    const Index bottom = std::min(rows, top + height);
    for (Index j = 0; is_ordered && j < size; ++j) parts[j] = take_above(columns[j], bottom);
    band.fill(top, bottom - top, size,
              [&](Index k) { return SparseRows::Source{parts[order[k]], order[k]}; });
    for (Index i = top; i < bottom; ++i) {
      SparseColumn row = band[i];
      if (row.count > kLongRow || i % kRowsPerCheck == 0) check_interrupt();
      for (; row.count > 0 && !is_known[row.rows[row.count - 1]]; --row.count)
        row.add(row.values[row.count - 1], gram.column(row.rows[row.count - 1]));
    }
  }
}

// What a column's entries are small whole multiples of, as counts and indicators are, or else 0.
double common_unit(const SparseColumn& a) {
  const auto sizes = entries(a.values, a.count).abs();
  const double unit = sizes.minCoeff();
  if (!(unit > 0 && sizes.maxCoeff() <= kLargestMultiple * unit)) return 0;
  return ((sizes * (1 / unit)).rint() * unit - sizes).abs().maxCoeff() == 0 ? unit : 0;
}

// The columns that meet each other as dense ones, in entries of type S that hold them exactly.
template <class S>
struct Crowd {
  // Takes the longest, as many as make all products cheapest.
  Crowd(const SparseLines& columns, Index rows) {
    std::vector<std::pair<Index, double>> able;
    for (Index j = 0; j < length(columns); ++j) {
      if (kSharedRowCost * columns[j].count <= kDenseRowCost<S> * rows || !columns[j].is_ordered())
        continue;
      const double unit = std::is_same_v<S, Short> ? common_unit(columns[j]) : 1;
      if (unit > 0) able.emplace_back(j, unit);
    }
    std::stable_sort(able.begin(), able.end(), [&](const auto& a, const auto& b) {
      return columns[a.first].count > columns[b.first].count;
    });
    const double all = count_entries(columns, 0, length(columns));
    Index size = 0;
    for (double count = 1, held = 0; count <= length(able); ++count) {
      held += columns[able[count - 1].first].count;
      const double now = kDenseRowCost<S> * rows * count * (count / 2 + 8) + kPackCost * held +
                         cost_by_rows(rows, length(columns), held, all - held);
      if (now < cost) cost = now, size = static_cast<Index>(count);
    }
    std::sort(able.begin(), able.begin() + size);
    for (Index k = 0; k < size; ++k)
      slots.push_back(able[k].first), units.push_back(able[k].second);
  }

  // Sets their products in the upper triangle.
  void multiply(SparseLines columns, Index rows, Slab<double>& gram, int threads) const {
    const auto pack = [&](Index top, Index height, S* const* lines) {
      for (Index j = 0; j < length(slots); ++j) {
        const SparseColumn a = take_above(columns[slots[j]], top + height);
        const double scale = 1 / units[j];
        S* line = lines[j];
        std::fill_n(line, padded<S>(height), S{0});
        for (Index k = 0; k < a.count; ++k) line[a.rows[k] - top] = rounded<S>(a.values[k] * scale);
      }
    };
    Slab<double> products;
    banded_gram<S>(rows, length(slots), pack, products, threads);
    rescale_products(0, length(slots), units.data(), products);
    for (Index j = 0; j < length(slots); ++j) {
      for (Index i = 0; i <= j; ++i) gram(slots[i], slots[j]) = products(i, j);
    }
  }

  Indices slots;
  Reals units;
  double cost = kInfinity;  // of all products, with the others met by rows
};

// Sets the products of each column that is not known, with all others.
void multiply_by_rows(const SparseLines& columns, const Indices& known, Index rows,
                      Slab<double>& gram) {
  const Index size = length(columns);
  std::vector<char> is_known(size);
  for (Index j : known) is_known[j] = true;
  Indices order = known;
  for (Index j = 0; j < size; ++j) {
    if (is_known[j]) continue;
    order.push_back(j);
    std::fill_n(gram.column(j), size, 0.0);
  }
  if (length(known) == size) return;
  const bool is_ordered = std::all_of(columns.begin(), columns.end(),
                                      [](const SparseColumn& a) { return a.is_ordered(); });
  add_by_rows(columns, order, is_known, rows, is_ordered, gram);
  for (Index k = length(known); k < size; ++k) {
    const Index j = order[k];
    for (auto i = std::upper_bound(known.begin(), known.end(), j); i != known.end(); ++i)
      gram(j, *i) = gram(*i, j);
    // Duplicates of one row have met once, and must count twice.
    if (!is_ordered && !columns[j].is_ordered())
      gram(j, j) += gram(j, j) - dot(columns[j].values, columns[j].values, columns[j].count);
  }
}

// Takes the cheapest way. A crowd starts afresh, so this returns the first column that it has set.
Index multiply(const SparseLines& columns, Index rows, Index first, Slab<double>& gram,
               int threads) {
  const Index size = length(columns);
  const double old = count_entries(columns, 0, first), more = count_entries(columns, first, size);
  const double singly = kReadCost * (size - first) * (old + more / 2),
               by_rows = cost_by_rows(rows, size, old, more), best = std::min(singly, by_rows);
  const auto try_crowd = [&](const auto& crowd, double bound) {
    if (crowd.cost >= bound) return false;
    crowd.multiply(columns, rows, gram, threads);
    multiply_by_rows(columns, crowd.slots, rows, gram);
    return true;
  };
  if (best > kPackCost * (old + more)) {
    const Crowd<double> doubles(columns, rows);
    if (try_crowd(Crowd<Short>(columns, rows), std::min(best, doubles.cost)) ||
        try_crowd(doubles, best))
      return 0;
  }
  if (singly <= by_rows) {
    multiply_singly(columns, rows, first, gram);
  } else {
    Indices known(first);
    std::iota(known.begin(), known.end(), 0);
    multiply_by_rows(columns, known, rows, gram);
  }
  return first;
}

}  // namespace

double sparse_product_cost(Index rows, Index size, double count, bool is_ordered) {
  const double pairs = 0.5 * size * size, all = size * count;
  const double as_dense = std::sqrt(kDenseRowCost<Short> * kDenseRowCost<double>) * rows;
  const double by_rows = cost_by_rows(rows, size, 0, all);
  return kPairCost * slowdown(size) +
         (is_ordered ? std::min(by_rows, as_dense * pairs + kPackCost * all) : by_rows) /
             std::max(1.0, pairs);
}

Index sparse_products(SparseLines columns, Index rows, Index first, Slab<double>& gram,
                      int threads) {
  Reals along;
  for (SparseColumn& a : columns) {
    while (a.count > 0 && a.values[a.count - 1] == 0) --a.count;  // padding is in no order
    along.push_back(a.along);
  }
  first = multiply(columns, rows, first, gram, threads);
  for (Index j = first; j < length(columns); ++j) {
    if (along[j] != 0) add_line(along.data(), -along[j], j + 1, gram.column(j));
  }
  return first;
}

}  // namespace boxenet
