// Instance norm + ReLU + average pooling, with its first and second derivatives.
//
// Arrays are (images, positions, channels), channels last. Each group of LANES channels of one
// image is independent, and the loops over it are plain enough for the compiler to vectorise.
// `window` lists the `area` input positions of each of the `cells` output positions, followed by
// the positions that pooling drops on odd sides. fused.py states the formulas.

// GCC would turn the loops that copy lanes into memcpy, which stores narrow pieces. The wide loads
// that follow then stall, and the layer takes three times as long.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-loop-distribute-patterns")
#endif

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "vectors.h"

namespace {

constexpr int LANES = 32;
constexpr double EPSILON = 1e-5;
#define EACH_LANE _Pragma("omp simd") for (int l = 0; l < LANES; ++l)

struct Job {
  int64_t images, positions, channels, cells, area, rectify;
  const int64_t* window;
  void* arrays[11];
};

// How a storage type reads and writes a group as its arithmetic type R.
template <class T>
struct Lanes {
  using R = T;
  static void load(const T* __restrict from, R* __restrict to) { EACH_LANE to[l] = from[l]; }
  static void store(const R* __restrict from, T* __restrict to) { EACH_LANE to[l] = from[l]; }
};

// bfloat16 is the upper half of a float.
template <>
struct Lanes<uint16_t> {
  using R = float;
  static void load(const uint16_t* __restrict from, R* __restrict to) {
    EACH_LANE {
      uint32_t bits = uint32_t(from[l]) << 16;
      std::memcpy(to + l, &bits, 4);
    }
  }
  static void store(const R* __restrict from, uint16_t* __restrict to) {
    EACH_LANE {
      uint32_t bits;
      std::memcpy(&bits, from + l, 4);
      to[l] = uint16_t((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);  // to nearest, ties to even
    }
  }
};

// One group of channels of one image. arrays[0..3] are z, scale, shift and the moments.
template <class T>
struct Group {
  using R = typename Lanes<T>::R;
  const Job& job;
  const int64_t image, channel;
  const R floor = job.rectify ? 0 : -INFINITY;
  R scale[LANES], shift[LANES], mean[LANES], rstd[LANES];

  Group(const Job& job, int64_t image, int64_t channel) : job(job), image(image), channel(channel) {
    EACH_LANE scale[l] = shared(1)[l], shift[l] = shared(2)[l];
  }
  R* shared(int array) const { return static_cast<R*>(job.arrays[array]) + channel; }
  R* own(int array, int row, int rows) const {
    return shared(array) + (image * rows + row) * job.channels;
  }
  T* at(int array, int64_t position, int64_t length) const {
    return static_cast<T*>(job.arrays[array]) + (image * length + position) * job.channels + channel;
  }
  // Groups skip through an image, which a processor cannot foresee. So they fetch the next one.
  void fetch_ahead(int array, int64_t i, int64_t length) const {
    if (image + 1 == job.images) return;
    T* next = at(array, length, length) + channel * (length - 1) + i * LANES;
    __builtin_prefetch(next, 0, 2), __builtin_prefetch(next + LANES / 2, 0, 2);
  }
  void read(int array, int64_t position, R* to) const {
    Lanes<T>::load(at(array, position, job.positions), to);
  }
  void write(const R* from, int array, int64_t position) const {
    Lanes<T>::store(from, at(array, position, job.positions));
  }
  void normalised(int64_t position, R* n) const {
    read(0, position, n);
    EACH_LANE n[l] = (n[l] - mean[l]) * rstd[l];
  }
  void recall_moments() { EACH_LANE mean[l] = own(3, 0, 2)[l], rstd[l] = own(3, 1, 2)[l]; }

