// Convolutions that keep the size, by Winograd's method. winograd.py states the formulas.
//
// Images are (images, height, width, channels), float32. BLOCK tiles at a time go through the
// transform, the 36 matrix products and the transform back, so that they never leave the cache.
// Filters have side K, which is 3 or 5, and a tile of the output has side 7 - K.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "vectors.h"

namespace winograd {

constexpr int ROWS = WIDTH == 16 ? 8 : 4, COLUMNS = 2, PANEL = WIDTH * COLUMNS, BLOCK = 32;

// The transforms along one axis. Each maps IN values to OUT.
struct Patch {  // Bᵀ
  static constexpr int IN = 6, OUT = 6;
  static void apply(const Vector* d, Vector* v) {
    Vector a = d[4] - 4 * d[2], b = d[3] - 4 * d[1], c = d[4] - d[2], e = 2 * (d[3] - d[1]);
    v[0] = 4 * d[0] - 5 * d[2] + d[4], v[5] = 4 * d[1] - 5 * d[3] + d[5];
    v[1] = a + b, v[2] = a - b, v[3] = c + e, v[4] = c - e;
  }
};
// G divides by these, which leaves Bᵀ with small whole numbers.
constexpr float WEIGHTS[6] = {1.f / 4, -1.f / 6, -1.f / 6, 1.f / 24, 1.f / 24, 1};
template <int N, bool FILTER>
struct Values {  // A or G: a polynomial of N terms at 0, 1, -1, 2, -2 and infinity
  static constexpr int IN = N, OUT = 6;
  static void apply(const Vector* c, Vector* m) {
    Vector one[2] = {c[0], c[1]}, two[2] = {c[0], 2 * c[1]};  // even and odd terms
    UNROLLED for (int i = 2; i < N; ++i) one[i % 2] += c[i], two[i % 2] += float(1 << i) * c[i];
    m[0] = c[0], m[1] = one[0] + one[1], m[2] = one[0] - one[1];
    m[3] = two[0] + two[1], m[4] = two[0] - two[1], m[5] = c[N - 1];
    UNROLLED for (int i = 0; FILTER && i < 6; ++i) m[i] *= WEIGHTS[i];
  }
};
template <int N, bool FILTER>
struct Moments {  // Aᵀ or Gᵀ
  static constexpr int IN = 6, OUT = N;
  static void apply(Vector* m, Vector* c) {
    UNROLLED for (int i = 0; FILTER && i < 6; ++i) m[i] *= WEIGHTS[i];
    Vector one[2] = {m[1] + m[2], m[1] - m[2]}, two[2] = {m[3] + m[4], m[3] - m[4]};
    UNROLLED for (int i = 0; i < N; ++i) c[i] = one[i % 2] + float(1 << i) * two[i % 2];
    c[0] += m[0], c[N - 1] += m[5];
  }
};

// write(i, j, (T d Tᵀ)[i][j]) for d[i][j] = read(i, j).
template <class T, class Read, class Write>
inline void both_axes(Read read, Write write) {
  Vector half[T::OUT][T::IN], in[T::IN], out[T::OUT];
  UNROLLED for (int j = 0; j < T::IN; ++j) {
    UNROLLED for (int i = 0; i < T::IN; ++i) in[i] = read(i, j);
    T::apply(in, out);
    UNROLLED for (int i = 0; i < T::OUT; ++i) half[i][j] = out[i];
  }
  UNROLLED for (int i = 0; i < T::OUT; ++i) {
    T::apply(half[i], out);
    UNROLLED for (int j = 0; j < T::OUT; ++j) write(i, j, out[j]);
  }
}

// 36 matrices, each stored as panels of PANEL columns. A gap between them
// keeps the 36 values of one tile out of each other's cache sets.
struct Stack {
  float* data;
  int64_t rows, columns;
  int64_t stride() const { return rows * columns + 80; }
  float* operator()(int matrix, int64_t row, int64_t column) const {
    return data + matrix * stride() + (column / PANEL * rows + row) * PANEL + column % PANEL;
  }
};

// Scratch memory `slot` of this thread, with one spare matrix.
Stack scratch(int slot, int64_t rows, int64_t columns) {
  thread_local std::vector<float> memory[3];
  Stack stack{nullptr, rows, columns};
  memory[slot].resize(std::max<size_t>(memory[slot].size(), 37 * stack.stride() + 16));
  const uintptr_t address = reinterpret_cast<uintptr_t>(memory[slot].data());
  stack.data = reinterpret_cast<float*>((address + 63) & ~uintptr_t(63));
  return stack;
}

struct Images {
  float* data;
  int64_t count, height, width, channels, side;  // `side` is a tile's
  int64_t across() const { return (width + side - 1) / side; }
  int64_t down() const { return (height + side - 1) / side; }
  int64_t tiles() const { return count * down() * across(); }

