#include "detect/uninitialized.hpp"

#include "detect/definedness.hpp"

namespace warpcheck::detect {

using machine::Access;
using machine::Action;
using machine::EachLane;
using machine::kWarpSize;
using machine::MemoryKind;
using machine::Origin;
using machine::Region;
using machine::Space;

struct Uninitialized::Shadow : machine::Attachment {
  void renew(const Region& region) override {
    bytes.reset(region.size);
    is_all_defined = false;
  }

  Definedness<true> bytes;
  std::atomic<bool> is_all_defined = false;  // While this is set, accesses need not look at the bits.
};

class Uninitialized::Watch final : public machine::BlockObserver {
 public:
  Watch(Uninitialized& detector, const machine::Block& block)
      : detector_(detector), block_(block), is_checked_(block.launch().config().is_checked) {}

  void on_start() override {
    shared_.reset(block_.shared_storage_size());
    // The device clears the memory that it reserves for itself.
    const Region& reserved = block_.shared_regions()[machine::Kernel::kReservedShared];
    shared_.define(reserved.position, reserved.size);
    defined_prefixes_.assign(block_.shared_regions().size(), 0);
  }

  void on_frame(const machine::Frame& frame) override {
    while (frame.id >= locals_.size()) locals_.emplace_back();
    locals_[frame.id].reset(uint64_t{frame.code->local_size} * kWarpSize);
  }

  bool watches_accesses() const override { return true; }

  // The shadow is updated before a write and consulted after a read. So a worker that sees another's value
  // also sees whether that value is defined.
  void before_access(Access& access) override {
    if (access.mode.action == Action::read) return;
    with_shadow(access, true, [&](auto& bytes, uint64_t start) {
      if (access.mode.action == Action::update && is_checked_) on_update(access, bytes, start);
      on_write(access, bytes, start);
    });
  }

  void after_access(Access& access) override {
    if (access.mode.action != Action::read || !is_checked_) return;
    with_shadow(access, false, [&](auto& bytes, uint64_t start) { on_read(access, bytes, start); });
  }

 private:
  // Calls `visit` with the region's shadow and its start there, unless the access is known to find and leave
  // everything defined.
  template <class Visit>
  void with_shadow(const Access& access, bool writes, Visit visit) {
    const Region& region = *access.region;
    if (region.space == Space::shared) {
      uint32_t& prefix = defined_prefixes_[&region - block_.shared_regions().data()];
      if (writes && access.undefined.lanes != 0) {
        prefix = 0;
      } else if (prefix >= region.size || (!writes && extend_prefix(region, prefix))) {
        return;
      }
      return visit(shared_, region.position);
    }
    if (region.space == Space::local) return visit(locals_[region.frame->id], region.position);
    Shadow* shadow = detector_.shadow_of(region);
    if (shadow == nullptr) {
      if (writes && access.undefined.lanes != 0) report_computed(access);
      return;
    }
    if (shadow->is_all_defined.load(std::memory_order_relaxed)) {
      if (!writes || access.undefined.lanes == 0) return;
      shadow->is_all_defined = false;
    }
    visit(shadow->bytes, 0);
  }

  // Moves `prefix` on to the first undefined byte. Returns true if the whole array is defined.
  bool extend_prefix(const Region& array, uint32_t& prefix) const {
    prefix = shared_.first_undefined(array.position + prefix, array.position + array.size) - array.position;
    return prefix >= array.size;
  }

  static uint64_t offset_of(const Access& access, uint64_t start, int lane) {
    return start + access.offsets[lane] + uint64_t{access.region->lane_stride} * lane;
  }

  static bool is_one_range(const Access& access) {
    return access.pattern != Access::Pattern::scattered && access.region->lane_stride == 0;
  }
  static uint64_t range_size(const Access& access) {
    return uint64_t{access.mode.size} * (access.pattern == Access::Pattern::contiguous ? kWarpSize : 1);
  }