  // Calls visit(position, n, u), with u the gradient arrays[4] after unpooling and the ReLU.
  template <class Visit>
  void each_position(Visit visit) const {
    R g[LANES], n[LANES], u[LANES];
    const R share = R(1) / job.area;
    int64_t i = 0;
    for (int64_t cell = 0; cell <= job.cells; ++cell) {
      const bool dropped = cell == job.cells;
      if (!dropped) Lanes<T>::load(at(4, cell, job.cells), g), fetch_ahead(4, cell, job.cells);
      EACH_LANE g[l] = dropped ? R(0) : g[l] * share;
      for (const int64_t end = dropped ? job.positions : i + job.area; i < end; ++i) {
        normalised(job.window[i], n);
        EACH_LANE u[l] = scale[l] * n[l] + shift[l] > floor ? g[l] : R(0);
        visit(job.window[i], n, u);
      }
    }
  }

  // Writes the pooled mean of value(position, n, out) to `array`.
  template <class Value>
  void pool(int array, Value value) const {
    const R share = R(1) / job.area;
    for (int64_t cell = 0; cell < job.cells; ++cell) {
      R total[LANES] = {}, n[LANES], out[LANES];
      for (int64_t i = cell * job.area; i < (cell + 1) * job.area; ++i) {
        normalised(job.window[i], n);
        value(job.window[i], n, out);
        EACH_LANE total[l] += scale[l] * n[l] + shift[l] <= floor ? R(0) : out[l];  // keeps NaN
      }
      EACH_LANE total[l] *= share;
      Lanes<T>::store(total, at(array, cell, job.cells));
    }
  }

  // z, scale, shift -> moments, y
  void forward() {
    // Sums are taken about the first value, so a large mean does not cancel the variance.
    R origin[LANES], z[LANES], sum[LANES] = {}, squares[LANES] = {};
    read(0, 0, origin);
    for (int64_t position = 0; position < job.positions; ++position) {
      read(0, position, z), fetch_ahead(0, position, job.positions);
      EACH_LANE {
        R d = z[l] - origin[l];
        sum[l] += d, squares[l] += d * d;
      }
    }
    EACH_LANE {
      R offset = sum[l] / job.positions, variance = squares[l] / job.positions - offset * offset;
      own(3, 0, 2)[l] = mean[l] = origin[l] + offset;
      own(3, 1, 2)[l] = rstd[l] = 1 / std::sqrt((variance < 0 ? 0 : variance) + R(EPSILON));
    }
    pool(4, [&](int64_t, const R* n, R* out) { EACH_LANE out[l] = scale[l] * n[l] + shift[l]; });
  }

  // z, scale, shift, moments, dy -> dz, per-image (dscale, dshift)
  void backward() {
    recall_moments();
    R mean_u[LANES] = {}, mean_un[LANES] = {}, out[LANES];
    each_position([&](int64_t position, const R* n, const R* u) {
      fetch_ahead(0, position, job.positions);
      EACH_LANE mean_u[l] += u[l], mean_un[l] += u[l] * n[l];
    });
    EACH_LANE {
      own(6, 0, 2)[l] = mean_un[l], own(6, 1, 2)[l] = mean_u[l];
      mean_u[l] /= job.positions, mean_un[l] /= job.positions;
    }
    each_position([&](int64_t position, const R* n, const R* u) {
      EACH_LANE out[l] = scale[l] * rstd[l] * (u[l] - mean_u[l] - n[l] * mean_un[l]);
      write(out, 5, position), fetch_ahead(5, position, job.positions);
    });
  }

