// Every instruction reaches memory through an Access. It checks each lane's address, reports and skips the
// bad ones, and shows the rest to the observers, one object at a time.
#pragma once

#include "machine/block.hpp"
#include "machine/definedness.hpp"

namespace warpcheck::machine {

enum class Action : uint8_t { read, write, update };
enum class Ordering : uint8_t { weak, volatile_, relaxed, acquire, release, acquire_release };

// How an atomic update changes its word.
enum class Effect : uint8_t {
  replaces,  // The new value does not depend on the old.
  compares,
  commutes,  // The order of such updates makes no difference, and the result is not used.
  other,
};

struct AccessMode {
  Action action = Action::read;
  Space space = Space::generic;
  Ordering ordering = Ordering::weak;
  Scope scope = Scope::device;
  // The bytes for each lane, a power of two up to 32. It is also the alignment required.
  uint8_t size = 0;
  bool is_narrow_address = false;  // The address has 32 bits.
  bool is_result_used : 1 = true;
  // The compiler widened the load, so the program needs only some of its bytes.
  bool is_widened : 1 = false;
  // Atomics on bytes and shorts are built from such loads and swaps, of the word that the value lies in.
  bool may_cover_neighbours : 1 = false;
  bool may_be_awaited : 1 = true;  // A thread may be waiting on the value that it reads.
  bool stores_back : 1 = false;    // A volatile store of something computed from the same address.
  bool is_read_only : 1 =
      false;                 // A load through the cache that assumes that the launch writes nothing there.
  bool is_bulk : 1 = false;  // Part of a bulk copy or a wgmma, and so made in the asynchronous proxy.
  // The op's last operand is a predicate, and the lanes in which it is false throw the loaded value away.
  bool has_condition_of_use : 1 = false;
  Effect effect = Effect::other;

  bool is_strong() const { return ordering != Ordering::weak; }
};

struct Addresses {
  const void* lanes = nullptr;
  int64_t displacement = 0;
  // These addresses have been reported as undefined, so they are not also reported as invalid.
  Lanes undefined = 0;
};

// The address of each lane is one of the op's operands plus its immediate.
inline Addresses addresses_of(const Op& op, Warp& warp, size_t operand) {
  const Lanes undefined =
      may_be_undefined(op, warp) ? require_defined(op, warp, op.site->operands[operand], Use::address) : 0;
  return {warp.lanes<void>(op.slots[operand]), op.immediate, undefined};
}

// One address for every lane.
inline Addresses at_address(uint64_t address) {
  static constexpr PerLane<uint64_t> kZeros{};
  return {kZeros.data(), static_cast<int64_t>(address)};
}

// The bytes of an access that hold no defined value. The instruction fills this in for a write, and an
// observer does so for a read.
struct UndefinedBytes {
  Lanes lanes = 0;          // The arrays are valid only for these lanes.
  PerLane<uint32_t> bytes;  // A bit for each undefined byte.
  PerLane<Origin> origins;
};

// Where each lane's bytes lie in a region. Lanes that are gigabytes apart take separate turns, so that 32
// bits are enough for each.
struct Offsets {
  static constexpr uint32_t kIrregular = uint32_t{1} << 31;

  uint64_t operator[](int lane) const { return base + from_base[lane]; }

  // Those of the lanes that take no part are valid too.
  alignas(32) PerLane<uint32_t> from_base;
  uint64_t base;
  // The distance from each lane to the next within every group of eight, such as the rows of a tile. It may
  // be kIrregular even if they do have one.
  uint32_t step;
};

// The quick way to set up an access. It succeeds if all the lanes fit in what the op reached last time.
extern bool (*fit_as_before)(Access& access, const void* addresses, int64_t displacement);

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
  bool is_remote() const { return owner != &warp.block(); }
  std::byte* data(int lane) const {
    return region->data + offsets[lane] + size_t{region->lane_stride} * lane;
  }
  // Whether all 32 lanes take part, and each group of eight has its bytes one after another.
  bool has_contiguous_eights() const { return lanes == kAllLanes && offsets.step == mode.size; }
  std::byte* value(int lane) const { return values + size_t{stride} * lane; }
  // A bit for each of a lane's bytes that the program needs.
  uint32_t used_bytes() const {
    const uint32_t all = UINT32_MAX >> (32 - mode.size);
    return mode.is_widened ? op.site->instruction->used_bytes & all : all;
  }

  // For a compare-and-swap of at most a word, a bit for each byte that the lane changes if it succeeds.
  uint32_t swapped_bytes(int lane) const;

  // Calls `perform` for each object that the active lanes reach, with `region`, `lanes` and `offsets` set.
  template <class Perform>
  void carry_out(const Addresses& addresses, Perform perform) {
    for (Lanes rest = warp.active(); rest != 0;) {
      rest = resolve(addresses, rest);
      if (lanes != 0) show(mode.action == Action::read, perform);
    }
  }
  // Calls `perform` between the observers' events, once the access has been set up.
  template <class Perform>
  void show(bool reads, Perform perform) {
    using enum AccessEvent;
    const bool is_watched = !reads || !region->is_unwatched || mode.is_strong();
    if (is_watched) {
      for (BlockObserver* observer : owner->observers_of(reads ? before_read : before_write))
        observer->before_access(*this);
    }
    perform();
    if (!is_watched) return;
    for (BlockObserver* observer : owner->observers_of(reads ? after_read : after_write))
      observer->after_access(*this);
    if (follower != nullptr) std::exchange(follower, nullptr)->after_access(*this);
  }

  // For sizes known only when the op runs. A rejected read gives zeros.
  void read(const Addresses& addresses);
  void write(const Addresses& addresses);
  // Tells the warp what it has read, so that it can notice a loop that waits for another thread.
  void note_poll() const;

  Warp& warp;
  const Op& op;
  const AccessMode mode;
  std::byte* const values;
  const uint32_t stride;
  const Region* region = nullptr;
  const Region* object = nullptr;  // In a pool, the piece that the lanes reach. Otherwise the region.
  // An observer that skips the event after accesses may set this before one, to be told of it all the same.
  BlockObserver* follower = nullptr;
  Block* owner = nullptr;  // Of the region, if that is in shared memory. Otherwise the warp's own block.
  // For an asynchronous access to shared memory, which may take place at any time until then.
  const Completion* completion = nullptr;
  Lanes lanes = 0;
  Lanes rejected = 0;  // The lanes that have been rejected so far.
  Pattern pattern = Pattern::scattered;
  Offsets offsets;
  UndefinedBytes undefined;
  // The undefined bits of the bytes that are partly defined, for reads of up to 8 bytes. An observer may set
  // it.
  const PerLane<uint64_t>* undefined_bits = nullptr;
  // The union spares other accesses the cost of clearing it.
  union {
    Region local_region;
  };

 private:
  // Sets up the access for some of the wanted lanes, and returns the rest.
  Lanes resolve(const Addresses& addresses, Lanes wanted) {
    lanes = wanted;
    owner = &warp.block();
    return fit_as_before(*this, addresses.lanes, addresses.displacement) ? 0
                                                                         : resolve_afresh(addresses, wanted);
  }
  Lanes resolve_afresh(const Addresses& addresses, Lanes wanted);
  Lanes resolve_one_by_one(const Addresses& addresses, Lanes wanted);
  Lanes resolve_in_cluster(const Addresses& addresses, Lanes wanted);
};

// These carry definedness between an access's bytes and the op's registers, which hold one element each.
void take_undefined(const Access& access, std::span<const Value> outputs, bool extends_sign);
void give_undefined(Access& access, std::span<const Value> inputs);

}  // namespace warpcheck::machine
