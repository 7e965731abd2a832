#include "design/shading.hpp"

#include "core/kernels.hpp"
#include "core/threads.hpp"

namespace boxenet {
namespace {

// Rows that fill a cache line of a packed column, and that fill one 64-bit word of it.
constexpr Index kLine = 32, kWord = 4;
#ifdef __BYTE_ORDER__
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first row is in its low bits");
#endif

// A part takes several times as long as starting a thread.
constexpr Index kEntriesPerPart = 1 << 19;

// A copy above this size will not stay in cache, so it is written past it. Reading each line in
// only to overwrite it made the pass half as long again.
constexpr Index kLeastStreamedBytes = 1 << 20;

// The margin of a guessed norm, in its standard deviations, and the largest factor that it may be.
constexpr double kDeviations = 6, kMostMargin = 2.5;

// A column is packed again if its guessed scale proves this many times too small, beyond the
// margin.
constexpr double kMostWaste = 2;

// A sample says little if fewer entries than this carry it, as in a convolution. The norm is then
// guessed from a neighbour that is read in full, with a margin.
constexpr double kLeastWitnesses = 2.5, kNeighbourMargin = 1.3;
constexpr Index kColumnsPerProbe = 256;

template <Index kValue>
using Constant = std::integral_constant<Index, kValue>;

// A column's norm is known only at its end. So its scale is guessed from a sample of its rows, with
// a margin for the sample's luck, and the few columns for which that fails are packed again.
template <class T>
class Shader {
 public:
  // Takes the panel of `whole` that starts at column `first`, and is as wide as `out`.
  Shader(View<const T> whole, Index first, const Survey& survey, double* scales, View<Short> out,
         bool streams)
      : whole_(whole),
        a_(whole.block(0, first, out.rows, out.columns)),
        first_(first),
        m_(out.rows),
        n_(out.columns),
        survey_(survey),
        scales_(scales),
        out_(out),
        streams_(streams),
        means_(n_),
        sampled_squares_(n_),
        sampled_fourths_(n_),
        margins_(n_),
        peaks_(n_),
        bands_{peaks_, peaks_} {
    for (Index j = 0; j < n_; ++j) means_[j] = a_.mean(j);
    std::fill_n(survey.correlation, n_, 0.0);
    std::fill_n(survey.squares, n_, 0.0);
  }

  void run() {
    a_.transposed ? read_rows() : read_columns();
#ifdef __SSE2__
    _mm_sfence();
#endif
    mend_guesses();
  }

 private:
  // Columns of a row-major matrix that are turned at once. Of 16 to 256, this was quickest.
  static constexpr Index kTile = 64;
  // Up to this length, twice kLine rows fit in the second-level cache with room to spare.
  static constexpr Index kShortRow = 1024;

  // The sample is spread over the rows.
  static Index sample_size(Index m) {
    return std::min(m, std::clamp<Index>(static_cast<Index>(1.3 * std::sqrt(m)), 16, 256));
  }

  // Sums a sample's powers, and returns its size.
  Index sample_rows() {
    const Index count = sample_size(m_);
    double *squares = sampled_squares_.data(), *fourths = sampled_fourths_.data();
    for (Index k = 0; k < count; ++k) {
      const T* row = &a_(k * m_ / count, 0);
      lanes::each(0, n_, [&](Index j, auto io) {
        const lanes::Pack square = (io.load(row + j) - io.load(&means_[j])).square();
        io.store(io.load(squares + j) + square, squares + j);
        io.store(io.load(fourths + j) + square.square(), fourths + j);
      });
    }
    return count;
  }

  // The same for some columns of a column-major matrix, in runs that share a cache line.
  Index sample_columns(Index first, Index count) {
    constexpr Index kRun = 8;
    const Index runs = sample_size(m_) / kRun;
    for (Index k = 0; k < runs; ++k) {
      for (Index j = first; j < first + count; ++j) {
        const T* run = a_.data + j * a_.stride + k * m_ / runs;
        lanes::prefetch(run, 8 * a_.stride);
        const auto square = (Eigen::Array<T, kRun, 1>::Map(run).template cast<double>() - means_[j])
                                .square()
                                .eval();
        sampled_squares_[j] += square.sum();
        sampled_fourths_[j] += square.square().sum();
      }
    }
    return runs * kRun;
  }

