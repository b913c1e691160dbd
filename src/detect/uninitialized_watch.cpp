// Carries definedness between memory and the accesses of one block.
#include "detect/definedness_habits.hpp"
#include "detect/local_definedness.hpp"

namespace warpcheck::detect {

using machine::Access;
using machine::Action;
using machine::EachLane;
using machine::Origin;
using machine::Region;
using machine::Space;

namespace {

enum class BitUpdate : uint8_t { none, sets, clears };

BitUpdate bit_update_of(const ptx::Instruction& instruction) {
  if (opcode_of(instruction) != "atom" && opcode_of(instruction) != "red") return BitUpdate::none;
  if (instruction.mnemonic.find(".or.") != std::string::npos) return BitUpdate::sets;
  return instruction.mnemonic.find(".and.") != std::string::npos ? BitUpdate::clears : BitUpdate::none;
}

bool lies_before(const Access& access, uint64_t end) {
  if (end < access.offsets.base + access.mode.size) return false;
  const auto last = static_cast<uint32_t>(end - access.offsets.base - access.mode.size);
  uint32_t strays = 0;
  for (const uint32_t offset : access.offsets.from_base) strays |= offset > last ? 1 : 0;
  return strays == 0;
}

// A kernel that both sets and clears bits can build a mask in fresh memory. One that does only one of the two
// counts on what the other bits held before.
bool builds_masks(const machine::Kernel& kernel) {
  const auto has = [&](BitUpdate update) {
    return std::ranges::any_of(kernel.codes(), [&](const machine::Code& code) {
      return std::ranges::count(code.body->instructions, update, bit_update_of) != 0;
    });
  };
  return has(BitUpdate::sets) && has(BitUpdate::clears);
}

}  // namespace

class Uninitialized::Watch final : public machine::BlockObserver {
 public:
  Watch(Uninitialized& detector, const machine::Block& block)
      : detector_(detector),
        block_(block),
        is_checked_(block.launch().config().is_checked),
        is_alone_(!block.launch().has_rivals()),
        first_array_(block.shared_regions().data()),
        defined_prefixes_(block.shared_regions().size()) {}

  void on_start() override {
    shared_.reset(block_.shared_storage_size());
    // The device clears the memory that it reserves for itself.
    const Region& reserved = block_.shared_regions()[machine::Kernel::kReservedShared];
    shared_.define(reserved.position, reserved.size);
    std::ranges::fill(defined_prefixes_, 0);
  }

  void on_frame(const machine::Frame& frame) override {
    while (frame.id >= locals_.size()) locals_.emplace_back();
    locals_[frame.id].reset(*frame.code);
  }

  bool watches_accesses() const override { return true; }

  // The shadow is updated before a write and consulted after a read. So a worker that sees another's value
  // also sees whether that value is defined.
  bool skips(machine::AccessEvent event) const override {
    return event != machine::AccessEvent::before_write &&
           (event != machine::AccessEvent::after_read || !is_checked_);
  }

  bool needs_reads_of(const Region& array) override {
    return !extend_prefix(shared_, array, defined_prefixes_[&array - first_array_]);
  }

  void before_access(Access& access) override {
    if (access.undefined.lanes != 0 || !is_known_defined(access)) examine_write(access);
  }

  void after_access(Access& access) override {
    if (!is_known_defined(access)) examine_read(access);
  }

  bool watch_habit(const Access& first, machine::Habit& habit) override {
    const Region& region = *first.region;
    if (region.space == Space::shared) {
      return habit.add(std::make_unique<SharedArrayHabit>(first, habit, shared_,
                                                          defined_prefixes_[&region - first_array_]));
    }
    Shadow* shadow = detector_.shadow_of(region);
    if (shadow == nullptr) return true;
    if (first.mode.action != Action::read)
      return habit.add(std::make_unique<GlobalWriteHabit>(first, habit, *shadow));
    return habit.add(std::make_unique<GlobalReadHabit>(first, habit, *shadow, prefix_for(*first.object)));
  }

