// Linear forms over unknown integers, called atoms, and the bounds that linear facts put on them.
#pragma once

#include <memory>
#include <vector>

#include "rewrite/proof/proof.hpp"

namespace warpcheck::rewrite {

using Wide = __int128;

inline Wide power_of_two(int bits) { return Wide{1} << bits; }
inline Wide floor_of(Wide dividend, Wide divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}
// 64 at most, which is also the answer for 0.
int trailing_zeros(Wide number);

struct Range {
  static Range of_type(int bits, bool is_signed);
  bool holds(const Range& other) const { return low <= other.low && other.high <= high; }
  Range joined(const Range& other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  bool operator==(const Range&) const = default;

  Wide low = 0;
  Wide high = 0;
};

struct Term {
  bool operator==(const Term&) const = default;

  uint32_t atom = 0;
  Wide factor = 1;
};

struct Form {
  Form(Wide number = 0) : constant(number) {}
  static Form of_atom(uint32_t atom, Wide factor = 1);

  bool is_constant() const { return terms.empty(); }
  Wide factor_of(uint32_t atom) const;
  // Its numbers are small enough to be multiplied by others of the kind.
  bool is_tame() const;
  // The form with the smallest numbers that is equal to this one modulo 2^bits.
  Form wrapped(int bits) const;
  bool operator==(const Form&) const = default;

  Wide constant;
  std::vector<Term> terms;  // In order of atom, with no factor of 0.
};

Form operator+(const Form& first, const Form& second);
Form operator*(Form form, Wide factor);
inline Form operator-(const Form& first, const Form& second) { return first + second * -1; }

// The form is at least 0, or else merely differs from 0.
struct Fact {
  Form form;
  bool is_only_nonzero = false;
};

// What holds on a path through the code. The paths that part from it share this list.
struct FactList {
  Fact fact;
  std::shared_ptr<const FactList> earlier;
  size_t length = 1;
};
using Facts = std::shared_ptr<const FactList>;

// Those that both paths had before they parted.
Facts common_facts(Facts first, Facts second);

struct Atom {
  Range range;
  std::vector<Form> definition;   // Each is at least 0 wherever the atom has a value.
  Root root;                      // If it is a pointer.
  bool is_generic = false;        // It is the root's generic address, where that differs from its own.
  std::vector<uint32_t> choices;  // For a choice, the pointers that it may be, in order.
  int zeros = 0;                  // How many of its low bits are known to be 0.
};

class Atoms {
 public:
  uint32_t add(Atom atom);
  uint32_t count() const { return atoms_.size(); }
  Atom& operator[](uint32_t atom) { return atoms_[atom]; }

  // From the atoms' own ranges alone.
  Range plain_range(const Form& form) const;
  // These also use the facts, and the atoms' definitions.
  Wide highest(const Form& form, const Facts& facts) const;
  Wide lowest(const Form& form, const Facts& facts) const { return -highest(form * -1, facts); }
  Range range(const Form& form, const Facts& facts) const {
    return {lowest(form, facts), highest(form, facts)};
  }
  int zeros(const Form& form) const;
  // The term of the one pointer in the form, or null. A known pointer counts before a loaded word.
  const Term* root_in(const Form& form) const;

  // The known pointers that the form's root may be. There are none unless it is known to be one of them.
  std::vector<uint32_t> pointers_in(const Form& form) const;

  Facts with(Facts facts, Fact fact) const;

 private:
  std::vector<const Form*> facts_about(const Form& form, const Facts& facts) const;

  std::vector<Atom> atoms_;
};

}  // namespace warpcheck::rewrite
