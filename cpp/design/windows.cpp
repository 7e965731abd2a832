#include "design/windows.hpp"

#include "core/threads.hpp"
#include "design/sparse_rows.hpp"

namespace boxenet {
namespace {

constexpr Index kLanes = WindowedLines::kLanes, kWindow = WindowedLines::kWindow;
using Floats = Eigen::Array<float, kLanes, 1>;

// Packing gives up at this many lanes for each entry so far, and one for each in all, as the first
// lines may be the worst.
constexpr Index kMostLanes = 4;

// Neighbours that begin further apart than this would fill under half of a window's lanes.
constexpr Index kFarthestNeighbour = 2 * kWindow / kLanes;

// A column is compact if it is this short, or spans this share of the rows. Those of a tomography
// are not, and its rows fill only half of the lanes.
constexpr Index kShortColumn = 24;
constexpr double kCompactShare = 0.2;

constexpr Index kStepsPerPart = 1 << 16, kLinesPerCheck = 1 << 12;

// Smaller shares of a norm are dropped, as arithmetic on subnormal floats is slow.
constexpr double kNegligible = 1e-11;

#if defined(__AVX2__)
constexpr double kStepCost = 4;
#else
constexpr double kStepCost = 7;
#endif

EIGEN_ALWAYS_INLINE Floats pick(const float* window, const std::uint8_t* offsets) {
  Floats out;
#if defined(__AVX512F__)
  const __m512i at =
      _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(offsets)));
  _mm512_storeu_ps(out.data(), _mm512_permutex2var_ps(_mm512_loadu_ps(window), at,
                                                      _mm512_loadu_ps(window + kLanes)));
#elif defined(__AVX2__)
  const __m256i at =
      _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(offsets)));
  _mm256_storeu_ps(out.data(),
                   _mm256_blendv_ps(_mm256_permutevar8x32_ps(_mm256_loadu_ps(window), at),
                                    _mm256_permutevar8x32_ps(_mm256_loadu_ps(window + kLanes), at),
                                    _mm256_castsi256_ps(_mm256_slli_epi32(at, 28))));
#else
  for (Index lane = 0; lane < kLanes; ++lane) out[lane] = window[offsets[lane]];
#endif
  return out;
}

float rounded(double share) {
  return static_cast<float>(std::abs(share) < kNegligible ? 0 : share);
}

double cost_of(const SparseDesign& design, double steps) {
  return kStepCost * steps + design.n + 0.2 * design.m;
}

}  // namespace

bool WindowedLines::pack(const Source& line, Index lines, Index entries, const Field& scales) {
  offsets_.reserve(entries + entries / 4, 1);
  values_.reserve(entries + entries / 4, 1);
  starts_.assign(1, 0);
  for (Index first = 0, packed = 0; first < lines; first += kLanes) {
    std::array<SparseColumn, kLanes> slice{};
    for (Index i = first; i < std::min(first + kLanes, lines); ++i)
      packed += (slice[i - first] = line(i)).count;
    pack_slice(slice, scales.from(first));
    starts_.push_back(steps());
    if (first % kLinesPerCheck == 0) check_interrupt();
    if (kLanes * steps() > kMostLanes * packed + entries) return false;
  }
  return true;
}

// Each window begins at the lowest entry that some line has left.
void WindowedLines::pack_slice(std::array<SparseColumn, kLanes> lines, const double* scales) {
  constexpr Index kNone = PTRDIFF_MAX;
  const auto head = [](const SparseColumn& a) { return a.count ? Index{a.rows[0]} : kNone; };
  Index next = kNone;
  for (const SparseColumn& a : lines) next = std::min(next, head(a));
  while (next != kNone) {
    const Index top = std::exchange(next, kNone), at = kLanes * steps();
    tops_.push_back(static_cast<std::int32_t>(top));
    offsets_.reserve(at + kLanes, 1, at, 1);
    values_.reserve(at + kLanes, 1, at, 1);
    std::uint8_t* offsets = &offsets_(at, 0);
    float* values = &values_(at, 0);
    for (Index lane = 0; lane < kLanes; ++lane) {
      SparseColumn& a = lines[lane];
      const Index offset = head(a) - top;
      const bool fits = offset < kWindow;
      values[lane] = fits ? rounded(a.values[0] * scales[lane]) : 0;
      a.values += fits, a.rows += fits, a.count -= fits;
      next = std::min(next, head(a));
      offsets[lane] = offset & (kWindow - 1);
    }
  }
}

void WindowedLines::multiply(const float* v, float* products, int threads) const {
  const Index slices = length(starts_) - 1, parts = std::max<Index>(1, steps() / kStepsPerPart);
  parallel_for(parts, threads, [&](Index part, int) {
    const float* values = values_.column(0);
    const std::uint8_t* offsets = offsets_.column(0);
    const std::int32_t* tops = tops_.data();
    for (Index slice = slices * part / parts, last = slices * (part + 1) / parts; slice < last;
         ++slice) {
      Floats sum = Floats::Zero();
      for (Index k = starts_[slice], end = starts_[slice + 1]; k < end; ++k) {
        lanes::prefetch(values, kLanes * k + 512);
        sum += Floats::Map(values + kLanes * k) * pick(v + tops[k], offsets + kLanes * k);
      }
      Floats::Map(products + kLanes * slice) = sum;
    }
  });
}

bool Windows::may_suit(const SparseDesign& design) {
  return design.mostly([](const SparseColumn& a, const SparseColumn& before) {
    return before.count > 0 && std::abs(a.rows[0] - before.rows[0]) <= kFarthestNeighbour;
  });
}

bool Windows::is_compact(const SparseDesign& design) {
  return design.mostly([&](const SparseColumn& a, const SparseColumn&) {
    return a.count <= kShortColumn ||
           std::abs(a.rows[a.count - 1] - a.rows[0]) < kCompactShare * design.m;
  });
}

double Windows::least_cost(const SparseDesign& design) {
  return cost_of(design, 2.0 * design.entry_count() / kLanes);
}

Windows::Windows(const SparseDesign& design, const double* norms, const double* scales)
    : design_(design), norms_(norms) {
  const Index entries = design.entry_count();
  WindowedLines columns, rows;
  if (!columns.pack([&](Index j) { return design.column(j); }, design.n, entries, Field(scales)))
    return;
  SparseRows transpose;
  transpose.fill(0, design.m, design.n,
                 [&](Index j) { return SparseRows::Source{design.column(j), j, scales[j]}; });
  if (!rows.pack([&](Index i) { return transpose[i]; }, design.m, entries, 1.0)) return;
  columns_ = std::move(columns);
  rows_ = std::move(rows);
  cost_ = cost_of(design, columns_.steps() + rows_.steps());
}

double Windows::apply(double* p, double size, Scratch& scratch) const {
  const Index n = design_.n;
  const double *norms = norms_, *along = design_.along(), scale = 1 / size;
  const double centring = along ? dot(along, p, n) : 0;
  scratch.by_column.resize(n + kWindow);
  scratch.by_row.resize(design_.m + kWindow);
  float *v = scratch.by_column.data(), *image = scratch.by_row.data();
  for (Index j = 0; j < n; ++j) v[j] = rounded(p[j] * norms[j] * scale);
  rows_.multiply(v, image, design_.threads);
  columns_.multiply(image, v, design_.threads);
  for (Index j = 0; j < n; ++j) p[j] = -size * norms[j] * v[j];
  if (along) add_line(along, centring, n, p);
  return size * size * Eigen::VectorXf::Map(image, design_.m).squaredNorm() - centring * centring;
}

}  // namespace boxenet
