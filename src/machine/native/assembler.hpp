// Writes the code of a run of ops. A register of the warp is four vectors, or eight if it is wide. An op's
// result is made in the first of the processor's vector registers, where the next op can take it.
#pragma once

#include <xbyak/xbyak.h>

#include <deque>
#include <functional>
#include <optional>

#include "machine/native/traced_run.hpp"

namespace warpcheck::machine::native {

using Xbyak::Operand;
using Xbyak::Ymm;

class Assembler;

// How to write one op. Most make one vector of the result in `to()`, and are called for each. That may also
// be an input, so they write it last. One whose result is a predicate is called once, and leaves it in eax.
struct Recipe {
  std::function<void(Assembler&)> write;
  // The device has one NaN for single precision, so any other that the op gives is replaced. The op must
  // treat all NaNs among its inputs alike.
  bool makes_nans = false;
};

struct Step {
  const Op* op;
  const Recipe* recipe;
};

class Assembler : public Xbyak::CodeGenerator {
 public:
  explicit Assembler(size_t op_count);

  // Returns a handler for the first op, which runs them all.
  Handler write_run(std::span<const Step> run);

  // The rest is for recipes. Inputs are numbered from 1, as in PTX.
  const Op& op() const { return *op_; }
  Ymm to() const { return Ymm(vector_); }
  // The present vector of an input as wide as the result, or the given one.
  const Operand& in(size_t input) { return in(input, vector_); }
  const Operand& in(size_t input, int vector);
  // The same in a register, which a recipe may not change.
  Ymm held(size_t input) { return held(input, vector_); }
  Ymm held(size_t input, int vector);
  // For a wide result, the four lanes of a narrow input. For a narrow result, the two vectors of a wide
  // input.
  Xbyak::Address four_lanes(size_t input) const { return address_of(input, 16 * vector_); }
  int first_of_pair() const { return 2 * vector_; }
  Xbyak::Address predicate(size_t input) const { return address_of(input, 0); }
  // All ones in the lanes of the present vector in which a predicate is true.
  void expand(const Ymm& mask, const Xbyak::Address& lanes, bool is_wide);
  // A vector that has these bits in every word.
  Xbyak::Address words(uint32_t bits);

  const Ymm one{8};  // These three are free for a recipe to use.
  const Ymm two{9};
  const Ymm three{10};

 private:
  Xbyak::Address address_of(size_t operand, int offset) const;
  bool is_in_registers(size_t input) const;
  void write_steps(std::span<const Step> run, bool is_masked);
  void write_step(std::span<const Step> rest, bool is_masked);
  void replace_nans();
  void store(bool is_masked);
  void leave(size_t op_count);

  const Warp::Fields fields_ = Warp::fields();
  std::deque<TracedRun> traced_runs_;
  const Op* op_ = nullptr;
  int vector_ = 0;
  std::optional<Slot> last_result_;  // It is still in the processor's registers.
  std::array<Xbyak::Address, 4> addresses_{ptr[rax], ptr[rax], ptr[rax], ptr[rax]};
  std::array<Ymm, 8> results_{ymm0, ymm1, ymm2, ymm3, ymm4, ymm5, ymm6, ymm7};

  // What the code reads beside the warp's registers.
  struct alignas(32) Table {
    PerLane<uint32_t> narrow_bits = kLaneBits<uint32_t>;
    PerLane<uint64_t> wide_bits = kLaneBits<uint64_t>;
    std::array<std::array<uint32_t, kEight>, 16> words{};
  } table_;
  size_t word_count_ = 0;
};

// Null if the op has none.
const Recipe* recipe_for(const Code& code, size_t index);

}  // namespace warpcheck::machine::native