  // z, scale, shift, moments, dy, and the cotangents v, p, q of dz, dscale, dshift
  // -> the gradients with respect to z, dy and (per image) scale
  void double_backward() {
    recall_moments();
    const R *p = shared(6), *q = shared(7);
    R mean_u[LANES] = {}, mean_v[LANES] = {}, a[LANES] = {}, b[LANES] = {}, c[LANES] = {};
    R v[LANES], out[LANES];
    each_position([&](int64_t position, const R* n, const R* u) {
      read(5, position, v);
      EACH_LANE {
        mean_u[l] += u[l], mean_v[l] += v[l];
        a[l] += u[l] * n[l], b[l] += v[l] * n[l], c[l] += u[l] * v[l];
      }
    });
    EACH_LANE {
      mean_u[l] /= job.positions, mean_v[l] /= job.positions;
      a[l] /= job.positions, b[l] /= job.positions;
      c[l] = c[l] / job.positions - mean_u[l] * mean_v[l] - a[l] * b[l];
      own(10, 0, 1)[l] = job.positions * rstd[l] * c[l];
    }
    each_position([&](int64_t position, const R* n, const R* u) {
      read(5, position, v);
      EACH_LANE {
        R du = u[l] - mean_u[l] - n[l] * a[l], dv = v[l] - mean_v[l] - n[l] * b[l];
        out[l] = rstd[l] * (p[l] * du - scale[l] * rstd[l] * (n[l] * c[l] + b[l] * du + a[l] * dv));
      }
      write(out, 8, position);
    });
    pool(9, [&](int64_t position, const R* n, R* tangent) {
      read(5, position, v);
      EACH_LANE {
        R dv = v[l] - mean_v[l] - n[l] * b[l];
        tangent[l] = scale[l] * rstd[l] * dv + p[l] * n[l] + q[l];
      }
    });
  }
};

template <class T>
__attribute__((flatten)) void run(const Job job, int order) {
  for (int64_t image = 0; image < job.images; ++image) {
    for (int64_t channel = 0; channel < job.channels; channel += LANES) {
      if (order == 0) Group<T>(job, image, channel).forward();
      if (order == 1) Group<T>(job, image, channel).backward();
      if (order == 2) Group<T>(job, image, channel).double_backward();
    }
  }
}

// A first block, whose 3 x 3 convolution of a few channels is quicker to compute than to read back.
// Its output z for one group of one image stays in the cache, and the backward pass makes it again.
// arrays[0] is the padded input (images, inputs, height + 2, width + 2), arrays[7] the filters
// (inputs, 9, channels), and arrays[8] and [5] their gradient and the input's, or null. At order 2,
// [10] holds the cotangents of the gradients for filters, scale and shift, and [9] gets dy's.
struct Stem {
  const Job& job;
  const int64_t inputs, width, height = job.positions / width, plane = (height + 2) * (width + 2);
  float* x;

