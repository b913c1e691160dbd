// Writes the code of a run of ops, for AVX2 or for AVX-512. A register of the warp is four vectors or two,
// and twice as many if it is wide. A result goes to the frame only if it outlives the run, or there is no
// room.
#pragma once

#include <xbyak/xbyak.h>

#include <deque>

#include "machine/native/residents.hpp"
#include "machine/native/traced_run.hpp"

namespace warpcheck::machine::native {

using Xbyak::Operand;
using Xbyak::Xmm;
using Vector = Xbyak::Ymm;  // Of either size.

class Assembler : public Xbyak::CodeGenerator {
 public:
  explicit Assembler(size_t op_count);

  // Returns a handler for the first op, which runs them all. `before` has the few ops that precede them.
  Handler write_run(Run run, std::span<const Op> before);

  // The rest is for recipes. Inputs are numbered from 1, as in PTX.
  const Op& op() const { return *op_; }
  int lanes_in_vector(bool is_wide) const { return vector_size_ / (is_wide ? 8 : 4); }
  Vector to() const { return part_of(result_, vector_); }
  // The present vector of an input as wide as the result, or the given one.
  const Operand& in(size_t input) { return in(input, vector_); }
  const Operand& in(size_t input, int vector);
  // The same in a register, which a recipe may not change. Inputs 1 and 3 cannot be held at once.
  Vector held(size_t input) { return held(input, vector_); }
  Vector held(size_t input, int vector);
  // For a wide result, the same lanes of a narrow input. It is valid for as long as a held one.
  const Operand& narrow(size_t input);
  // For a narrow result, puts the low or the high words of a wide input in `to()`.
  void take_words(size_t input, bool are_high);
  Xmm low_half(const Vector& vector) const {
    return has_avx512 ? Xbyak::Ymm(vector.getIdx()) : Xmm(vector.getIdx());
  }
  Xbyak::Address predicate(size_t input) const { return address_of(op_->slots[input], 0); }
  // A vector that has these bits in every word, or in every long word.
  Xbyak::Address words(uint32_t bits) { return long_words(uint64_t{bits} << 32 | bits); }
  Xbyak::Address long_words(uint64_t bits);

  // These two set the condition for `select`, which may take the place of `two`. The first has one of
  // vcmpps's tests.
  void where_floats(const Vector& first, const Operand& second, uint8_t test);
  void where_true(Slot predicate);
  void select(const Vector& result, const Operand& yes, const Vector& no);

  const bool has_avx512;
  const Vector one;  // These two are free for a recipe to use.
  const Vector two;

 private:
  Vector numbered(int number) const { return has_avx512 ? Xbyak::Zmm(number) : Vector(number); }
  Vector spare_for(size_t input) const { return numbered(two.getIdx() + 1 + static_cast<int>(input % 2)); }
  int vectors_in(bool is_wide) const { return kWarpSize / lanes_in_vector(is_wide); }
  Vector part_of(const Resident& resident, int vector) const;
  Xbyak::Address address_of(Slot slot, int offset) const;
  void expand(const Vector& mask, const Xbyak::Address& lanes, int vector, bool is_wide);
  void write_masks();
  void write_steps(Run run, std::span<const Op> before);
  void write_step(Run rest);
  void load_in_halves(const Value& value);
  void keep_predicate(const Op* branch_around);
  void restore_skipping_lanes(const Op& branch);
  void replace_nans();
  void store(const Resident& resident);
  void leave(size_t op_count);

  const int vector_size_;
  const Warp::Fields fields_ = Warp::fields();
  std::deque<TracedRun> traced_runs_;
  Residents residents_;
  bool is_masked_ = false;  // The code is for a path that shares its frame with others.
  const Op* op_ = nullptr;
  Resident result_{};
  int vector_ = 0;
  // What `in` and `narrow` return, by input.
  std::array<Xbyak::Address, 4> addresses_{ptr[rax], ptr[rax], ptr[rax], ptr[rax]};
  std::array<Xmm, 4> registers_;

  // What the code reads beside the warp's registers.
  struct alignas(kCacheLine) Table {
    PerLane<uint32_t> narrow_bits = kLaneBits<uint32_t>;
    PerLane<uint64_t> wide_bits = kLaneBits<uint64_t>;
    std::array<uint32_t, 32> evens_then_odds{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30,
                                             1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31};
    std::array<std::array<uint64_t, kEight>, 24> repeated{};
  } table_;
  size_t repeated_count_ = 0;
};

}  // namespace warpcheck::machine::native