 private:
  DefinedPrefix& prefix_for(const Region& object) {
    return global_prefixes_[machine::mix(object.address, 0) >> 59];
  }

  // Whether the whole object is, or the start of a shared array that the lanes keep to. Most accesses end
  // here.
  bool is_known_defined(const Access& access) {
    const Region& region = *access.region;
    if (region.space == Space::shared) {
      const uint32_t prefix = defined_prefixes_[&region - first_array_];
      return prefix >= region.size ||
             (access.offsets[machine::first_lane(access.lanes)] < prefix && lies_before(access, prefix));
    }
    if (region.space == Space::local) return locals_[region.frame->id].is_all_defined(region);
    const Shadow* shadow = detector_.shadow_of(region);
    if (shadow == nullptr || shadow->is_all_defined.load(std::memory_order_acquire)) return true;
    return access.mode.action == Action::read &&
           prefix_for(*access.object).is_all_of(*access.object, *shadow);
  }

  [[gnu::noinline, gnu::flatten]] void examine_write(Access& access) {
    const Region& region = *access.region;
    const auto write = [&](auto& bytes, uint64_t start) {
      if (access.mode.action == Action::update && is_checked_ && !on_update(access, bytes, start)) return;
      on_write(access, bytes, start);
    };
    const bool spoils = access.undefined.lanes != 0;
    if (region.space == Space::local) {
      LocalDefinedness& local = locals_[region.frame->id];
      if (spoils) local.note_spoiled();
      return write(local.bytes, region.position);
    }
    if (region.space == Space::shared) {
      if (spoils) defined_prefixes_[&region - first_array_] = 0;
      if (!spoils && access.mode.action == Action::update)
        extend_prefix(shared_, region, defined_prefixes_[&region - first_array_]);
      return write(shared_, region.position);
    }
    Shadow* shadow = detector_.shadow_of(region);
    if (shadow == nullptr) return report_unshadowed(access);
    if (spoils) shadow->expect_undefined(region);
    if (shadow->latest_writer.load(std::memory_order_relaxed) != &block_.launch().kernel())
      detector_.note_writer(*shadow, access);
    write(shadow->bytes, 0);
    if (spoils) shadow->note_spoiled();
  }

  [[gnu::noinline, gnu::flatten]] void examine_read(Access& access) {
    const Region& region = *access.region;
    if (region.space == Space::local) {
      LocalDefinedness& local = locals_[region.frame->id];
      local.extend_prefix(region);
      return on_read(access, local.bytes, region.position);
    }
    if (region.space == Space::shared) {
      if (!extend_prefix(shared_, region, defined_prefixes_[&region - first_array_]))
        on_read(access, shared_, region.position);
      return;
    }
    const Shadow& shadow = *detector_.shadow_of(region);
    prefix_for(*access.object).extend(region, *access.object, shadow);
    on_read(access, shadow.bytes, 0);
  }

  static uint64_t offset_of(const Access& access, uint64_t start, int lane) {
    return start + access.offsets[lane] + uint64_t{access.region->lane_stride} * lane;
  }

  template <class Bytes>
  void on_read(Access& access, const Bytes& bytes, uint64_t start) {
    if (TouchedBytes(access).are_defined_in(bytes, start)) return;
    for (const int lane : EachLane(access.lanes))
      read_lane(access, bytes, offset_of(access, start, lane), lane);
  }

