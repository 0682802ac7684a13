// Convolutions by Winograd's method. winograd.py states the formulas.
//
// Images are (images, height, width, channels), float32. BLOCK tiles at a time go through the
// transform, the matrix products and the transform back, so that they never leave the cache.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "toom_cook.h"

namespace winograd {

constexpr int ROWS = WIDTH == 16 ? 8 : 4, COLUMNS = 2, PANEL = WIDTH * COLUMNS, BLOCK = 32;

// write(i, j, (T d Tᵀ)[i][j]) for d[i][j] = read(i, j).
template <class T, class Read, class Write>
inline void both_axes(Read read, Write write) {
  Vector half[T::OUT][T::IN], in[T::IN], out[T::OUT];
  ROLLED for (int j = 0; j < T::IN; ++j) {
    UNROLLED for (int i = 0; i < T::IN; ++i) in[i] = read(i, j);
    T::apply(in, out);
    UNROLLED for (int i = 0; i < T::OUT; ++i) half[i][j] = out[i];
  }
  ROLLED for (int i = 0; i < T::OUT; ++i) {
    T::apply(half[i], out);
    UNROLLED for (int j = 0; j < T::OUT; ++j) write(i, j, out[j]);
  }
}

// One matrix for each point of a tile, stored as panels of PANEL columns. A gap between them
// keeps the values of one tile out of each other's cache sets.
struct Stack {
  float* data;
  int64_t rows, columns;
  int64_t stride() const { return rows * columns + 80; }
  float* operator()(int matrix, int64_t row, int64_t column) const {
    return data + matrix * stride() + (column / PANEL * rows + row) * PANEL + column % PANEL;
  }
  // The place of `start` in another matrix. A processor cannot foresee so many streams by itself.
  float* walk(float* start, int matrix) const {
    __builtin_prefetch(start + matrix * stride() + 2 * PANEL, 1, 2);
    return start + matrix * stride();
  }
};

// Scratch memory `slot` of this thread, with one spare matrix.
Stack scratch(int slot, int matrices, int64_t rows, int64_t columns) {
  thread_local std::vector<float> memory[3];
  Stack stack{nullptr, rows, columns};
  memory[slot].resize(std::max<size_t>(memory[slot].size(), (matrices + 1) * stack.stride() + 16));
  const uintptr_t address = reinterpret_cast<uintptr_t>(memory[slot].data());
  stack.data = reinterpret_cast<float*>((address + 63) & ~uintptr_t(63));
  return stack;
}

// Images, cut into `down` x `across` tiles that lie `step` apart and start `margin` outside.
struct Images {
  float* data;
  int64_t count, height, width, channels, down, across, step, margin;
  int64_t tiles() const { return count * down * across; }

