// 3 x 3 convolutions with padding 1 by Winograd's F(4 x 4, 3 x 3). winograd.py states the formulas.
//
// Images are (images, height, width, channels), float32. BLOCK tiles at a time go through the
// transform, the 36 matrix products and the transform back, so that they never leave the cache.
#include <algorithm>
#include <cstdint>
#include <vector>

namespace winograd {

#if defined(__AVX512F__)
constexpr int LANES = 16, COLUMNS = 4;
#elif defined(__AVX2__)
constexpr int LANES = 8, COLUMNS = 2;
#else
constexpr int LANES = 4, COLUMNS = 4;
#endif
constexpr int ROWS = 4, PANEL = LANES * COLUMNS, BLOCK = 32;
typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#define UNROLLED _Pragma("GCC unroll 8")

inline Vector& at(float* p) { return *reinterpret_cast<Vector*>(p); }

// The transforms along one axis. Each maps IN values to OUT.
struct Patch {  // Bᵀ
  static constexpr int IN = 6, OUT = 6;
  static void apply(const Vector* d, Vector* v) {
    Vector a = d[4] - 4 * d[2], b = d[3] - 4 * d[1], c = d[4] - d[2], e = 2 * (d[3] - d[1]);
    v[0] = 4 * d[0] - 5 * d[2] + d[4], v[5] = 4 * d[1] - 5 * d[3] + d[5];
    v[1] = a + b, v[2] = a - b, v[3] = c + e, v[4] = c - e;
  }
};
struct Output {  // Aᵀ
  static constexpr int IN = 6, OUT = 4;
  static void apply(const Vector* m, Vector* y) {
    Vector a = m[1] + m[2], b = m[1] - m[2], c = m[3] + m[4], e = m[3] - m[4];
    y[0] = m[0] + a + c, y[1] = b + 2 * e, y[2] = a + 4 * c, y[3] = b + 8 * e + m[5];
  }
};
struct OutputTransposed {  // A
  static constexpr int IN = 4, OUT = 6;
  static void apply(const Vector* y, Vector* m) {
    Vector a = y[0] + y[2], b = y[1] + y[3], c = y[0] + 4 * y[2], e = 2 * y[1] + 8 * y[3];
    m[0] = y[0], m[1] = a + b, m[2] = a - b, m[3] = c + e, m[4] = c - e, m[5] = y[3];
  }
};
struct Filter {  // G
  static constexpr int IN = 3, OUT = 6;
  static void apply(const Vector* w, Vector* u) {
    Vector a = (w[0] + w[2]) * (-1.f / 6), b = w[1] * (1.f / 6);
    Vector c = w[0] * (1.f / 24) + w[2] * (1.f / 6), e = w[1] * (1.f / 12);
    u[0] = w[0] * .25f, u[1] = a - b, u[2] = a + b, u[3] = c + e, u[4] = c - e, u[5] = w[2];
  }
};
struct FilterTransposed {  // Gᵀ
  static constexpr int IN = 6, OUT = 3;
  static void apply(const Vector* u, Vector* w) {
    Vector a = (u[1] + u[2]) * (1.f / 6), b = u[3] + u[4];
    w[0] = u[0] * .25f - a + b * (1.f / 24), w[2] = u[5] - a + b * (1.f / 6);
    w[1] = (u[2] - u[1]) * (1.f / 6) + (u[3] - u[4]) * (1.f / 12);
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

// 36 square or BLOCK-high matrices, each stored as panels of PANEL columns. A gap between them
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
  int64_t count, height, width, channels;
  int64_t across() const { return (width + 3) / 4; }
  int64_t down() const { return (height + 3) / 4; }
  int64_t tiles() const { return count * down() * across(); }

  // The SIDE x SIDE positions around a tile, or nullptr for those outside the image.
  template <int SIDE>
  void locate(int64_t tile, float* (&where)[SIDE][SIDE]) const {
    const int64_t image = tile / (down() * across()), margin = (SIDE - 4) / 2;
    const int64_t top = tile / across() % down() * 4 - margin, left = tile % across() * 4 - margin;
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
    for (int64_t c = 0; c < from.channels; c += LANES) {
      float* const start = to(0, row, c);
      both_axes<T>([&](int i, int j) { return where[i][j] ? at(where[i][j] + c) : Vector{}; },
                   [&](int i, int j, Vector v) { at(start + (6 * i + j) * to.stride()) = v; });
    }
  }
}

void scatter(const Stack from, int64_t first, int64_t count, const Images to) {
  for (int64_t row = 0; row < count; ++row) {
    float* where[4][4];
    to.locate(first + row, where);
    for (int64_t c = 0; c < to.channels; c += LANES) {
      float* const start = from(0, row, c);
      both_axes<Output>([&](int i, int j) { return at(start + (6 * i + j) * from.stride()); },
                        [&](int i, int j, Vector v) { if (where[i][j]) at(where[i][j] + c) = v; });
    }
  }
}

// ROWS rows of a panel: c (+)= a b, with a[r][k] at a[r ROW + k STEP]. `next` is fetched meanwhile.
template <int ROW, int STEP>
inline void multiply(float* a, float* b, float* c, int64_t depth, bool add, const float* next) {
  Vector sum[ROWS][COLUMNS];
  UNROLLED for (int r = 0; r < ROWS; ++r)
    UNROLLED for (int v = 0; v < COLUMNS; ++v)
      sum[r][v] = add ? at(c + r * PANEL + v * LANES) : Vector{};
  for (int64_t k = 0; k < depth; ++k) {
    __builtin_prefetch(next + k * PANEL * ROWS / BLOCK, 0, 2);
    UNROLLED for (int r = 0; r < ROWS; ++r)
      UNROLLED for (int v = 0; v < COLUMNS; ++v)
        sum[r][v] += a[r * ROW + k * STEP] * at(b + k * PANEL + v * LANES);
  }
  UNROLLED for (int r = 0; r < ROWS; ++r)
    UNROLLED for (int v = 0; v < COLUMNS; ++v) at(c + r * PANEL + v * LANES) = sum[r][v];
}

// Filters (3, 3, inputs, outputs) and their 36 matrices (inputs, outputs), in either direction.
template <class T>
void transform_filters(float* filters, const Stack u) {
  for (int64_t panel = 0; panel < u.columns; panel += PANEL) {
    for (int64_t row = 0; row < u.rows; ++row) {
      for (int64_t c = panel; c < panel + PANEL; c += LANES) {
        auto place = [&](int side, int i, int j) {
          return side == 6 ? u(0, row, c) + (6 * i + j) * u.stride()
                           : filters + ((3 * i + j) * u.rows + row) * u.columns + c;
        };
        both_axes<T>([&](int i, int j) { return at(place(T::IN, i, j)); },
                     [&](int i, int j, Vector v) { at(place(T::OUT, i, j)) = v; });
      }
    }
  }
}

void convolve(const Images x, float* filters, const Images y) {
  const int64_t channels = x.channels;
  const Stack u = scratch(0, channels, channels), products = scratch(1, BLOCK, channels);
  const Stack patches{products(1, 0, 0), BLOCK, channels};  // each product replaces a used patch
  transform_filters<Filter>(filters, u);
  for (int64_t first = 0; first < x.tiles(); first += BLOCK) {
    const int64_t count = std::min<int64_t>(BLOCK, x.tiles() - first);
    gather<Patch>(x, first, count, patches);
    for (int m = 0; m < 36; ++m)
      for (int64_t out = 0; out < channels; out += PANEL)
        for (int64_t in = 0; in < channels; in += PANEL)
          for (int64_t row = 0; row < count; row += ROWS)
            multiply<PANEL, 1>(patches(m, row, in), u(m, in, out), products(m, row, out), PANEL,
                               in > 0, u(m + 1, in, out) + row * PANEL * PANEL / BLOCK);
    scatter(products, first, count, y);
  }
}

void filter_gradient(const Images x, float* filters, const Images dy) {
  const int64_t channels = x.channels;
  const Stack du = scratch(0, channels, channels);
  const Stack patches = scratch(1, BLOCK, channels), cotangents = scratch(2, BLOCK, channels);
  for (int64_t first = 0; first < x.tiles(); first += BLOCK) {
    const int64_t count = std::min<int64_t>(BLOCK, x.tiles() - first);
    gather<Patch>(x, first, count, patches);
    gather<OutputTransposed>(dy, first, count, cotangents);
    for (int m = 0; m < 36; ++m)
      for (int64_t out = 0; out < channels; out += PANEL)
        for (int64_t in = 0; in < channels; in += ROWS)
          multiply<1, PANEL>(patches(m, 0, in), cotangents(m, 0, out), du(m, in, out), count,
                             first > 0, du(m, in, out) + 2 * ROWS * PANEL);
  }
  transform_filters<FilterTransposed>(filters, du);
}

}  // namespace winograd

// Writes y, or with `for_filters` the filters' gradient, given y's. x and y have the same `shape`.
extern "C" __attribute__((flatten)) void winograd_convolution(
    const int64_t* shape, float* x, float* filters, float* y, int for_filters) {
  const auto run = for_filters ? winograd::filter_gradient : winograd::convolve;
  auto images = [&](float* data) {
    return winograd::Images{data, shape[0], shape[1], shape[2], shape[3]};
  };
  run(images(x), filters, images(y));
}
