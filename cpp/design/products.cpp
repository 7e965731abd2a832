#include "design/products.hpp"

#include <Eigen/Cholesky>

#include "core/threads.hpp"

namespace boxenet {
namespace {

template <class T, int kOrder = Eigen::ColMajor>
auto mapped(View<T> view) {
  using Plain = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, kOrder>;
  using Matrix = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;
  return Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(view.data, view.rows, view.columns,
                                                     Eigen::OuterStride<>(view.stride));
}

}  // namespace

void add_product(View<const double> a, View<const double> b, double factor, View<double> out) {
  if (a.transposed) {
    mapped(out).noalias() += factor * mapped<const double, Eigen::RowMajor>(a) * mapped(b);
  } else {
    mapped(out).noalias() += factor * mapped(a) * mapped(b);
  }
}

// Panel by panel, so that Ctrl-C is heard while a large matrix is factored.
bool factor_in_place(View<double> matrix) {
  constexpr Index kPanel = 128;
  auto entries = mapped(matrix);
  for (Index first = 0; first < matrix.rows; first += kPanel) {
    const Index width = std::min(kPanel, matrix.rows - first), rest = matrix.rows - first - width;
    Eigen::Ref<Eigen::MatrixXd> corner = entries.block(first, first, width, width);
    auto panel = entries.block(first + width, first, rest, width);
    const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(corner);
    if (factor.info() != Eigen::Success) return false;
    if (rest == 0) break;
    factor.matrixU().solveInPlace<Eigen::OnTheRight>(panel);
    entries.bottomRightCorner(rest, rest).selfadjointView<Eigen::Lower>().rankUpdate(panel, -1);
    check_interrupt();
  }
  return true;
}

}  // namespace boxenet