  void convolve(float* filters, float* z) const {
    for (int64_t i = 0; i < height; ++i)
      for (int64_t next = 0; next < width; next += 8)
        for (int lane = 0; lane < LANES; lane += WIDTH) {
          const int64_t j = std::min(next, width - 8);  // the last run overlaps the one before
          Vector sum[8] = {};
          for (int64_t c = 0; c < inputs; ++c)
            UNROLLED for (int tap = 0; tap < 9; ++tap) {
              const float* row = x + c * plane + (i + tap / 3) * (width + 2) + j + tap % 3;
              const Vector w = at(filters + (9 * c + tap) * job.channels + lane);
              UNROLLED for (int n = 0; n < 8; ++n) sum[n] += row[n] * w;
            }
          UNROLLED for (int n = 0; n < 8; ++n) at(z + (i * width + j + n) * LANES + lane) = sum[n];
        }
  }
  void add_filter_gradient(float* dz, float* to) const {
    for (int lane = 0; lane < LANES; lane += WIDTH)
      for (int64_t c = 0; c < inputs; ++c) {
        Vector sum[9] = {};
        for (int64_t i = 0; i < height; ++i)
          for (int64_t j = 0; j < width; ++j)
            UNROLLED for (int tap = 0; tap < 9; ++tap)
              sum[tap] += x[c * plane + (i + tap / 3) * (width + 2) + j + tap % 3] *
                          at(dz + (i * width + j) * LANES + lane);
        UNROLLED for (int t = 0; t < 9; ++t) at(to + (9 * c + t) * job.channels + lane) += sum[t];
      }
  }
  void add_input_gradient(float* dz, float* filters, float* to) const {
    for (int64_t i = 1; i <= height; ++i)
      for (int64_t next = 0; next < width; next += 8)
        for (int64_t c = 0, j = std::min(next, width - 8); c < inputs; ++c) {
          Vector sum[8] = {};
          for (int64_t a = std::max<int64_t>(i - 2, 0); a <= std::min(i, height - 1); ++a)
            ROLLED for (int lane = 0; lane < LANES; lane += WIDTH) {
              float* taps = filters + (9 * c + 3 * (i - a)) * job.channels + lane;
              const Vector w[] = {at(taps), at(taps + job.channels), at(taps + 2 * job.channels)};
              UNROLLED for (int b = -1; b <= 8; ++b) {
                if ((b == -1 && j == 0) || (b == 8 && j + 8 == width)) continue;
                const Vector d = at(dz + (a * width + j + b) * LANES + lane);
                UNROLLED for (int t = 0; t < 3; ++t)
                  if (1 <= b + t && b + t <= 8) sum[b + t - 1] += d * w[t];
              }
            }
          UNROLLED for (int n = 0; n < 8; ++n)
            if (j + n >= next) add_lanes(sum[n], to[c * plane + i * (width + 2) + j + n + 1]);
        }
  }
  static void add_lanes(Vector v, float& total) {
    float __attribute__((vector_size(16))) fours[WIDTH / 4], sum = {};
    std::memcpy(fours, &v, sizeof v);
    UNROLLED for (auto four : fours) sum += four;
    total += (sum[0] + sum[1]) + (sum[2] + sum[3]);
  }
};

template <class T>
__attribute__((flatten)) void run_stem(const Job job, int order, int64_t inputs, int64_t width) {
  thread_local std::vector<float> memory;
  const int64_t size = job.positions * LANES;
  memory.resize(4 * size + LANES);
  float* z = reinterpret_cast<float*>((uintptr_t(memory.data()) + 63) & ~uintptr_t(63));
  float *y = z + size, *v = y + size, *dz = order == 2 ? v + size : z;
  auto array = [&](int n, int64_t offset) { return static_cast<float*>(job.arrays[n]) + offset; };
  for (int64_t image = 0; image < job.images; ++image) {
    for (int64_t channel = 0; channel < job.channels; channel += LANES) {
      Stem stem{job, inputs, width};
      const int64_t start = image * inputs * stem.plane, own = (image * job.channels + channel) * 2;
      stem.x = array(0, start), stem.convolve(array(7, channel), z);
      auto group = [&](auto... more) {
        return Job{1, job.positions, LANES, job.cells, job.area, true, job.window,
                   {z, array(1, channel), array(2, channel), array(3, own), y, more...}};
      };
      const Group<T> outer(job, image, channel);
      if (order == 0) Group<float>(group(), 0, 0).forward();
      for (int64_t cell = 0; order > 0 && cell < job.cells; ++cell)
        Lanes<T>::load(outer.at(4, cell, job.cells), y + cell * LANES);
      if (order > 0) Group<float>(group(dz, array(6, own)), 0, 0).backward();
      if (order == 2) {
        float *turn = array(10, channel), *p = turn + 9 * inputs * job.channels;
        if (job.arrays[5]) stem.add_input_gradient(dz, turn, array(5, start));
        stem.convolve(turn, v);
        Group<float>(group(v, p, p + job.channels, dz, y, array(6, own)), 0, 0).double_backward();
      }
      for (int64_t cell = 0; order != 1 && cell < job.cells; ++cell)
        Lanes<T>::store(y + cell * LANES, outer.at(order ? 9 : 4, cell, job.cells));
      if (job.arrays[8]) stem.add_filter_gradient(dz, array(8, channel));
      if (job.arrays[5]) stem.add_input_gradient(dz, array(7, channel), array(5, start));
    }
  }
}

}  // namespace

// `order` is the derivative to take; `bytes` is the size of one stored value.
extern "C" void norm_relu_pool(const Job* job, int order, int bytes) {
  if (bytes == 2) run<uint16_t>(*job, order);
  if (bytes == 4) run<float>(*job, order);
  if (bytes == 8) run<double>(*job, order);
}

extern "C" void stem(const Job* job, int order, int bytes, int inputs, int width) {
  (bytes == 2 ? run_stem<uint16_t> : run_stem<float>)(*job, order, inputs, width);
}