  // The SIDE x SIDE positions around a tile, or nullptr for those outside the image.
  template <int SIDE>
  void locate(int64_t tile, float* (&where)[SIDE][SIDE]) const {
    const int64_t image = tile / (down() * across()), margin = (SIDE - side) / 2;
    const int64_t top = tile / across() % down() * side - margin;
    const int64_t left = tile % across() * side - margin;
    for (int64_t y = top; y < top + SIDE; ++y) {
      for (int64_t x = left; x < left + SIDE; ++x) {
        const bool inside = 0 <= y && y < height && 0 <= x && x < width;
        where[y - top][x - left] =
            inside ? data + ((image * height + y) * width + x) * channels : nullptr;
      }
    }
  }
};

// Transform `count` tiles from `first` on into the rows of `to`.
template <class T>
void gather(const Images from, int64_t first, int64_t count, const Stack to) {
  for (int64_t row = 0; row < count; ++row) {
    float* where[T::IN][T::IN];
    from.locate(first + row, where);
    for (int64_t c = 0; c < from.channels; c += WIDTH) {
      float* const start = to(0, row, c);
      both_axes<T>([&](int i, int j) { return where[i][j] ? at(where[i][j] + c) : Vector{}; },
                   [&](int i, int j, Vector v) { at(start + (6 * i + j) * to.stride()) = v; });
    }
  }
}

template <class T>
void scatter(const Stack from, int64_t first, int64_t count, const Images to) {
  for (int64_t row = 0; row < count; ++row) {
    float* where[T::OUT][T::OUT];
    to.locate(first + row, where);
    for (int64_t c = 0; c < to.channels; c += WIDTH) {
      float* const start = from(0, row, c);
      both_axes<T>([&](int i, int j) { return at(start + (6 * i + j) * from.stride()); },
                   [&](int i, int j, Vector v) { if (where[i][j]) at(where[i][j] + c) = v; });
    }
  }
}

// ROWS rows of a panel: c (+)= a b. Entry (r, k) of a is at a[r ROW + k STEP], and moves on by
// `jump` after each `run` values of k. The same panel of the `next` matrix is fetched meanwhile.
template <int ROW, int STEP>
inline void multiply(float* a, float* b, float* c, int64_t run, int64_t runs, int64_t jump,
                     bool add, const float* next) {
  Vector sum[ROWS][COLUMNS];
  UNROLLED for (int r = 0; r < ROWS; ++r)
    UNROLLED for (int v = 0; v < COLUMNS; ++v)
      sum[r][v] = add ? at(c + r * PANEL + v * WIDTH) : Vector{};
  for (; runs > 0; --runs, a += jump) {
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < run; ++k, b += PANEL) {
      __builtin_prefetch(next += PANEL * ROWS / BLOCK, 0, 2);
      UNROLLED for (int r = 0; r < ROWS; ++r)
        UNROLLED for (int v = 0; v < COLUMNS; ++v)
          sum[r][v] += a[r * ROW + k * STEP] * at(b + v * WIDTH);
    }
  }
  UNROLLED for (int r = 0; r < ROWS; ++r)
    UNROLLED for (int v = 0; v < COLUMNS; ++v) at(c + r * PANEL + v * WIDTH) = sum[r][v];
}

