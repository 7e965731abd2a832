// A lower triangular matrix that grows by rows.
#pragma once

#include <Eigen/Core>

#include "core/types.hpp"

namespace boxenet {

class Triangle {
 public:
  using Vector = std::vector<double>;

  Index size() const { return size_; }
  Eigen::Map<const Eigen::VectorXd> row(Index i) const {
    return {entries_.data() + i * (i + 1) / 2, i + 1};
  }

  // `row` has size() + 1 entries.
  void append(const Vector& row) {
    entries_.insert(entries_.end(), row.begin(), row.end());
    ++size_;
  }

  void clear() { entries_.clear(), size_ = 0; }

  // Both products read the first size() entries of v.
  Vector times(const Vector& v) const {
    const Eigen::Map<const Eigen::VectorXd> in(v.data(), size_);
    Vector out(size_);
    for (Index i = 0; i < size_; ++i) out[i] = row(i).dot(in.head(i + 1));
    return out;
  }

  Vector transposed_times(const Vector& v) const {
    Vector out(size_);
    Eigen::Map<Eigen::VectorXd> sum(out.data(), size_);
    for (Index i = 0; i < size_; ++i) sum.head(i + 1) += v[i] * row(i);
    return out;
  }

 private:
  Vector entries_;
  Index size_ = 0;
};

}  // namespace boxenet
