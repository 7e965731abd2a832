// A number per coefficient, stored once when all are equal.
#pragma once

#include <algorithm>
#include <array>

#include "core/types.hpp"

namespace boxenet {

class Field {
 public:
  // Loops run over blocks of this many coefficients, so that both kinds of field read as arrays.
  static constexpr Index kBlock = 128;

  Field(double value = 0) { repeated_.fill(value); }
  explicit Field(const double* values) : values_(values) {}

  void view(const double* values) { values_ = values; }

  bool is_uniform() const { return !values_; }

  // The values from coefficient j on; at most kBlock of them may be read.
  const double* from(Index j) const { return values_ ? values_ + j : repeated_.data(); }
  double operator[](Index j) const { return *from(j); }

 private:
  const double* values_ = nullptr;
  std::array<double, kBlock> repeated_;
};

template <class Body>
void for_blocks(Index n, Body&& body) {
  for (Index first = 0; first < n; first += Field::kBlock) {
    body(first, std::min(Field::kBlock, n - first));
  }
}

}  // namespace boxenet
