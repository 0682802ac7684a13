// Winograd's transforms along one axis. Each maps IN values to OUT.
//
// They multiply polynomials through their values at P points: 0, some pairs ±p and, if P is even,
// infinity. The two points of a pair share their sums of even and of odd terms.
#pragma once

#include "vectors.h"

namespace winograd {

template <int P>
struct Points {
  static constexpr int PAIRS = (P - 1) / 2;
  // For pair i: the powers of p, the product of (x² - q²) over the other pairs q as a polynomial
  // in x², and the divisor that makes it interpolate. Row PAIRS leaves no pair out, and serves 0.
  float power[PAIRS][P] = {}, product[PAIRS + 1][PAIRS + 1] = {}, weight[PAIRS + 1] = {};

  constexpr Points() {
    const double p[] = {P < 10 ? 1 : 1.25, 2, 0.5, 0.8};  // near 1, so that rounding stays small
    for (int i = 0; i <= PAIRS; ++i) {
      const double square = i < PAIRS ? p[i] * p[i] : 0;
      double terms[PAIRS + 2] = {0, 1}, divisor = i < PAIRS ? 2 * square : 1, raised = 1;
      for (int q = 0; q < PAIRS; ++q) {
        if (q == i) continue;
        divisor *= square - p[q] * p[q];
        for (int k = PAIRS + 1; k > 0; --k) terms[k] = terms[k - 1] - p[q] * p[q] * terms[k];
      }
      for (int k = 0; k <= PAIRS; ++k) product[i][k] = terms[k + 1];
      for (int k = 0; i < PAIRS && k < P; raised *= p[i]) power[i][k++] = raised;
      weight[i] = 1 / divisor;
    }
  }
};
template <int P>
constexpr Points<P> TABLE;

template <int P>
struct Patch {  // Bᵀ
  static constexpr int IN = P, OUT = P, PAIRS = Points<P>::PAIRS;
  static Vector dot(int row, int degree, const Vector* d) {
    Vector sum = d[2 * degree];
    UNROLLED for (int k = 0; k < degree; ++k) sum += TABLE<P>.product[row][k] * d[2 * k];
    return sum;
  }
  static void apply(const Vector* d, Vector* v) {
    v[0] = dot(PAIRS, PAIRS, d);
    if (P % 2 == 0) v[P - 1] = dot(PAIRS, PAIRS, d + 1);
    UNROLLED for (int i = 0; i < PAIRS; ++i) {
      const Vector a = dot(i, PAIRS - 1, d + 2);
      const Vector b = TABLE<P>.power[i][1] * dot(i, PAIRS - 1, d + 1);
      v[2 * i + 1] = a + b, v[2 * i + 2] = a - b;
    }
  }
};

template <int P>
inline void weigh(Vector* m) {
  m[0] *= TABLE<P>.weight[Points<P>::PAIRS];
  UNROLLED for (int i = 0; i < 2 * Points<P>::PAIRS; ++i) m[i + 1] *= TABLE<P>.weight[i / 2];
}

template <int P, int N, bool FILTER>
struct Values {  // A or G: a polynomial of N terms at the points
  static constexpr int IN = N, OUT = P;
  static void apply(const Vector* c, Vector* m) {
    m[0] = c[0], m[P - 1] = c[N - 1];
    UNROLLED for (int i = 0; i < Points<P>::PAIRS; ++i) {
      Vector sum[2] = {c[0], TABLE<P>.power[i][1] * c[1]};
      UNROLLED for (int k = 2; k < N; ++k) sum[k % 2] += TABLE<P>.power[i][k] * c[k];
      m[2 * i + 1] = sum[0] + sum[1], m[2 * i + 2] = sum[0] - sum[1];
    }
    if (FILTER) weigh<P>(m);
  }
};

template <int P, int N, bool FILTER>
struct Moments {  // Aᵀ or Gᵀ
  static constexpr int IN = P, OUT = N;
  static void apply(Vector* m, Vector* c) {
    if (FILTER) weigh<P>(m);
    UNROLLED for (int k = 0; k < N; ++k) c[k] = k == 0 ? m[0] : -Vector{};  // adding -0 is free
    if (P % 2 == 0) c[N - 1] = m[P - 1];
    UNROLLED for (int i = 0; i < Points<P>::PAIRS; ++i) {
      const Vector sum[2] = {m[2 * i + 1] + m[2 * i + 2], m[2 * i + 1] - m[2 * i + 2]};
      UNROLLED for (int k = 0; k < N; ++k) c[k] += TABLE<P>.power[i][k] * sum[k % 2];
    }
  }
};

// With stride 2, the outer taps of a filter of 3 meet every other input. That is a filter of 2,
// which takes 5 points for 4 outputs. The middle tap takes 4 plain products, which follow them.
// Of N values, T has those from FIRST on by STEP, and the plain products those from PLAIN by SKIP.
template <class T, int N, int FIRST, int STEP, int PLAIN, int SKIP>
struct Strided {
  static constexpr bool SPREADS = T::OUT == 5;
  static constexpr int IN = SPREADS ? N : 9, OUT = SPREADS ? 9 : N;
  static void apply(Vector* from, Vector* to) {
    Vector own[5];
    if constexpr (SPREADS) {
      UNROLLED for (int i = 0; i < T::IN; ++i) own[i] = from[FIRST + i * STEP];
      T::apply(own, to);
      UNROLLED for (int i = 0; i < 4; ++i) to[5 + i] = from[PLAIN + i * SKIP];
    } else {
      T::apply(from, own);
      UNROLLED for (int i = 0; i < N; ++i) to[i] = -Vector{};
      UNROLLED for (int i = 0; i < T::OUT; ++i) to[FIRST + i * STEP] = own[i];
      UNROLLED for (int i = 0; i < 4; ++i) to[PLAIN + i * SKIP] += from[5 + i];
    }
  }
};

// A scheme names the transforms of one convolution. Its patches lie STEP apart, and the first
// starts MARGIN outside the image.
template <int P, int K>
struct SameSize {
  static constexpr int STEP = P + 1 - K, MARGIN = K / 2;
  using Input = Patch<P>;
  using Filter = Values<P, K, true>;
  using Output = Moments<P, STEP, false>;
  using Cotangent = Values<P, STEP, false>;
  using FilterGradient = Moments<P, K, true>;
};
struct Halving {
  static constexpr int STEP = 8, MARGIN = 1;
  using Input = Strided<Patch<5>, 9, 0, 2, 1, 2>;
  using Filter = Strided<Values<5, 2, true>, 3, 0, 2, 1, 0>;
  using Output = Strided<Moments<5, 4, false>, 4, 0, 1, 0, 1>;
  using Cotangent = Strided<Values<5, 4, false>, 4, 0, 1, 0, 1>;
  using FilterGradient = Strided<Moments<5, 2, true>, 3, 0, 2, 1, 0>;
};
struct Doubling {  // the gradient of `Halving` for its input
  static constexpr int STEP = 4, MARGIN = 0;
  using Input = Strided<Patch<5>, 5, 0, 1, 0, 1>;
  using Filter = Halving::Filter;
  using Output = Strided<Moments<5, 4, false>, 8, 1, 2, 0, 2>;
};

}  // namespace winograd