  template <class Bytes>
  void on_read(Access& access, const Bytes& bytes, uint64_t start) {
    const auto lane_offset = [&](int lane) { return offset_of(access, start, lane); };
    if (is_one_range(access) ? bytes.is_defined(start + access.offsets[0], range_size(access))
                             : bytes.are_defined(access.lanes, access.mode.size, lane_offset)) {
      return;
    }
    for (const int lane : EachLane(access.lanes)) {
      const uint64_t offset = offset_of(access, start, lane);
      const uint32_t undefined = bytes.undefined_at(offset, access.mode.size);
      if (undefined == 0) continue;
      const Origin copied = bytes.origin_at(offset + std::countr_zero(undefined));
      access.undefined.lanes |= machine::lane_bit(lane);
      access.undefined.bytes[lane] = undefined;
      access.undefined.origins[lane] = copied != 0 ? copied : origin_of(access, lane);
    }
  }

  // Reports an atomic update of undefined memory. An exchange is not reported, since it only copies the old
  // value. Nor is a partly defined word, since an atomic on one byte is compiled to an update of the whole
  // word.
  template <class Bytes>
  void on_update(Access& access, const Bytes& bytes, uint64_t start) {
    const Lanes earlier = access.undefined.lanes;
    on_read(access, bytes, start);
    if (access.mode.effect == machine::Effect::replaces) return;
    const uint32_t whole = UINT32_MAX >> (32 - access.mode.size);
    const Lanes lanes = machine::lanes_where(access.undefined.lanes & ~earlier,
                                             [&](int lane) { return access.undefined.bytes[lane] == whole; });
    access.undefined.lanes = earlier;
    if (lanes == 0) return;
    detector_.report({access.warp, access.warp.frame(), access.op, lanes}, "is updated atomically",
                     access.undefined.origins[machine::first_lane(lanes)]);
  }

  template <class Bytes>
  void on_write(const Access& access, Bytes& bytes, uint64_t start) {
    Lanes undefined = access.mode.action == Action::write ? access.undefined.lanes & access.lanes : 0;
    if (undefined != 0 && access.region->space == Space::global) undefined &= ~report_computed(access);
    if (undefined == 0 && is_one_range(access))
      return bytes.define(start + access.offsets[0], range_size(access));
    bytes.define(access.lanes & ~undefined, access.mode.size,
                 [&](int lane) { return offset_of(access, start, lane); });
    for (const int lane : EachLane(undefined)) {
      const uint64_t offset = offset_of(access, start, lane);
      bytes.set(offset, access.mode.size, access.undefined.bytes[lane]);
      for (uint32_t byte = 0; byte < access.mode.size; byte += 4) {
        if ((access.undefined.bytes[lane] >> byte & 0xF) != 0)
          bytes.set_origin(offset + byte, access.undefined.origins[lane]);
      }
    }
  }

  // Reports the lanes that store something computed from an undefined value, and returns them. What they
  // store then counts as defined, so that one fault gives one finding.
  Lanes report_computed(const Access& access) {
    if (access.mode.action != Action::write) return 0;
    const machine::UndefinedBytes& undefined = access.undefined;
    const Lanes lanes = machine::lanes_where(undefined.lanes & access.lanes, [&](int lane) {
      return (undefined.origins[lane] & machine::kComputed) != 0;
    });
    if (lanes != 0) {
      detector_.report({access.warp, access.warp.frame(), access.op, lanes},
                       "is computed into a result in global memory",
                       undefined.origins[machine::first_lane(lanes)]);
    }
    return lanes;
  }

  Origin origin_of(const Access& access, int lane) {
    const Region& region = *access.region;
    const uint64_t here = hash_of(hash_of_pointer(&access.op), access.warp.frame().trail, region.address);
    auto& [known_place, origin] = recent_origins_[(here >> 32) % recent_origins_.size()];
    if (known_place == here) return origin;
    known_place = here;
    const machine::CallStack made_at =
        region.allocation != nullptr ? region.allocation->made_at : machine::CallStack();
    const uint64_t key = hash_of(line_of(access.place()), detector_.targets_.key_of(access.place()),
                                 region.space, hash_of_stack(made_at));
    return origin = detector_.intern(key, [&] {
      return Source{access.place().stack(),
                    detector_.targets_.of(access, &region, region.address + access.offsets[lane]).name(),
                    made_at};
    });
  }

