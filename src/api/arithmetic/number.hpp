// One element of any type that the math libraries have, with its definedness.
#pragma once

#include <library_types.h>

#include <cmath>
#include <cstring>

#include "machine/register_shadow.hpp"

namespace warpcheck::math {

using machine::Origin;
using Type = cudaDataType;

struct Number {
  double re = 0;
  double im = 0;
  Origin origin = 0;  // 0 if it is defined.

  bool is(double real) const { return re == real && im == 0; }
};

// The origin of what is computed from two values.
inline Origin joined(Origin a, Origin b = 0) {
  return (a | b) == 0 ? 0 : (a != 0 ? a : b) | machine::kComputed;
}

inline Number operator+(Number a, Number b) { return {a.re + b.re, a.im + b.im, joined(a.origin, b.origin)}; }
inline Number operator-(Number a, Number b) { return {a.re - b.re, a.im - b.im, joined(a.origin, b.origin)}; }
// Real numbers are kept apart, since an infinity times an imaginary part of 0 would give NaN.
inline Number operator*(Number a, Number b) {
  if (a.im == 0 && b.im == 0) return {a.re * b.re, 0, joined(a.origin, b.origin)};
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re, joined(a.origin, b.origin)};
}
Number operator/(Number a, Number b);
inline Number conjugate(Number a) { return {a.re, -a.im, a.origin}; }
inline double modulus(Number a) { return std::hypot(a.re, a.im); }
// The measure by which BLAS sums and compares.
inline double magnitude(Number a) { return std::abs(a.re) + std::abs(a.im); }

// 0 for a type that is not supported.
uint32_t size_of(Type type);
bool is_complex(Type type);
// The type of one part of a complex number. A real type is its own.
Type real_type(Type type);
// "CUDA_R_32F"
std::string name_of(Type type);

Number load_rare(Type type, const std::byte* from);
void store_rare(Type type, std::byte* to, Number value);

template <class T>
T load_as(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store_as(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

inline Number load(Type type, const std::byte* from) {
  if (type == CUDA_R_32F) return {load_as<float>(from)};
  return type == CUDA_R_64F ? Number{load_as<double>(from)} : load_rare(type, from);
}

// It rounds to the nearest. Types of 8 bits saturate, and wider integers wrap.
inline void store(Type type, std::byte* to, Number value) {
  if (type == CUDA_R_32F) return store_as(to, static_cast<float>(value.re));
  type == CUDA_R_64F ? store_as(to, value.re) : store_rare(type, to, value);
}

}  // namespace warpcheck::math
