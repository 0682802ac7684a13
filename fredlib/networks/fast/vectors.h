// The processor's widest vector of floats, for the loops that a compiler would not block well.
#pragma once

#if defined(__AVX512F__)
constexpr int WIDTH = 16;
#elif defined(__AVX2__)
constexpr int WIDTH = 8;
#else
constexpr int WIDTH = 4;
#endif
typedef float Vector __attribute__((vector_size(4 * WIDTH), aligned(4), may_alias));
#define ROLLED _Pragma("GCC unroll 1")
#define UNROLLED _Pragma("GCC unroll 10")

inline Vector& at(float* p) { return *reinterpret_cast<Vector*>(p); }