  // Returns false if all that the lane reads is defined.
  template <class Bytes>
  [[gnu::noinline]] bool read_lane(Access& access, const Bytes& bytes, uint64_t offset, int lane) {
    uint32_t undefined = bytes.undefined_at(offset, access.mode.size);
    if (undefined == 0) return false;
    Origin origin = 0;
    for (const int byte : EachLane(undefined)) {
      const Origin own = bytes.origin_at(offset + byte);
      if (origin == 0 || (own & ~origin & machine::kComputed) != 0) origin = own;
    }
    if (bytes.has_known_bits()) undefined &= ~read_partial_bytes(access, bytes, offset, lane, undefined);
    access.undefined.lanes |= machine::lane_bit(lane);
    access.undefined.bytes[lane] = undefined;
    access.undefined.origins[lane] = origin != 0 ? origin : origin_of(access, bytes, offset, lane);
    return true;
  }

  // Returns those of the undefined bytes that have some known bits, and passes on their other bits.
  template <class Bytes>
  uint32_t read_partial_bytes(Access& access, const Bytes& bytes, uint64_t offset, int lane,
                              uint32_t undefined) {
    const uint32_t partial =
        machine::lanes_where(undefined, [&](int byte) { return bytes.known_bits_at(offset + byte) != 0; });
    if (partial == 0 || access.mode.size > sizeof(uint64_t)) return partial;
    if (std::exchange(access.undefined_bits, &undefined_bits_) == nullptr) undefined_bits_.fill(0);
    for (const int byte : EachLane(partial))
      undefined_bits_[lane] |= (0xFF ^ uint64_t{bytes.known_bits_at(offset + byte)}) << (8 * byte);
    return partial;
  }

  // Reports an atomic update of undefined memory. An exchange is not reported, since it only copies the old
  // value. Nor is a partly defined word, since an atomic on one byte is compiled to an update of the whole
  // word. Returns true if the words are still to be marked as defined.
  template <class Bytes>
  bool on_update(Access& access, Bytes& bytes, uint64_t start) {
    if (TouchedBytes(access).are_defined_in(bytes, start)) return false;
    const ptx::Instruction* instruction = access.op.site->instruction;
    if (const BitUpdate update = instruction != nullptr ? bit_update_of(*instruction) : BitUpdate::none;
        update != BitUpdate::none) {
      update_bits(access, bytes, start, update);
      return false;
    }
    const Lanes earlier = access.undefined.lanes;
    on_read(access, bytes, start);
    if (access.mode.effect == machine::Effect::replaces) return true;
    const uint32_t whole = UINT32_MAX >> (32 - access.mode.size);
    const Lanes lanes = machine::lanes_where(access.undefined.lanes & ~earlier,
                                             [&](int lane) { return access.undefined.bytes[lane] == whole; });
    access.undefined.lanes = earlier;
    if (lanes != 0) report(access, lanes, "is updated atomically");
    return true;
  }

  // The bits that the operand forces become defined, and the others stay as they were.
  template <class Bytes>
  [[gnu::noinline]] void update_bits(Access& access, Bytes& bytes, uint64_t start, BitUpdate update) {
    if (!builds_masks_) builds_masks_ = builds_masks(block_.launch().kernel());
    const Origin computed = *builds_masks_ ? 0 : machine::kComputed;
    for (const int lane : EachLane(access.lanes)) {
      const uint64_t offset = offset_of(access, start, lane);
      if (!read_lane(access, bytes, offset, lane)) continue;
      const uint64_t operand = access.warp.bits_of(access.op.site->operands.back(), lane);
      const uint64_t forced = update == BitUpdate::sets ? operand : ~operand;
      const uint32_t undefined = bytes.undefined_at(offset, access.mode.size);
      // An update that works on some of a word's bytes leaves the others alone, and they may be padding.
      const bool is_fresh = undefined == UINT32_MAX >> (32 - access.mode.size);
      bytes.set_origin(
          offset, undefined,
          stored_origin(access, lane, access.undefined.origins[lane] | (is_fresh ? computed : 0)));
      for (const int byte : EachLane(undefined)) bytes.define_bits(offset + byte, forced >> (8 * byte));
    }
  }

