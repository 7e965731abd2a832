#include "design/products.hpp"

#include <Eigen/Cholesky>

#include "core/threads.hpp"

namespace boxenet {
namespace {

template <class T, int kOrder = Eigen::ColMajor>
auto mapped(View<T> view) {
  using Plain = Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, kOrder>;
  using Matrix = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;
  return Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(view.data, view.rows, view.columns,
                                                     Eigen::OuterStride<>(view.stride));
}

template <class T, class Use>
void with_map(View<const T> view, Use&& use) {
  view.transposed ? use(mapped<const T, Eigen::RowMajor>(view)) : use(mapped(view));
}

}  // namespace

template <class T>
void add_product(View<const T> a, View<const T> b, T factor, View<T> out) {
  with_map(a, [&](const auto& left) {
    with_map(b, [&](const auto& right) { mapped(out).noalias() += factor * left * right; });
  });
}

template <class T>
void add_gram(View<const T> a, Index first, View<T> out, int threads) {
  constexpr Index kPanel = 384;
  const Index panels = (a.columns - first + kPanel - 1) / kPanel;
  parallel_for(panels, threads, [&](Index task, int) {
    const Index j = first + (panels - 1 - task) * kPanel, width = std::min(kPanel, a.columns - j);
    const View<const T> panel = a.block(0, j, a.rows, width);
    if (j > 0)
      add_product<T>(a.block(0, 0, a.rows, j).t(), panel, 1, out.block(0, j - first, j, width));
    with_map(panel.t(), [&](const auto& lines) {
      mapped(out.block(j, j - first, width, width))
          .template selfadjointView<Eigen::Upper>()
          .rankUpdate(lines);
    });
  });
}

bool factor_in_place(View<double> matrix) {
  auto entries = mapped(matrix);
  return Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(entries).info() == Eigen::Success;
}

template void add_product(View<const double>, View<const double>, double, View<double>);
template void add_gram(View<const float>, Index, View<float>, int);
template void add_gram(View<const double>, Index, View<double>, int);

}  // namespace boxenet
