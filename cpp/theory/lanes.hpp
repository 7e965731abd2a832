// A short fixed-length array, so that every loop in this folder compiles to whole vectors.
#pragma once

namespace boxenet::theory {

inline constexpr int kLanes = 16;

struct alignas(64) Lanes {
  double values[kLanes];
  double& operator[](int i) { return values[i]; }
  double operator[](int i) const { return values[i]; }
};

template <class Body>
inline void each_lane(Body&& body) {
#pragma omp simd
  for (int i = 0; i < kLanes; ++i) body(i);
}

template <class Value>
inline Lanes lanes_of(Value&& value) {
  Lanes out;
  each_lane([&](int i) { out[i] = value(i); });
  return out;
}

inline Lanes repeated(double value) {
  return lanes_of([=](int) { return value; });
}

inline double sum(const Lanes& lanes) {
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < kLanes; ++i) total += lanes[i];
  return total;
}

template <class Test>
inline bool any_lane(Test&& test) {
  return sum(lanes_of([&](int i) { return test(i) ? 1.0 : 0.0; })) > 0;
}

}  // namespace boxenet::theory
