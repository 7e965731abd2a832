#include "design/shadow.hpp"

#include "core/threads.hpp"
#include "design/packed.hpp"
#include "design/shading.hpp"

namespace boxenet {
namespace {

// A part of a pass takes several times as long as starting a thread.
constexpr Index kEntriesPerPart = 1 << 21;

class LentColumns final : public Packed<Short> {
 public:
  LentColumns(const Short* const* all, Index rows, int threads)
      : Packed(rows, threads), all_(all) {}

  void append(const Indices& columns, const double* all_norms) override {
    for (Index j : columns) hold(all_[j], all_norms[j]);
  }

 private:
  const Short* const* all_;
};

}  // namespace

template <class T>
Shadow::Shadow(View<const T> a, const Survey& survey, int threads)
    : m_(a.rows),
      packed_(a.rows, a.columns),
      columns_(columns_of(packed_, a.columns)),
      units_(shade(a, survey, packed_, threads)) {
  for (Index j = 0; j < a.columns; ++j) {
    const double square = survey.squares[j];
    if (square > 0) column_error_ = std::max(column_error_, units_[j] * units_[j] / square);
  }
  column_error_ = rounding_norm(m_) * std::sqrt(column_error_);
}

template Shadow::Shadow(View<const float>, const Survey&, int);
template Shadow::Shadow(View<const double>, const Survey&, int);

// Both factors are rounded.
double Shadow::error() const {
  return column_error_ + rounding_norm(m_) / kShortNorm * (1 + column_error_);
}

void Shadow::correlate(const double* v, double* out, int threads, const Indices* wanted) const {
  double peak = 0;
  for (Index top = 0; top < m_; top += kShortSpan)
    peak = std::max(peak, dot(v + top, v + top, std::min(kShortSpan, m_ - top)));
  const double scale = packing_scale<Short>(std::sqrt(peak));
  const double unit = scale > 0 ? 1 / scale : 0;
  Slab<Short> slab(m_, 1);
  Short* rounded = slab.column(0);
  gather(View<const double>{v, m_, 1, m_}, nullptr, &scale, 1, &rounded, 1);
  const Index n = wanted ? length(*wanted) : length(units_),
              parts = std::max<Index>(1, m_ * n / kEntriesPerPart);
  std::vector<Short*> chosen(wanted ? n : 0);
  for (Index k = 0; k < length(chosen); ++k) chosen[k] = columns_[(*wanted)[k]];
  Reals dots(chosen.size());
  double* found = wanted ? dots.data() : out;
  parallel_for(parts, threads, [&](Index part, int) {
    const Index first = n * part / parts, last = n * (part + 1) / parts;
    short_dots((wanted ? chosen : columns_).data() + first, last - first, rounded, m_,
               found + first);
    for (Index k = first; k < last; ++k) {
      const Index j = wanted ? (*wanted)[k] : k;
      out[j] = found[k] * unit * units_[j];
    }
  });
}

std::unique_ptr<Columns> Shadow::columns(int threads) const {
  return std::make_unique<LentColumns>(columns_.data(), m_, threads);
}

double Shadow::gram(const double* norms, Slab<double>& gram, int threads) const {
  const Index n = length(units_);
  gram.reserve(n, n);
  clear_products(0, n, gram);
  add_products<Short>(columns_.data(), m_, 0, n, gram, threads);
  const Reals restored = restore_products(norms, n, gram);
  double stretch = 0;
  for (Index j = 0; j < n; ++j) {
    if (norms[j] > 0) stretch = std::max(stretch, std::abs(restored[j] / units_[j] - 1));
  }
  return column_error_ + stretch * (1 + column_error_);
}

}  // namespace boxenet