  template <class Bytes>
  void on_write(const Access& access, Bytes& bytes, uint64_t start) {
    Lanes undefined = access.mode.action == Action::write ? access.undefined.lanes & access.lanes : 0;
    if (undefined != 0 && access.region->space != Space::local) undefined &= ~report_quotients(access);
    TouchedBytes(access).define_in(bytes, start, is_alone_, undefined);
    for (const int lane : EachLane(undefined)) {
      const uint64_t offset = offset_of(access, start, lane);
      bytes.set_origin(offset, access.undefined.bytes[lane],
                       stored_origin(access, lane, access.undefined.origins[lane]));
      bytes.set(offset, access.mode.size, access.undefined.bytes[lane]);
    }
  }

  static Lanes lanes_storing(const Access& access, Origin mark) {
    return machine::lanes_where(access.undefined.lanes & access.lanes,
                                [&](int lane) { return (access.undefined.origins[lane] & mark) != 0; });
  }

  // Reports the lanes that store the result of a division by zero, and returns them. What they store then
  // counts as defined, so that one fault gives one finding.
  [[gnu::noinline]] Lanes report_quotients(const Access& access) {
    const Lanes lanes = lanes_storing(access, kByZero);
    if (lanes != 0) report(access, lanes, "is stored");
    return lanes;
  }

  // The host reads such memory unseen, so a value has reached it once it is stored.
  [[gnu::noinline]] void report_unshadowed(const Access& access) {
    if (access.mode.action != Action::write) return;
    const Lanes lanes = lanes_storing(access, machine::kComputed) & ~report_quotients(access);
    if (lanes != 0) report(access, lanes, "is computed into a result in memory that the host can read");
  }

  [[gnu::noinline]] void report(const Access& access, Lanes lanes, std::string_view consequence) {
    detector_.values_.report_use({access.warp, access.warp.frame(), access.op, lanes}, consequence,
                                 access.undefined.origins[machine::first_lane(lanes)]);
  }

  // Looks among the recent answers first, since `find` takes a lock.
  template <class Find>
  Origin remembered(const Access& access, uint64_t subject, Find find) {
    const uint64_t here = hash_of(hash_of_pointer(&access.op), access.warp.frame().trail, subject);
    auto& [known_place, origin] = recent_origins_[(here >> 32) % recent_origins_.size()];
    if (std::exchange(known_place, here) != here) origin = find();
    return origin;
  }

  template <class Bytes>
  Origin origin_of(const Access& access, const Bytes& bytes, uint64_t offset, int lane) {
    return remembered(access, access.region->address, [&] {
      return detector_.values_.loaded(access, lane, [&] {
        return unwritten_range_around(bytes, offset - access.offsets[lane], access.region->size,
                                      access.offsets[lane]);
      });
    });
  }

  [[gnu::noinline]] Origin stored_origin(const Access& access, int lane, Origin origin) {
    if (access.region->space != Space::global || (origin & machine::kComputed) == 0) return origin;
    return remembered(access, hash_of(origin, access.warp.index()), [&] {
      return detector_.values_.parked({access.warp, access.warp.frame(), access.op, machine::lane_bit(lane)},
                                      origin);
    });
  }

  Uninitialized& detector_;
  const machine::Block& block_;
  const bool is_checked_;
  const bool is_alone_;
  const Region* const first_array_;
  std::array<DefinedPrefix, 32> global_prefixes_{};
  Definedness<false> shared_;
  std::vector<uint32_t> defined_prefixes_;  // For each shared array, a length that is known to be defined.
  std::deque<LocalDefinedness> locals_;     // By frame.
  std::array<std::pair<uint64_t, Origin>, 64> recent_origins_{};
  machine::PerLane<uint64_t> undefined_bits_{};
  std::optional<bool> builds_masks_;
};

std::unique_ptr<machine::BlockObserver> Uninitialized::watch(const machine::Block& block) {
  return std::make_unique<Watch>(*this, block);
}

}  // namespace warpcheck::detect