  // One column's sample is too small to show how heavy its tails are, so up to eight are pooled.
  void guess_scales(Index first, Index last, double sampled) {
    const double *squares = sampled_squares_.data(), *fourths = sampled_fourths_.data();
    double kurtosis = 0;
    for (Index j = first; j < last; ++j) {
      if (squares[j] > 0) kurtosis += sampled * fourths[j] / (squares[j] * squares[j]);
    }
    const double spread = std::sqrt((std::max(3.0, kurtosis / (last - first)) - 1) / (4 * sampled));
    const double margin = std::min(kMostMargin, 1 + kDeviations * spread);
    const double band = std::min(m_ / 2 + kLine / 4, kShortBand);
    for (Index j = first; j < last; ++j) {
      margins_[j] = margin;
      scales_[j] = packing_scale<Short>(margin * std::sqrt(band / sampled * squares[j]));
      if (squares[j] * squares[j] > kLeastWitnesses * fourths[j]) continue;
      margins_[j] = kMostMargin;
      scales_[j] = packing_scale<Short>(kNeighbourMargin * neighbour_norm(j));
    }
  }

  // The norm, in its largest span, of a column near j. Which one does not depend on the panel.
  double neighbour_norm(Index j) {
    const Index start = (first_ + j) / kColumnsPerProbe * kColumnsPerProbe,
                middle = (start + std::min(whole_.columns, start + kColumnsPerProbe)) / 2;
    if (std::exchange(probed_, middle) == middle) return probed_norm_;
    double largest = 0;
    for (Index top = 0; top < m_; top += kShortSpan) {
      double square = 0;
      for (Index i = top; i < std::min(m_, top + kShortSpan); ++i)
        square += std::pow(whole_(i, middle) - whole_.mean(middle), 2);
      largest = std::max(largest, square);
    }
    return probed_norm_ = std::sqrt(largest);
  }

  void add_band(Index j, double square) {
    survey_.squares[j] += square;
    peaks_[j] = std::max(peaks_[j], square);
  }

  void mend_guesses() {
    Indices columns;
    std::vector<double> scales;
    std::vector<Short*> places;
    for (Index j = 0; j < n_; ++j) {
      const double best = packing_scale<Short>(std::sqrt(peaks_[j]));
      if (scales_[j] <= best && kMostWaste * margins_[j] * scales_[j] >= best) continue;
      columns.push_back(j);
      scales.push_back(scales_[j] = best);
      places.push_back(&out_(0, j));
    }
    gather(a_, columns.data(), scales.data(), length(columns), places.data(), 1);
  }

  // Writes a cache line, from quarters that lie `apart` bytes from each other.
  EIGEN_ALWAYS_INLINE void write(Short* to, const void* from, Index apart) const {
    const auto quarter = [&](Index k) { return static_cast<const char*>(from) + k * apart; };
#ifdef __SSE2__
    const auto load = [&](Index k) {
      return _mm_loadu_si128(reinterpret_cast<const __m128i*>(quarter(k)));
    };
    if (streams_) {
#ifdef __AVX512F__
      _mm512_stream_si512(
          reinterpret_cast<__m512i*>(to),
          apart == 16 ? _mm512_loadu_si512(from)
                      : _mm512_inserti32x4(
                            _mm512_inserti32x4(
                                _mm512_inserti32x4(_mm512_castsi128_si512(load(0)), load(1), 1),
                                load(2), 2),
                            load(3), 3));
#else
      for (Index k = 0; k < 4; ++k) _mm_stream_si128(reinterpret_cast<__m128i*>(to) + k, load(k));
#endif
      return;
    }
#endif
    for (Index k = 0; k < 4; ++k) std::memcpy(to + k * kLine / 4, quarter(k), 16);
  }

  [[gnu::flatten]] void read_columns() {
    in_groups(0, n_, [&](Index first, auto count) {
      guess_scales(first, first + count, sample_columns(first, count));
      for (Index top = 0; top < m_; top += kShortSpan) read_span(top, first, count);
    });
  }

