// Compares two numbers by their bits, so that the host and any device agree whatever the compiler's options.
#pragma once

#include <warpcheck/format.hpp>
#include <warpcheck/tolerance.hpp>

namespace warpcheck::detail {

struct element_format {
  int bits;
  int fraction_bits;  // 0 for an integer.
  bool is_signed;
};

template <class T>
WC_HOST_DEVICE constexpr element_format format_of() {
  if constexpr (std::is_enum_v<T>) {
    return format_of<std::underlying_type_t<T>>();
  } else if constexpr (is_half<T>) {
    return {16, 10, true};
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return {16, 7, true};
  } else if constexpr (std::is_same_v<T, float>) {
    return {32, 23, true};
  } else if constexpr (std::is_same_v<T, double>) {
    return {64, 52, true};
  } else {
    static_assert(
        std::is_integral_v<T> && sizeof(T) <= 8,
        "arrays of integers, enums, float, double, __half and __nv_bfloat16 can be compared: for other "
        "elements, make a view of their scalars");
    return {8 * static_cast<int>(sizeof(T)), 0, std::is_signed_v<T>};
  }
}

WC_DETAIL_INLINE double double_from(std::uint64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

class element {
 public:
  WC_DETAIL_INLINE element(element_format format, std::uint64_t bits) : format_(format) {
    const std::uint64_t sign = std::uint64_t{1} << (format.bits - 1);
    is_negative_ = format.is_signed && (bits & sign) != 0;
    magnitude_ = !is_negative_ ? bits : (format.fraction_bits != 0 ? bits - sign : sign - (bits - sign));
  }

  WC_DETAIL_INLINE bool is_negative() const { return is_negative_; }
  WC_DETAIL_INLINE std::uint64_t magnitude() const { return magnitude_; }
  WC_DETAIL_INLINE bool is_nan() const { return format_.fraction_bits != 0 && magnitude_ > infinity(); }
  WC_DETAIL_INLINE bool is_finite() const { return format_.fraction_bits == 0 || magnitude_ < infinity(); }

  // For a finite element. Moving the bits into a double and correcting the bias is exact for subnormals too.
  WC_DETAIL_INLINE double absolute_value() const {
    if (format_.fraction_bits == 0) return static_cast<double>(magnitude_);
    const std::uint64_t bias = infinity() >> (format_.fraction_bits + 1);
    return double_from(magnitude_ << (52 - format_.fraction_bits)) * double_from((2 * 1023 - bias) << 52);
  }

  WC_DETAIL_INLINE std::uint64_t ulps_from(const element& other) const {
    if (is_negative_ != other.is_negative_) return magnitude_ + other.magnitude_;
    return magnitude_ > other.magnitude_ ? magnitude_ - other.magnitude_ : other.magnitude_ - magnitude_;
  }

  WC_DETAIL_INLINE double distance_from(const element& other) const {
    if (format_.fraction_bits == 0) return static_cast<double>(ulps_from(other));
    if (is_negative_ != other.is_negative_) return absolute_value() + other.absolute_value();
    return __builtin_fabs(absolute_value() - other.absolute_value());
  }

  WC_DETAIL_INLINE bool matches(const element& expected, const tolerance& allowed) const {
    const std::uint64_t steps = ulps_from(expected);
    if (is_finite() && expected.is_finite()) {
      return steps <= allowed.ulps ||
             distance_from(expected) <=
                 __builtin_fma(allowed.relative, expected.absolute_value(), allowed.absolute);
    }
    return is_nan() ? allowed.nans_match && expected.is_nan() : steps == 0;
  }

 private:
  WC_DETAIL_INLINE std::uint64_t infinity() const {
    return (std::uint64_t{1} << (format_.bits - 1)) - (std::uint64_t{1} << format_.fraction_bits);
  }

  element_format format_;
  std::uint64_t magnitude_;
  bool is_negative_;
};

}  // namespace warpcheck::detail
