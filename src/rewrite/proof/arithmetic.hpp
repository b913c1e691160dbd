// The arithmetic of integer registers, on what is known of their values.
#pragma once

#include "rewrite/proof/linear.hpp"

namespace warpcheck::rewrite {

struct IntegerType {
  int bits = 32;  // 1 for a predicate.
  bool is_signed = false;

  bool operator==(const IntegerType&) const = default;
};

struct Value {
  Form form;                   // The register is equal to it modulo 2^bits.
  uint64_t ones = UINT64_MAX;  // The bits that may be set.
  std::vector<Fact> if_set;    // These hold if it is not 0,
  std::vector<Fact> if_clear;  // and these if it is.
  // The atoms that stand for it where its form may have wrapped, so that all readers get the same.
  mutable std::vector<std::pair<IntegerType, Form>> readings;
};
using Known = std::shared_ptr<const Value>;

// A value on one path.
struct Sample {
  Known value;
  Facts facts;
};

// A set of values: the base, plus one of the pointers if there are any, plus a multiple of 2^zeros that lies
// in the range.
struct Spread {
  bool operator==(const Spread&) const = default;

  Form base;
  Range range;
  int zeros = 64;
  std::vector<uint32_t> pointers;
};

// Its results hold wherever the facts do.
class Arithmetic {
 public:
  Arithmetic(Atoms& atoms, Facts facts) : atoms_(atoms), facts_(std::move(facts)) {}

  Known make(const Form& form, int bits, uint64_t ones = UINT64_MAX) const;
  Known within(Range range, int bits, int zeros = 0) const;
  Known anything(int bits) const;
  // Only some of the bits may be set.
  Known with_ones(uint64_t ones, int bits) const;

  // A form that is equal to the value as a number of this type, and not just modulo its size.
  Form exact(const Known& value, IntegerType type) const;
  Known converted(const Known& value, IntegerType from, int bits) const;

  Known sum(const Known& first, const Known& second, int bits) const;
  Known product(const Known& first, const Known& second, IntegerType type, int bits) const;
  Known high_product(const Known& first, const Known& second, IntegerType type) const;
  Known quotient(const Known& dividend, const Known& divisor, IntegerType type) const;
  Known remainder(const Known& dividend, const Known& divisor, IntegerType type) const;
  Known extreme(const Known& first, const Known& second, IntegerType type, bool is_least) const;
  Known shifted_left(const Known& value, const Known& count, int bits) const;
  Known shifted_right(const Known& value, const Known& count, IntegerType type) const;
  Known masked(const Known& first, const Known& second, int bits) const;
  // For `or` and `xor` alike.
  Known mixed(const Known& first, const Known& second, int bits) const;

  Known is_less(const Known& first, const Known& second, IntegerType type) const;
  Known differs(const Known& first, const Known& second, int bits) const;
  Known negation(const Known& condition) const;
  Known conjunction(const Known& first, const Known& second) const;
  Known chosen(const Known& condition, const Known& if_set, const Known& if_clear, int bits) const;
  // The facts, and those of the condition's outcome. Empty if that outcome is impossible.
  std::optional<Facts> assuming(const Known& condition, bool is_set) const;

  Spread spread_of(std::span<const Sample> samples, int bits) const;
  Known any_of(const Spread& spread, int bits) const;
  // What is left of the value without the spread's base and pointer. Empty if it has none of those pointers.
  std::optional<Form> rest_of(const Known& value, const Spread& spread, int bits) const;

 private:
  Form fresh(Range range, int zeros = 0) const;
  std::optional<Form> fitted(const Form& form, IntegerType type) const;
  Form floor_quotient(const Form& dividend, Wide divisor) const;
  Form floor_remainder(const Form& dividend, Wide divisor) const;
  Form rounded_down(const Form& form, int zeros) const;
  std::vector<Fact> facts_of_order(const Known& first, const Known& second, IntegerType type, int gap) const;
  Known condition(std::vector<Fact> if_set, std::vector<Fact> if_clear) const;

  Atoms& atoms_;
  Facts facts_;
};

}  // namespace warpcheck::rewrite