// Filters (outputs, inputs, K, K) to their 36 matrices (inputs, outputs), or with `Moments` back.
// `mirrored` filters are read backwards, and their inputs and outputs change places.
template <class T>
void transform_filters(float* filters, const Stack u, bool mirrored) {
  constexpr int K = std::min(T::IN, T::OUT), TAPS = K * K;
  const int64_t down = TAPS * (mirrored ? u.columns : 1), across = TAPS * (mirrored ? 1 : u.rows);
  for (int64_t c = 0; c < u.columns; c += WIDTH) {
    for (int64_t row = 0; row < u.rows; ++row) {
      float taps[TAPS][WIDTH], *const own = filters + row * down + c * across;
      auto place = [&](int side, int i, int j) {
        const int tap = mirrored ? TAPS - 1 - K * i - j : K * i + j;
        return side == 6 ? u(0, row, c) + (6 * i + j) * u.stride() : taps[tap];
      };
      for (int l = 0; T::IN == K && l < WIDTH; ++l)
        UNROLLED for (int t = 0; t < TAPS; ++t) taps[t][l] = own[l * across + t];
      both_axes<T>([&](int i, int j) { return at(place(T::IN, i, j)); },
                   [&](int i, int j, Vector v) { at(place(T::OUT, i, j)) = v; });
      for (int l = 0; T::OUT == K && l < WIDTH; ++l)
        UNROLLED for (int t = 0; t < TAPS; ++t) own[l * across + t] = taps[t][l];
    }
  }
}

template <int K>
void convolve(const Images x, float* filters, const Images y, bool mirrored) {
  const Stack u = scratch(0, x.channels, y.channels);
  const Stack products = scratch(1, BLOCK, std::max(x.channels, y.channels));
  const Stack patches{products(1, 0, 0), BLOCK, products.columns};  // a product replaces a used patch
  transform_filters<Values<K, true>>(filters, u, mirrored);
  for (int64_t first = 0; first < x.tiles(); first += BLOCK) {
    const int64_t count = std::min<int64_t>(BLOCK, x.tiles() - first);
    gather<Patch>(x, first, count, patches);
    for (int m = 0; m < 36; ++m)
      for (int64_t out = 0; out < y.channels; out += PANEL)
        for (int64_t row = 0; row < count; row += ROWS)
          multiply<PANEL, 1>(patches(m, row, 0), u(m, 0, out), products(m, row, out), PANEL,
                             x.channels / PANEL, BLOCK * PANEL, false,
                             u(m, 0, out) + (BLOCK + row) * x.channels * PANEL / BLOCK);
    scatter<Moments<7 - K, false>>(products, first, count, y);
  }
}

template <int K>
void filter_gradient(const Images x, float* filters, const Images dy) {
  const Stack du = scratch(0, x.channels, dy.channels);
  const Stack patches = scratch(1, BLOCK, x.channels), cotangents = scratch(2, BLOCK, dy.channels);
  for (int64_t first = 0; first < x.tiles(); first += BLOCK) {
    const int64_t count = std::min<int64_t>(BLOCK, x.tiles() - first);
    gather<Patch>(x, first, count, patches);
    gather<Values<7 - K, false>>(dy, first, count, cotangents);
    for (int m = 0; m < 36; ++m)
      for (int64_t out = 0; out < dy.channels; out += PANEL)
        for (int64_t in = 0; in < x.channels; in += ROWS)
          multiply<1, PANEL>(patches(m, 0, in), cotangents(m, 0, out), du(m, in, out), count, 1, 0,
                             first > 0, du(m, in, out) + 2 * ROWS * PANEL);
  }
  transform_filters<Moments<K, true>>(filters, du, false);
}

}  // namespace winograd

// `sizes` are images, height, width, x's channels, y's channels and K. By `task`, it writes y (0),
// y for mirrored filters (1), or the filters' gradient, given y's (2).
extern "C" __attribute__((flatten)) void winograd_convolution(
    const int64_t* sizes, float* x, float* filters, float* y, int task) {
  using namespace winograd;
  const Images in{x, sizes[0], sizes[1], sizes[2], sizes[3], 7 - sizes[5]};
  const Images out{y, sizes[0], sizes[1], sizes[2], sizes[4], 7 - sizes[5]};
  if (task == 2) (sizes[5] == 3 ? filter_gradient<3> : filter_gradient<5>)(in, filters, out);
  else (sizes[5] == 3 ? convolve<3> : convolve<5>)(in, filters, out, task == 1);
}
