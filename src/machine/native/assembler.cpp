// The code is a handler, so it is given the op in rdi and the warp in rsi. It keeps the addresses of the
// registers in rdx, of the constants in rcx and of its table in r8, and the active lanes in r9d.
#include "machine/native/assembler.hpp"

#include <algorithm>

#include "machine/isa/float_formats.hpp"
#include "machine/vector_isa.hpp"

namespace warpcheck::machine::native {
namespace {

constexpr size_t kMostBytesForOp = 3072;
constexpr int kAvx2Size = 32;
constexpr uint8_t kUnordered = 3;

// With AVX-512, the masks of the active lanes are in k2 to k7.
Xbyak::Opmask mask_for(int vector, bool is_wide) { return Xbyak::Opmask(vector + (is_wide ? 4 : 2)); }

// Whether it matters which NaN the first step gives.
bool shows_nans(Run run) {
  const Slot slot = run[0].op->slots[0];
  for (const Step& later : run.subspan(1)) {
    if (reads(*later.op, slot) && !later.recipe->makes_nans) return true;
    if (later.op->slots[0] == slot) break;
  }
  return outlives(run);
}

}  // namespace

Assembler::Assembler(size_t op_count)
    : CodeGenerator(op_count * kMostBytesForOp, Xbyak::DontSetProtectRWE),
      has_avx512(has_widest_vectors()),
      one(numbered(has_avx512 ? 28 : 12)),
      two(numbered(one.getIdx() + 1)),
      vector_size_(has_avx512 ? 2 * kAvx2Size : kAvx2Size),
      residents_(one.getIdx() / vectors_in(false), [this](const Resident& resident) { store(resident); }) {}

Vector Assembler::part_of(const Resident& resident, int vector) const {
  const int in_bank = vectors_in(false);
  return numbered(resident.banks.at(vector / in_bank) * in_bank + vector % in_bank);
}

Xbyak::Address Assembler::address_of(Slot slot, int offset) const {
  return ptr[(is_constant(slot) ? rcx : rdx) + (size_t{slot} + offset)];
}

const Operand& Assembler::in(size_t input, int vector) {
  if (const Resident* resident = residents_.find(op_->slots[input]))
    return registers_[input] = part_of(*resident, vector);
  return addresses_[input] = address_of(op_->slots[input], vector * vector_size_);
}

Vector Assembler::held(size_t input, int vector) {
  if (const Resident* resident = residents_.find(op_->slots[input])) return part_of(*resident, vector);
  vmovups(spare_for(input), in(input, vector));
  return spare_for(input);
}

const Operand& Assembler::narrow(size_t input) {
  const Resident* resident = residents_.find(op_->slots[input]);
  if (resident == nullptr)
    return addresses_[input] = address_of(op_->slots[input], vector_ * vector_size_ / 2);
  const Vector whole = part_of(*resident, vector_ / 2);
  if (vector_ % 2 == 0) return registers_[input] = low_half(whole);
  registers_[input] = low_half(spare_for(input));
  has_avx512 ? vextracti64x4(registers_[input], Xbyak::Zmm(whole.getIdx()), 1)
             : vextracti128(registers_[input], whole, 1);
  return registers_[input];
}

void Assembler::take_words(size_t input, bool are_high) {
  const Vector first = held(input, 2 * vector_);
  if (has_avx512) {
    vmovups(one, ptr[r8 + (offsetof(Table, evens_then_odds) + (are_high ? vector_size_ : 0))]);
    vpermi2d(one, first, in(input, 2 * vector_ + 1));
    return vmovaps(to(), one);
  }
  vshufps(one, first, in(input, 2 * vector_ + 1), are_high ? 0xDD : 0x88);
  vpermq(to(), one, 0xD8);
}

Xbyak::Address Assembler::long_words(uint64_t bits) {
  size_t index = 0;
  while (index < repeated_count_ && table_.repeated[index][0] != bits) ++index;
  if (index == repeated_count_) table_.repeated.at(repeated_count_++).fill(bits);
  return ptr[r8 + (offsetof(Table, repeated) + index * sizeof table_.repeated[0])];
}

// For AVX2. It makes all ones in those lanes of one vector that are in a set.
void Assembler::expand(const Vector& mask, const Xbyak::Address& lanes, int vector, bool is_wide) {
  const Xbyak::Address bits =
      ptr[r8 + ((is_wide ? offsetof(Table, wide_bits) : offsetof(Table, narrow_bits)) +
                size_t{kAvx2Size} * vector)];
  vpbroadcastd(mask, lanes);
  vpand(mask, mask, bits);
  is_wide ? vpcmpeqq(mask, mask, bits) : vpcmpeqd(mask, mask, bits);
}

void Assembler::where_floats(const Vector& first, const Operand& second, uint8_t test) {
  has_avx512 ? vcmpps(k1, first, second, test) : vcmpps(two, first, second, test);
}

void Assembler::where_true(Slot predicate) {
  if (!has_avx512) return expand(two, address_of(predicate, 0), vector_, result_.is_wide);
  const Xbyak::Address lanes = address_of(predicate, vector_ * lanes_in_vector(result_.is_wide) / 8);
  result_.is_wide ? kmovb(k1, lanes) : kmovw(k1, lanes);
}

void Assembler::select(const Vector& result, const Operand& yes, const Vector& no) {
  if (!has_avx512) return vblendvps(result, no, yes, two);
  result_.is_wide ? vblendmpd(result | k1, no, yes) : vblendmps(result | k1, no, yes);
}

Handler Assembler::write_run(Run run, std::span<const Op> before) {
  align(16);
  const auto entry = getCurr<Handler>();
  Xbyak::Label masked;
  Xbyak::Label traced;
  TracedRun& traced_run = traced_runs_.emplace_back(run);
  // The warp allows no chain of ops while it has to look at each.
  cmp(qword[rsi + fields_.chain_end], 0);
  je(traced, T_NEAR);
  traced_run.body = getCurr<Handler>();
  mov(rdx, ptr[rsi + fields_.registers]);
  mov(rcx, ptr[rsi + fields_.constants]);
  mov(r8, reinterpret_cast<uintptr_t>(&table_));
  cmp(byte[rsi + fields_.owns_frame], 0);
  je(masked, T_NEAR);
  is_masked_ = false;
  write_steps(run, before);
  L(masked);
  is_masked_ = true;
  write_masks();
  write_steps(run, before);
  L(traced);
  mov(rdx, reinterpret_cast<uintptr_t>(&traced_run));
  mov(rax, reinterpret_cast<uintptr_t>(&TracedRun::enter));
  jmp(rax);
  return entry;
}

// With AVX2, the masks of the active lanes lie below the stack pointer, where a function that calls nothing
// may keep them.
void Assembler::write_masks() {
  mov(r9d, ptr[rsi + fields_.active]);
  if (has_avx512) {
    kmovd(k1, r9d);
    for (const bool is_wide : {false, true}) {
      for (int vector = 0; vector < vectors_in(is_wide); ++vector)
        kshiftrd(mask_for(vector, is_wide), k1, vector * lanes_in_vector(is_wide));
    }
    return;
  }
  for (int vector = 0; vector < vectors_in(false); ++vector) {
    expand(one, ptr[rsi + fields_.active], vector, false);
    vmovups(ptr[rsp - (4 - vector) * size_t{kAvx2Size}], one);
  }
}

void Assembler::write_steps(Run run, std::span<const Op> before) {
  residents_.clear();
  for (const Op& earlier : before) {
    for (const Value& output : earlier.site->outputs()) {
      if (has_avx512 && next_use_of(output.slot, run)) load_in_halves(output);
    }
  }
  for (size_t index = 0; index < run.size(); ++index) {
    if (run[index].recipe != nullptr) write_step(run.subspan(index));
  }
  leave(run.size());
}

// A handler has just stored the value in vectors of AVX2, and a longer load would have to wait for those.
void Assembler::load_in_halves(const Value& value) {
  std::optional<Resident> resident =
      residents_.in_vacant_banks(value.slot, width_of(value.type) == Width::wide);
  if (!resident || value.type == ptx::Type::pred) return;
  for (int vector = 0; vector < vectors_in(resident->is_wide); ++vector) {
    const Xbyak::Zmm whole(part_of(*resident, vector).getIdx());
    vmovups(low_half(whole), address_of(value.slot, vector * vector_size_));
    vinserti64x4(whole, whole, address_of(value.slot, vector * vector_size_ + kAvx2Size), 1);
  }
  resident->is_stored = true;
  residents_.add(*resident);
}

void Assembler::write_step(Run rest) {
  op_ = rest[0].op;
  const Recipe& recipe = *rest[0].recipe;
  if (op_->site->operands[0].type == ptx::Type::pred) {
    recipe.write(*this);
    return keep_predicate(rest[0].branch_around);
  }
  result_ = residents_.make_room_for_result(rest);
  for (vector_ = 0; vector_ < vectors_in(result_.is_wide); ++vector_) recipe.write(*this);
  if (recipe.makes_nans && shows_nans(rest)) replace_nans();
  if (rest[0].branch_around != nullptr) restore_skipping_lanes(*rest[0].branch_around);
  result_.is_stored = outlives(rest);
  if (result_.is_stored) store(result_);
  residents_.add(result_);
}

// A branch is taken where its predicate differs from its mode.
void Assembler::keep_predicate(const Op* branch_around) {
  if (!is_masked_ && branch_around == nullptr) return mov(predicate(0), eax);
  xor_(eax, predicate(0));
  if (is_masked_) and_(eax, r9d);
  if (branch_around != nullptr) {
    mov(r10d, address_of(branch_around->slots[0], 0));
    if (branch_around->mode<Lanes>() == 0) not_(r10d);
    and_(eax, r10d);
  }
  xor_(predicate(0), eax);
}

void Assembler::restore_skipping_lanes(const Op& branch) {
  for (vector_ = 0; vector_ < vectors_in(result_.is_wide); ++vector_) {
    vmovups(one, address_of(result_.slot, vector_ * vector_size_));
    where_true(branch.slots[0]);
    branch.mode<Lanes>() == 0 ? select(to(), one, to()) : select(to(), to(), one);
  }
}

// NaNs are rare, and a branch does not hold up the next op as a blend would.
void Assembler::replace_nans() {
  Xbyak::Label done;
  where_floats(part_of(result_, 0), part_of(result_, 1), kUnordered);
  if (has_avx512) {
    kortestw(k1, k1);
  } else {
    vcmpps(one, part_of(result_, 2), part_of(result_, 3), kUnordered);
    vorps(one, one, two);
    vtestps(one, one);
  }
  jz(done);
  for (vector_ = 0; vector_ < vectors_in(false); ++vector_) {
    where_floats(to(), to(), kUnordered);
    select(to(), words(isa::kF32.nan()), to());
  }
  L(done);
}

void Assembler::store(const Resident& resident) {
  for (int vector = 0; vector < vectors_in(resident.is_wide); ++vector) {
    const Xbyak::Address place = address_of(resident.slot, vector * vector_size_);
    const Vector part = part_of(resident, vector);
    if (!is_masked_) {
      vmovups(place, part);
    } else if (has_avx512) {
      const Xbyak::Address active = place | mask_for(vector, resident.is_wide);
      resident.is_wide ? vmovupd(active, part) : vmovups(active, part);
    } else {
      const Xbyak::Address mask =
          ptr[rsp - 4 * size_t(kWarpSize - vector * lanes_in_vector(resident.is_wide))];
      resident.is_wide ? vpmovsxdq(two, mask) : vmovups(two, mask);
      vmovups(one, place);
      vblendvps(one, one, part, two);
      vmovups(place, one);
    }
  }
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