  template <class Count>
  void read_span(Index top, Index first, Count count) {
    const Index bottom = std::min(m_, top + kShortSpan);
    lanes::Pack sums[count()], squares[count()][2];
    lanes::unrolled<count()>(
        [&](auto k) { sums[k] = squares[k][0] = squares[k][1] = lanes::Pack::Zero(); });
    const auto read = [&](Index row, auto height) {
      // Soon after these columns come the next ones.
      constexpr Index kAhead = 128;
      const Index ahead =
          row + kAhead < m_ ? kAhead : count() * a_.stride + std::max(-row, kAhead - m_);
      lanes::unrolled<count()>(
          [&](auto k) { read_line(row, first + k, height, ahead, sums[k], squares[k]); });
    };
    Index row = top;
    for (; row + kLine <= bottom; row += kLine) read(row, Constant<kLine>{});
    if (row < bottom) read(row, bottom - row);
    lanes::unrolled<count()>([&](auto k) {
      survey_.correlation[first + k] += sums[k].sum();
      for (int half : {0, 1}) add_band(first + k, squares[k][half].sum());
    });
  }

  template <class Height>
  EIGEN_ALWAYS_INLINE void read_line(Index top, Index j, Height height, Index ahead,
                                     lanes::Pack& sum, lanes::Pack (&squares)[2]) const {
    const T* column = a_.data + j * a_.stride + top;
    const double mean = means_[j], scale = scales_[j];
    const lanes::Pack ones = lanes::Pack::Ones();
    for (Index i = 0; i < kLine; i += 64 / sizeof(T)) lanes::prefetch(column + i, ahead);
    lanes::unrolled<2>([&](auto half) {
      lanes::each(half * kLine / 2, std::min<Index>(height, (half + 1) * kLine / 2),
                  [&](Index at, auto io) {
                    const lanes::Pack entry = io.load(column + at) - mean * io.load(ones.data());
                    sum += entry * io.load(survey_.y + top + at);
                    squares[half] += entry * entry;
                  });
    });
    alignas(64) Short line[kLine] = {};
    round_entries(column, height, mean, scale, line);
    write(out_.data + j * out_.stride + top, line, 16);
  }

  void read_rows() {
    const Index sampled = sample_rows();
    for (Index j = 0; j < n_; j += 8) guess_scales(j, std::min(n_, j + 8), sampled);
    for (Index top = 0; top < m_; top += kLine) {
      next_row_ = top + kLine, next_column_ = 0;
      for (Index first = 0; first < n_; first += kTile) read_tile(top, first);
      if ((top + kLine) % kShortSpan != 0 && top + kLine < m_) continue;
      for (Reals& band : bands_) {
        for (Index j = 0; j < n_; ++j) add_band(j, std::exchange(band[j], 0.0));
      }
    }
    write_last_tile(kTile);
  }

  // Asks for as much as one patch holds: of the next tile, or if rows are short of the next kLine
  // rows, in eight unbroken streams. The processor then joins in, which saved a seventh of the
  // time.
  EIGEN_ALWAYS_INLINE void fetch_ahead(Index row, Index column) {
    Index spacing = a_.stride, at = row * a_.stride + column + kTile;
    if (n_ <= kShortRow) {
      spacing *= kLine / 8;
      at = next_row_ * a_.stride + next_column_;
      if ((next_column_ += 8) >= n_) ++next_row_, next_column_ = 0;
    } else if (column + kTile >= n_) {
      at = (row + kLine) * a_.stride + column % kTile;
    }
    for (Index i = 0; i < 8; ++i) lanes::prefetch(a_.data, at + i * spacing);
  }

  void read_tile(Index top, Index first) {
    const Index height = std::min(kLine, m_ - top), width = std::min(kTile, n_ - first);
    if (height < kLine) std::memset(tiles_[turn_], 0, sizeof(Tile));
    in_groups(0, height, [&](Index row, auto rows) {
      for (Index j = 0; j < width; j += 8) {
        fetch_ahead(top + row, first + j);
        write_last_tile(2);
        if (j + 8 <= width) {
          read_patch<rows()>(top, row, first, j, Constant<8>{});
        } else {
          read_patch<rows()>(top, row, first, j, width - j);
        }
      }
    });
    write_last_tile(kTile);
    unwritten_ = {&out_(top, first), tiles_[turn_][0][0], width};
    turn_ ^= 1;
  }

