// The one way from an instruction to memory. Every address is checked, a bad one is reported and left
// out, and observers see the rest, an object at a time.
#pragma once

#include "machine/block.hpp"
#include "machine/trace.hpp"

namespace warpcheck::machine {

enum class Action : uint8_t { read, write, update };
enum class Ordering : uint8_t { weak, volatile_, relaxed, acquire, release, acquire_release };

// Of an update.
enum class Effect : uint8_t {
  replaces,  // The new value does not depend on the old.
  compares,
  commutes,  // Exactly, with others of its kind; and its result is not used.
  other,
};

struct AccessMode {
  Action action = Action::read;
  Space space = Space::generic;
  Ordering ordering = Ordering::weak;
  Scope scope = Scope::device;
  uint8_t size = 0;                // For each lane: a power of two up to 32, and the alignment required.
  bool is_narrow_address = false;  // 32 bits.
  bool is_result_used : 1 = true;
  bool is_widened : 1 = false;  // By the compiler, so that the program needs only some of the bytes.
  Effect effect = Effect::other;

  bool is_strong() const { return ordering != Ordering::weak; }
};

struct Addresses {
  const void* lanes = nullptr;
  int64_t displacement = 0;
  Lanes undefined = 0;  // Reported already, so not again for being wild.
};

// The op's addresses: one of its operands, plus its immediate.
inline Addresses addresses_of(const Op& op, Warp& warp, size_t operand) {
  const Lanes undefined =
      warp.frame().shadow.any() ? require_defined(op, warp, op.site->operands[operand], Use::address) : 0;
  return {warp.lanes<void>(op.slots[operand]), op.immediate, undefined};
}

// Set by the instruction for what it writes, and by an observer for what it reads.
struct UndefinedBytes {
  Lanes lanes = 0;          // The arrays mean nothing for the others.
  PerLane<uint32_t> bytes;  // A bit for each.
  PerLane<Origin> origins;
};

inline constexpr int kEight = 8;

struct Access {
  enum class Pattern : uint8_t {
    scattered,
    uniform,     // One offset for all.
    contiguous,  // All 32 lanes, one after another.
  };

  // A lane's bytes are at `values + lane * stride`.
  Access(Warp& accessor, const Op& at, AccessMode how, void* lane_values, uint32_t lane_stride)
      : warp(accessor),
        op(at),
        mode(how),
        values(static_cast<std::byte*>(lane_values)),
        stride(lane_stride) {}

  Place place() const { return {warp, warp.frame(), op, lanes}; }
  std::byte* data(int lane) const {
    return region->data + offsets[lane] + size_t{region->lane_stride} * lane;
  }
  std::byte* value(int lane) const { return values + size_t{stride} * lane; }
  // A bit for each byte of a lane's that the program needs.
  uint32_t used_bytes() const {
    const uint32_t all = UINT32_MAX >> (32 - mode.size);
    return mode.is_widened ? op.site->instruction->used_bytes & all : all;
  }

  // Calls `perform` for each object that the active lanes reach, with `region`, `lanes` and `offsets` set.
  template <class Perform>
  void carry_out(const Addresses& addresses, Perform perform) {
    const std::vector<BlockObserver*>& observers = warp.block().access_observers();
    for (Lanes rest = warp.active(); rest != 0;) {
      rest = resolve(addresses, rest);
      if (lanes == 0) continue;
      for (BlockObserver* observer : observers) observer->before_access(*this);
      perform();
      for (BlockObserver* observer : observers) observer->after_access(*this);
    }
  }

  // For sizes known only when the op runs. A rejected read gives zeros.
  void read(const Addresses& addresses);
  void write(const Addresses& addresses);
  // Tells the warp what it has read, where that may be a wait for another thread.
  void note_poll() const;

  Warp& warp;
  const Op& op;
  const AccessMode mode;
  std::byte* const values;
  const uint32_t stride;
  const Region* region = nullptr;
  Lanes lanes = 0;
  Lanes rejected = 0;  // So far.
  Pattern pattern = Pattern::scattered;
  Pattern eights = Pattern::scattered;    // Within each eight lanes of a whole warp, as in a tile's rows.
  alignas(32) PerLane<uint64_t> offsets;  // In the region. Valid ones for the lanes left out, too.
  UndefinedBytes undefined;
  Region local_region;

 private:
  // Takes some of the lanes, and returns the rest.
  Lanes resolve(const Addresses& addresses, Lanes wanted);
  Lanes resolve_one_by_one(const Addresses& addresses, Lanes wanted);
};

// Carry definedness between an access's bytes and the op's registers, which hold one element each.
void take_undefined(const Access& access, std::span<const Value> outputs, bool extends_sign);
void give_undefined(Access& access, std::span<const Value> inputs);

}  // namespace warpcheck::machine