  // The SIDE x SIDE positions of a tile, or nullptr for those outside the image.
  template <int SIDE>
  void locate(int64_t tile, float* (&where)[SIDE][SIDE]) const {
    const int64_t image = tile / (down * across);
    const int64_t top = tile / across % down * step - margin, left = tile % across * step - margin;
    for (int64_t y = top; y < top + SIDE; ++y) {
      for (int64_t x = left; x < left + SIDE; ++x) {
        const bool inside = 0 <= y && y < height && 0 <= x && x < width;
        where[y - top][x - left] =
            inside ? data + ((image * height + y) * width + x) * channels : nullptr;
      }
    }
  }
};

// Cuts the input x and the output y as scheme S needs.
template <class S>
void cut(Images& x, Images& y) {
  x.step = S::STEP, x.margin = S::MARGIN, y.step = S::Output::OUT;
  x.down = y.down = (y.height + y.step - 1) / y.step;
  x.across = y.across = (y.width + y.step - 1) / y.step;
}

// Transform `count` tiles from `first` on into the rows of `to`.
template <class T>
void gather(const Images from, int64_t first, int64_t count, const Stack to) {
  for (int64_t row = 0; row < count; ++row) {
    float* where[T::IN][T::IN];
    from.locate(first + row, where);
    for (int64_t c = 0; c < from.channels; c += WIDTH) {
      float* const start = to(0, row, c);
      both_axes<T>([&](int i, int j) { return where[i][j] ? at(where[i][j] + c) : Vector{}; },
                   [&](int i, int j, Vector v) { at(to.walk(start, T::OUT * i + j)) = v; });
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
      both_axes<T>([&](int i, int j) { return at(from.walk(start, T::IN * i + j)); },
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

// Filters (outputs, inputs, K, K) to their matrices (inputs, outputs), or if T shrinks, back.
// `mirrored` filters are read backwards, and their inputs and outputs change places.
template <class T>
void transform_filters(float* filters, const Stack u, bool mirrored) {
  constexpr int K = std::min(T::IN, T::OUT), TAPS = K * K;
  const int64_t down = TAPS * (mirrored ? u.columns : 1), across = TAPS * (mirrored ? 1 : u.rows);
  for (int64_t panel = 0; panel < u.columns; panel += PANEL) {
    for (int64_t n = 0; n < u.rows * COLUMNS; ++n) {  // in the order of memory
      const int64_t row = n / COLUMNS, c = panel + n % COLUMNS * WIDTH;
      float taps[TAPS][WIDTH], *const own = filters + row * down + c * across;
      auto place = [&](int side, int i, int j) {
        const int tap = mirrored ? TAPS - 1 - K * i - j : K * i + j;
        return side > K ? u.walk(u(0, row, c), side * i + j) : taps[tap];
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

template <class S>
void convolve(Images x, float* filters, Images y, bool mirrored) {
  constexpr int MATRICES = S::Input::OUT * S::Input::OUT;
  const Stack u = scratch(0, MATRICES, x.channels, y.channels);
  const Stack products = scratch(1, MATRICES, BLOCK, std::max(x.channels, y.channels));
  const Stack patches{products(1, 0, 0), BLOCK, products.columns};  // a product replaces a used patch
  cut<S>(x, y);
  transform_filters<typename S::Filter>(filters, u, mirrored);
  for (int64_t first = 0; first < x.tiles(); first += BLOCK) {
    const int64_t count = std::min<int64_t>(BLOCK, x.tiles() - first);
    gather<typename S::Input>(x, first, count, patches);
    for (int m = 0; m < MATRICES; ++m)
      for (int64_t out = 0; out < y.channels; out += PANEL)
        for (int64_t row = 0; row < count; row += ROWS)
          multiply<PANEL, 1>(patches(m, row, 0), u(m, 0, out), products(m, row, out), PANEL,
                             x.channels / PANEL, BLOCK * PANEL, false,
                             u(m, 0, out) + (BLOCK + row) * x.channels * PANEL / BLOCK);
    scatter<typename S::Output>(products, first, count, y);
  }
}

template <class S>
void filter_gradient(Images x, float* filters, Images dy) {
  constexpr int MATRICES = S::Input::OUT * S::Input::OUT;
  const Stack du = scratch(0, MATRICES, x.channels, dy.channels);
  const Stack patches = scratch(1, MATRICES, BLOCK, x.channels);
  const Stack cotangents = scratch(2, MATRICES, BLOCK, dy.channels);
  cut<S>(x, dy);
  for (int64_t first = 0; first < x.tiles(); first += BLOCK) {
    const int64_t count = std::min<int64_t>(BLOCK, x.tiles() - first);
    gather<typename S::Input>(x, first, count, patches);
    gather<typename S::Cotangent>(dy, first, count, cotangents);
    for (int m = 0; m < MATRICES; ++m)
      for (int64_t out = 0; out < dy.channels; out += PANEL)
        for (int64_t in = 0; in < x.channels; in += ROWS)
          multiply<1, PANEL>(patches(m, 0, in), cotangents(m, 0, out), du(m, in, out), count, 1, 0,
                             first > 0, du(m, in, out) + 2 * ROWS * PANEL);
  }
  transform_filters<typename S::FilterGradient>(filters, du, false);
}

template <class S, class Backward = S>
void run(const Images x, float* filters, const Images y, int task) {
  if (task == 0) convolve<S>(x, filters, y, false);
  if (task == 1) convolve<Backward>(x, filters, y, true);
  if (task == 2) filter_gradient<S>(x, filters, y);
}

}  // namespace winograd

// `sizes` are the shapes of x and y. The number of `points` along a side names the scheme. By
// `task`, it writes y (0), y for mirrored filters (1), or the filters' gradient, given y's (2).
extern "C" __attribute__((flatten)) void winograd_convolution(
    const int64_t* sizes, float* x, float* filters, float* y, int task, int points) {
  using namespace winograd;
  const Images in{x, sizes[0], sizes[1], sizes[2], sizes[3]};
  const Images out{y, sizes[4], sizes[5], sizes[6], sizes[7]};
  if (points == 6) run<SameSize<6, 3>>(in, filters, out, task);
  if (points == 8) run<SameSize<8, 5>>(in, filters, out, task);
  if (points == 9) run<Halving, Doubling>(in, filters, out, task);
  if (points == 10) run<SameSize<10, 3>>(in, filters, out, task);
}
