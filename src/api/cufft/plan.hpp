// What a cuFFT plan says, and the constants of the library's binary interface.
#pragma once

#include "api/arithmetic/fourier.hpp"
#include "api/math/library.hpp"

namespace warpcheck::math::fft {

enum Status : int {
  kInvalidPlan = 1,
  kInvalidType = 3,
  kInvalidValue = 4,
  kInternalError = 5,
  kExecFailed = 6,
  kInvalidSize = 8,
  kNotSupported = 16,
};

enum class Kind : int { r2c = 0x2a, c2r = 0x2c, c2c = 0x29, d2z = 0x6a, z2d = 0x6c, z2z = 0x69 };

struct Types {
  Type from;
  Type to;

  bool operator==(const Types&) const = default;
};
Types types_of(Request& request, Kind kind);

// How one side of a batch lies in memory.
struct Embedding {
  std::vector<int64_t>
      sizes;  // Outermost first. With none, the other two are ignored and the data are packed.
  int64_t stride = 1;
  int64_t distance = 0;
};

struct Shape {
  Types types;
  std::vector<int64_t> lengths;  // Outermost first.
  int64_t batch_size = 1;
  Embedding input;
  Embedding output;
};

// Returns its argument, if cuFFT can plan it.
Shape checked(Request& request, Shape shape);
Signal signal_of(const Shape& shape, bool is_output, const char* argument, const void* pointer,
                 bool is_in_place);

}  // namespace warpcheck::math::fft
