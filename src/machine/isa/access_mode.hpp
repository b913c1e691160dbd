// The modifiers that memory instructions share.
#pragma once

#include "machine/access.hpp"
#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {

inline constexpr const char* kScopes = ".cta|.cluster|.gpu|.sys";

inline Scope scope_of(const Lowering& l) {
  if (l.has(".cta") || l.has(".cluster")) l.kernel().abilities().has_narrow_scopes = true;
  if (l.has(".cta")) return Scope::block;
  if (l.has(".cluster")) return Scope::cluster;
  return l.has(".sys") ? Scope::system : Scope::device;
}

inline Ordering ordering_of(const Lowering& l, Ordering otherwise) {
  const size_t choice = l.choice({".weak", ".volatile", ".relaxed", ".acquire", ".release", ".acq_rel"});
  const Ordering ordering = choice < 6 ? static_cast<Ordering>(choice) : otherwise;
  if (ordering >= Ordering::acquire) l.kernel().abilities().orders_memory = true;
  return ordering;
}

// How many operands at the instruction's end are only hints.
inline size_t hint_count(const Lowering& l) { return l.has(".L2::cache_hint") ? 1 : 0; }

inline AccessMode access_mode(Action action, Space space, const Address& address, uint32_t size) {
  if (size > 32) Lowering::refuse("it moves over 32 bytes a thread");
  return {.action = action,
          .space = space,
          .size = static_cast<uint8_t>(size),
          .is_narrow_address = width_of(address.base.type) == Width::narrow};
}

// The registers of a scalar or vector operand. One of 128 bits counts as two.
std::vector<Value> elements_to_load(Lowering& l, size_t operand, Type type);
std::vector<Value> elements_to_store(Lowering& l, size_t operand, Type type);

// The elements are all of one type. The mode's size is theirs together.
void emit_load(Lowering& l, const std::vector<Value>& elements, const Address& address, AccessMode mode);
void emit_store(Lowering& l, const Address& address, const std::vector<Value>& elements, AccessMode mode);

// One lane's checked read through a generic address, for instructions that follow pointers themselves.
// Empty if the access was rejected. Undefined bytes are reported as a use.
std::optional<uint64_t> read_for_lane(const Op& op, Warp& warp, int lane, uint64_t address, uint32_t size);

}  // namespace warpcheck::machine::isa