  // A tile is written a few columns at a time while the next is read, as a burst would stall.
  EIGEN_ALWAYS_INLINE void write_last_tile(Index most) {
    auto [to, from, left] = unwritten_;
    for (; most > 0 && left > 0; --most, --left, to += out_.stride, from += 2)
      write(to, from, sizeof(Tile) / 4);
    unwritten_ = {to, from, left};
  }

  // Adds kRows × count entries of a tile to the sums, and rounds them into their words.
  template <Index kRows, class Count>
  EIGEN_ALWAYS_INLINE void read_patch(Index top, Index row, Index first, Index from, Count count) {
    const T* entries = a_.data + (top + row) * a_.stride + first;
    const double *y = survey_.y + top + row, *means = &means_[first], *scales = scales_ + first;
    double *correlation = survey_.correlation + first, *band = &bands_[row / (kLine / 2)][first];
    auto* words = tiles_[turn_][row / (2 * kWord)];
    const Index stride = a_.stride;
#pragma omp simd
    for (Index j = from; j < from + count; ++j) {
      double sum = correlation[j], square = band[j];
      std::uint64_t low = 0, high = 0;
#pragma GCC unroll 8
      for (Index i = 0; i < kRows; ++i) {
        const double entry = entries[i * stride + j] - means[j];
        sum += entry * y[i];
        square += entry * entry;
        (i < kWord ? low : high) |= (rounded_bits(entry * scales[j]) & 0xffff) << 16 * (i % kWord);
      }
      correlation[j] = sum;
      band[j] = square;
      if constexpr (kRows == 2 * kWord) {
        words[j][0] = low;
        words[j][1] = high;
      } else {
        words[j][row / kWord % 2] |= low << 16 * (row % kWord);
      }
    }
  }

  const View<const T> whole_, a_;
  const Index first_, m_, n_;
  const Survey survey_;
  double* const scales_;
  const View<Short> out_;
  [[maybe_unused]] const bool streams_;
  Index next_row_ = 0, next_column_ = 0;  // to be fetched
  Index probed_ = -1;
  double probed_norm_ = 0;
  Reals means_, sampled_squares_, sampled_fourths_, margins_;
  // Sums of squares: in the largest band so far, and in this span's.
  Reals peaks_, bands_[2];

  using Tile = std::uint64_t[kLine / kWord / 2][kTile][2];
  alignas(64) Tile tiles_[2];
  int turn_ = 0;  // the tile that is being filled
  struct {
    Short* to;
    const std::uint64_t* from;
    Index columns;
  } unwritten_{};
};

}  // namespace

// No sum crosses a panel of columns, so their number changes no bit.
template <class T>
Reals shade(View<const T> a, const Survey& survey, Slab<Short>& packed, int threads) {
  constexpr Index kWidest = 4096, kStep = 8;
  const Index m = a.rows, n = a.columns, steps = (n + kStep - 1) / kStep;
  const Index count = std::max((n + kWidest - 1) / kWidest,
                               std::min({m * n / kEntriesPerPart, steps, Index{threads}}));
  const bool streams = Index{sizeof(Short)} * m * n >= kLeastStreamedBytes;
  Reals scales(n);
  parallel_for(count, threads, [&](Index part, int) {
    const Index first = steps * part / count * kStep,
                width = std::min(n, steps * (part + 1) / count * kStep) - first;
    Shader<T>(a, first, {survey.y, survey.correlation + first, survey.squares + first},
              &scales[first], {packed.column(first), m, width, packed.stride()}, streams)
        .run();
  });
  for (double& scale : scales) scale = scale > 0 ? 1 / scale : 0;
  return scales;
}

template Reals shade(View<const float>, const Survey&, Slab<Short>&, int);
template Reals shade(View<const double>, const Survey&, Slab<Short>&, int);

}  // namespace boxenet
