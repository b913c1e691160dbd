// The code is a handler, so it is given the op in rdi and the warp in rsi. It keeps the addresses of the
// registers in rdx, of the constants in rcx and of its table in r8, and the active lanes in r9d.
#include "machine/native/assembler.hpp"

#include <algorithm>

#include "machine/isa/float_formats.hpp"

namespace warpcheck::machine::native {
namespace {

constexpr size_t kMostBytesForOp = 2048;
constexpr int kVectorSize = 32;

Width width_at(const Op& op, size_t operand) { return width_of(op.site->operands[operand].type); }
int vectors_in(Width width) { return width == Width::wide ? 8 : 4; }

// A wide result would overwrite a narrow input in the processor's registers before it had all been read.
bool can_take_from_registers(const Op& op, size_t input) { return width_at(op, input) >= width_at(op, 0); }

// What becomes of the first op's result.
struct Uses {
  bool is_needed_in_memory = true;
  bool shows_nans = true;
};

Uses uses_of_first(std::span<const Step> run) {
  const Slot slot = run[0].op->slots[0];
  bool is_in_registers = true;
  bool shows_nans = false;
  for (const auto& [op, recipe] : run.subspan(1)) {
    for (size_t input = 1; input < op->site->operands.size(); ++input) {
      if (op->slots[input] != slot) continue;
      if (!is_in_registers || !can_take_from_registers(*op, input)) return {};
      shows_nans = shows_nans || !recipe->makes_nans;
    }
    if (op->slots[0] == slot) return {false, shows_nans};
    is_in_registers = is_in_registers && width_at(*op, 0) == Width::predicate;
  }
  return {};
}

}  // namespace

Assembler::Assembler(size_t op_count) : CodeGenerator(op_count * kMostBytesForOp, Xbyak::DontSetProtectRWE) {}

Xbyak::Address Assembler::address_of(size_t operand, int offset) const {
  const Slot slot = op_->slots[operand];
  return ptr[(is_constant(slot) ? rcx : rdx) + (size_t{slot} + offset)];
}

bool Assembler::is_in_registers(size_t input) const {
  return last_result_ == op_->slots[input] && can_take_from_registers(*op_, input);
}

const Operand& Assembler::in(size_t input, int vector) {
  if (is_in_registers(input)) return results_[vector];
  return addresses_[input] = address_of(input, vector * kVectorSize);
}

Ymm Assembler::held(size_t input, int vector) {
  if (is_in_registers(input)) return results_[vector];
  const Ymm copy(10 + static_cast<int>(input));
  vmovups(copy, address_of(input, vector * kVectorSize));
  return copy;
}

void Assembler::expand(const Ymm& mask, const Xbyak::Address& lanes, bool is_wide) {
  const Xbyak::Address bits =
      ptr[r8 + ((is_wide ? offsetof(Table, wide_bits) : offsetof(Table, narrow_bits)) +
                size_t{kVectorSize} * vector_)];
  vpbroadcastd(mask, lanes);
  vpand(mask, mask, bits);
  is_wide ? vpcmpeqq(mask, mask, bits) : vpcmpeqd(mask, mask, bits);
}

Xbyak::Address Assembler::words(uint32_t bits) {
  size_t index = 0;
  while (index < word_count_ && table_.words[index][0] != bits) ++index;
  if (index == word_count_) table_.words.at(word_count_++).fill(bits);
  return ptr[r8 + (offsetof(Table, words) + index * kVectorSize)];
}

Handler Assembler::write_run(std::span<const Step> run) {
  align(16);
  const auto entry = getCurr<Handler>();
  Xbyak::Label masked;
  Xbyak::Label traced;
  TracedRun& traced_run = traced_runs_.emplace_back(std::span(run[0].op, run.size()));
  // The warp allows no chain of ops while it has to look at each.
  cmp(qword[rsi + fields_.chain_end], 0);
  je(traced, T_NEAR);
  traced_run.body = getCurr<Handler>();
  mov(rdx, ptr[rsi + fields_.registers]);
  mov(rcx, ptr[rsi + fields_.constants]);
  mov(r8, reinterpret_cast<uintptr_t>(&table_));
  mov(r9d, ptr[rsi + fields_.active]);
  cmp(byte[rsi + fields_.owns_frame], 0);
  je(masked, T_NEAR);
  write_steps(run, false);
  L(masked);
  // The masks of the idle lanes lie below the stack pointer, where a function that calls nothing may keep
  // them.
  for (vector_ = 0; vector_ < vectors_in(Width::narrow); ++vector_) {
    expand(one, ptr[rsi + fields_.active], false);
    vpxor(one, one, words(UINT32_MAX));
    vmovups(ptr[rsp - (4 - vector_) * size_t{kVectorSize}], one);
  }
  write_steps(run, true);
  L(traced);
  mov(rdx, reinterpret_cast<uintptr_t>(&traced_run));
  mov(rax, reinterpret_cast<uintptr_t>(&TracedRun::enter));
  jmp(rax);
  return entry;
}

void Assembler::write_steps(std::span<const Step> run, bool is_masked) {
  last_result_.reset();
  for (size_t index = 0; index < run.size(); ++index) write_step(run.subspan(index), is_masked);
  leave(run.size());
}

void Assembler::write_step(std::span<const Step> rest, bool is_masked) {
  op_ = rest[0].op;
  const Recipe& recipe = *rest[0].recipe;
  const Width width = width_at(*op_, 0);
  if (width == Width::predicate) {
    recipe.write(*this);
    if (!is_masked) return mov(predicate(0), eax);
    xor_(eax, predicate(0));
    and_(eax, r9d);
    return xor_(predicate(0), eax);
  }
  const Uses uses = uses_of_first(rest);
  for (vector_ = 0; vector_ < vectors_in(width); ++vector_) recipe.write(*this);
  if (recipe.makes_nans && uses.shows_nans) replace_nans();
  for (vector_ = 0; uses.is_needed_in_memory && vector_ < vectors_in(width); ++vector_) store(is_masked);
  last_result_ = op_->slots[0];
}

// NaNs are rare, and a branch does not hold up the next op as a blend would.
void Assembler::replace_nans() {
  Xbyak::Label done;
  vcmpunordps(one, ymm0, ymm1);
  vcmpunordps(two, ymm2, ymm3);
  vorps(one, one, two);
  vtestps(one, one);
  jz(done);
  for (vector_ = 0; vector_ < vectors_in(Width::narrow); ++vector_) {
    vcmpunordps(one, to(), to());
    vblendvps(to(), to(), words(isa::kF32.nan()), one);
  }
  L(done);
}

void Assembler::store(bool is_masked) {
  const Xbyak::Address place = address_of(0, vector_ * kVectorSize);
  if (!is_masked) return vmovups(place, to());
  constexpr size_t kMasks = 4 * size_t{kVectorSize};
  if (width_at(*op_, 0) == Width::wide) {
    vpmovsxdq(one, ptr[rsp - (kMasks - size_t{16} * vector_)]);
  } else {
    vmovups(one, ptr[rsp - (kMasks - size_t{kVectorSize} * vector_)]);
  }
  vblendvps(one, to(), place, one);
  vmovups(place, one);
}

// As Warp::proceed does.
void Assembler::leave(size_t op_count) {
  Xbyak::Label to_warp;
  vzeroupper();
  add(rdi, op_count * sizeof(Op));
  cmp(rdi, ptr[rsi + fields_.chain_end]);
  jae(to_warp);
  jmp(ptr[rdi + offsetof(Op, run)]);
  L(to_warp);
  mov(rax, rdi);
  ret();
}

}  // namespace warpcheck::machine::native
