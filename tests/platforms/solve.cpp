// Solves without Python, so that the core can run under an emulator. The answers are checked
// against the optimality conditions, computed here with plain loops.
#include "solvers/solve.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "design/dense.hpp"

namespace {

using namespace boxenet;

constexpr Index kRows = 70, kColumns = 101;

// How far one projected gradient step moves x in [0, 1]. It is 0 exactly at the minimiser.
template <class T>
double violation(const std::vector<T>& A, std::vector<double> r, const std::vector<double>& x,
                 const Penalty& penalty) {
  for (Index i = 0; i < kRows; ++i) {
    for (Index j = 0; j < kColumns; ++j) r[i] -= A[i * kColumns + j] * x[j];
  }
  double worst = 0;
  for (Index j = 0; j < kColumns; ++j) {
    double slope = penalty.l1 + 2 * penalty.l2 * x[j];
    for (Index i = 0; i < kRows; ++i) slope -= 2 * A[i * kColumns + j] * r[i];
    if (!std::isfinite(slope)) return kInfinity;
    worst = std::max(worst, std::abs(std::clamp(x[j] - slope, 0.0, 1.0) - x[j]));
  }
  return worst;
}

template <class T>
bool check(const char* name, Method method) {
  std::mt19937_64 bits(1);
  std::normal_distribution<double> normal(0, 0.1);
  std::vector<T> A(kRows * kColumns);
  for (T& entry : A) entry = static_cast<T>(normal(bits));
  std::vector<double> y(kRows), x(kColumns);
  for (Index i = 0; i < kRows; ++i) {
    y[i] = normal(bits);
    for (Index j = 0; j < kColumns; j += 10) y[i] += A[i * kColumns + j];
  }

  const Penalty penalty{0.1, 0.01, 0.0, 1.0};
  Options options;
  options.tol = 1e-12;
  options.method = method;
  const DenseDesign<T> design(A.data(), kRows, kColumns, Order::kRows);
  const Outcome outcome = solve(design, y.data(), penalty, options, x.data());
  const double miss = violation(A, y, x, penalty);
  const bool passed = outcome.gap <= options.tol && miss < 1e-5;
  std::printf("%-14s objective %.12f  gap %.1e  violation %.1e  %s\n", name, outcome.objective,
              outcome.gap, miss, passed ? "ok" : "FAILED");
  return passed;
}

}  // namespace

int main() {
  const bool passed[] = {
      check<double>("cd, double", Method::kDescent), check<double>("admm, double", Method::kAdmm),
      check<float>("cd, float", Method::kDescent), check<float>("admm, float", Method::kAdmm)};
  return std::count(std::begin(passed), std::end(passed), false) > 0;
}
