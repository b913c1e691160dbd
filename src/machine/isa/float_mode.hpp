// The modifiers that float instructions share.
#pragma once

#include "machine/isa/adapters.hpp"
#include "machine/isa/float_formats.hpp"

namespace warpcheck::machine::isa {

struct FloatMode {
  Rounding rounding = Rounding::nearest_even;
  Type type = Type::f32;
  bool flushes = false;
  bool saturates = false;
  bool has_relu = false;
  bool is_max = false;
  bool keeps_nan = false;
  bool xors_sign = false;

  static FloatMode of(const Lowering& l) {
    return {.rounding = rounding_of(l),
            .type = l.type(),
            .flushes = l.has(".ftz"),
            .saturates = l.has(".sat"),
            .has_relu = l.has(".relu"),
            .is_max = opcode_of(l.instruction()) == "max",
            .keeps_nan = l.has(".NaN"),
            .xors_sign = l.has(".xorsign")};
  }

  static Rounding rounding_of(const Lowering& l) {
    if (l.has(".rna")) return Rounding::nearest_away;
    return static_cast<Rounding>(l.choice({".rn", ".rz", ".rm", ".rp", ".rni", ".rzi", ".rmi", ".rpi"}) % 4);
  }

  template <class T>
  T pick(T a, T b) const {
    if (keeps_nan && std::isunordered(a, b)) return NAN;
    if (!xors_sign) return extremum(a, b, is_max);
    const T magnitude = extremum(std::abs(a), std::abs(b), is_max);
    return std::signbit(a) != std::signbit(b) ? -magnitude : magnitude;
  }
};

// Sets the host's rounding mode for a while.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding);
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;
  ~HostRounding();

 private:
  bool is_changed_;
};

// Makes the op run under the host's matching rounding mode. The op's mode must begin with a Rounding.
void round_as_asked(Op& op);

}  // namespace warpcheck::machine::isa