  Uninitialized& detector_;
  const machine::Block& block_;
  bool is_checked_;
  Definedness<false> shared_;
  std::vector<uint32_t> defined_prefixes_;  // For each shared array, a length that is known to be defined.
  std::deque<Definedness<false>> locals_;   // By frame.
  std::array<std::pair<uint64_t, Origin>, 64> recent_origins_{};
};

// Variables get no shadow, since they start with a value. Nor does memory that the host can write directly,
// since those writes are not seen.
Uninitialized::Uninitialized(machine::Memory& memory, Reporter& reporter, Targets& targets)
    : reporter_(reporter),
      targets_(targets),
      attachment_(memory.attach([](const machine::Allocation& allocation) {
        std::unique_ptr<Shadow> shadow;
        if (allocation.kind == MemoryKind::device || allocation.kind == MemoryKind::heap ||
            allocation.kind == MemoryKind::array) {
          shadow = std::make_unique<Shadow>();
          shadow->bytes.reset(allocation.region.size);
        }
        return shadow;
      })) {}

Uninitialized::Shadow* Uninitialized::shadow_of(const Region& region) const {
  return region.allocation != nullptr
             ? static_cast<Shadow*>(region.allocation->attachments[attachment_].get())
             : nullptr;
}

void Uninitialized::on_written(const Region& to, uint64_t offset, uint64_t size, const Region* from,
                               uint64_t from_offset) {
  assert(offset + size <= to.size && (from == nullptr || from_offset + size <= from->size));
  Shadow* target = shadow_of(to);
  if (target == nullptr) return;
  const Shadow* source = from != nullptr ? shadow_of(*from) : nullptr;
  if (source != nullptr && !source->is_all_defined && !source->bytes.is_defined(from_offset, size)) {
    target->is_all_defined = false;
    target->bytes.copy(offset, source->bytes, from_offset, size);
  } else if (!target->is_all_defined) {
    target->bytes.define(offset, size);
    target->is_all_defined = size == to.size;
  }
}

void Uninitialized::on_reused(const Region& region, uint64_t offset, uint64_t size) {
  Shadow* shadow = shadow_of(region);
  if (shadow == nullptr) return;
  Shadow blank;
  blank.bytes.reset(size);
  shadow->is_all_defined = false;
  shadow->bytes.copy(offset, blank.bytes, 0, size);
}

std::unique_ptr<machine::BlockObserver> Uninitialized::watch(const machine::Block& block) {
  return std::make_unique<Watch>(*this, block);
}

Origin Uninitialized::intern(uint64_t key, const std::function<Source()>& make) {
  const std::lock_guard lock(mutex_);
  Origin& origin = origins_[key];
  if (origin == 0) {
    sources_.push_back(make());
    origin = sources_.size();
    assert((origin & machine::kComputed) == 0);
  }
  return origin;
}

Origin Uninitialized::on_absent_source(const Place& place) {
  if (!place.warp.block().launch().config().is_checked) return 0;
  // Such a value is never padding, so even storing it unchanged is a fault.
  return intern(line_of(place), [&] { return Source{.stack = place.stack()}; }) | machine::kComputed;
}

void Uninitialized::on_undefined_use(const Place& place, machine::Use use, Origin origin) {
  static constexpr std::array kConsequences{"decides a branch", "decides an address",
                                            "goes into an atomic update", "is passed to printf"};
  report(place, kConsequences.at(static_cast<size_t>(use)), origin);
}

// Findings are keyed by the load, so one undefined value gives one finding however many places use it.
void Uninitialized::report(const Place& place, std::string_view consequence, Origin origin) {
  origin &= ~machine::kComputed;
  reporter_.note(place, Kind::uninitialized, origin, [&](Finding& finding) {
    const Source source = [&] {
      const std::lock_guard lock(mutex_);
      return sources_.at(origin - 1);
    }();
    const bool is_shuffled = source.memory.empty();
    finding.message = (is_shuffled ? "a value shuffled from a lane that takes no part "
                                   : "an uninitialised value from " + source.memory + ' ') +
                      std::string(consequence);
    finding.related.push_back({is_shuffled ? "shuffled" : "first read", reporter_.stack_of(source.stack)});
    if (report::Stack made_at = reporter_.stack_of(source.allocated_at); !made_at.empty())
      finding.related.push_back({"allocated", std::move(made_at)});
  });
}

}  // namespace warpcheck::detect
