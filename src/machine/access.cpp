#include "machine/access.hpp"

#include <cassert>

#include "machine/fit.hpp"
#include "machine/transfer.hpp"
#include "machine/vector_isa.hpp"
#include "machine/vectors.hpp"

namespace warpcheck::machine {
namespace {

uint64_t generic_address(const Access& access, const Addresses& addresses, int lane) {
  const auto displacement = static_cast<uint64_t>(addresses.displacement);
  const uint64_t address =
      access.mode.is_narrow_address
          ? static_cast<uint32_t>(static_cast<const uint32_t*>(addresses.lanes)[lane] + displacement)
          : static_cast<const uint64_t*>(addresses.lanes)[lane] + displacement;
  return address + window_start(access.mode.space);
}

const Region* find_local_region(Access& access, uint64_t address) {
  const LocalAddress parts = LocalAddress::of(address);
  const Frame* frame = &access.warp.frame();
  while (frame->depth > parts.depth) frame = frame->caller;
  const Code& code = *frame->code;
  if (frame->depth != parts.depth || code.tag != parts.code_tag ||
      parts.object >= code.local_objects.size()) {
    return nullptr;
  }
  const LocalObject& object = code.local_objects[parts.object];
  access.local_region = {.address = frame->address() + local_displacement(parts.object, object.position),
                         .size = object.size,
                         .data = frame->local.data() + object.position,
                         .space = Space::local,
                         .lane_stride = code.local_size,
                         .position = object.position,
                         .variable = object.variable,
                         .frame = frame};
  return &access.local_region;
}

const Region* find_region(Access& access, uint64_t address) {
  const Block& block = *access.owner;
  switch (window_of(address)) {
    case Space::global: {
      const Allocation* allocation = block.launch().machine().memory.find(address);
      return allocation != nullptr ? &allocation->region : nullptr;
    }
    case Space::shared:
      return block.shared_region(address);
    case Space::local:
      return find_local_region(access, address);
    case Space::param: {
      const std::vector<Region>& parameters = block.launch().parameter_regions();
      return parameter_index(address) < parameters.size() ? &parameters[parameter_index(address)] : nullptr;
    }
    default:
      return nullptr;
  }
}

// Why no access of this kind to the region is allowed, whatever its address. Empty if it is allowed.
std::optional<Rejection> objection_to(const Access& access, const Region& region) {
  const AccessMode& mode = access.mode;
  if (const Allocation* allocation = region.allocation) {
    if (allocation->is_freed.load(std::memory_order_relaxed)) return Rejection::freed;
    const LaunchConfig& config = access.warp.block().launch().config();
    const Allocation::Permission permission =
        allocation->permission_for(config.device, config.reachable_devices);
    if (permission == Allocation::Permission::none) return Rejection::other_device;
    if (permission == Allocation::Permission::read && mode.action != Action::read)
      return Rejection::read_only;
  }
  // Constant memory can be read through a pointer that the compiler took for a global one.
  const bool can_reach = mode.space == region.space || mode.space == Space::generic ||
                         (mode.space == Space::param && region.space == Space::local) ||
                         (mode.space == Space::global && region.space == Space::constant);
  if (!can_reach || (mode.action == Action::update && region.space == Space::local))
    return Rejection::wrong_space;
  if (mode.action != Action::read && (region.space == Space::constant || region.space == Space::param)) {
    return Rejection::read_only;
  }
  return std::nullopt;
}

constexpr std::atomic<bool> kNeverFreed = false;

// Lanes that take turns together lie within this many bytes.
constexpr uint64_t kWindow = uint64_t{1} << 31;

bool fit_in(Access& access, const Reach& reach, const void* addresses, int64_t displacement) {
  return access.lanes == kAllLanes
             ? machine::fit_in<true>(access, reach, addresses, displacement, access.mode.size)
             : machine::fit_in<false>(access, reach, addresses, displacement, access.mode.size);
}

uint32_t kind_of(const AccessMode& mode) {
  return static_cast<uint32_t>(mode.action) | static_cast<uint32_t>(mode.space) << 8 |
         uint32_t{mode.size} << 16 | uint32_t{mode.is_narrow_address} << 24;
}

bool fit_in_last_reach(Access& access, const void* addresses, int64_t displacement) {
  const Reach& reach = access.owner->reaches().of(access.op);
  return reach.serves(access.op, access.warp.frame()) && reach.kind == kind_of(access.mode) &&
         fit_in(access, reach, addresses, displacement);
}

bool has_gap(const Access& access, const Region& region, uint64_t address, uint64_t size) {
  return region.allocation != nullptr &&
         region.allocation->gap_in(address, size, uint64_t{1} << access.warp.block().launch().config().device,
                                   access.mode.action != Action::read);
}

[[gnu::noinline]] bool is_all_mapped(const Access& access) {
  const auto [lowest, highest] = std::ranges::minmax(access.offsets.from_base);
  return !has_gap(access, *access.region, access.region->address + access.offsets.base + lowest,
                  highest - lowest + access.mode.size);
}

// Of a lane whose access is allowed, or else of the nearest. A pool may have none.
const Region* object_at(const Region* region, uint64_t address) {
  return region->is_pool ? region->allocation->piece_near(address) : region;
}

// Succeeds if all the lanes may touch the object that the first one does.
bool fit_in_one_object(Access& access, const Addresses& addresses) {
  const uint64_t first = generic_address(access, addresses, first_lane(access.lanes));
  const Region* region = find_region(access, first);
  if (region == nullptr || objection_to(access, *region) ||
      (access.mode.is_narrow_address && region->space != Space::shared))
    return false;
  const Region* object = object_at(region, first);
  if (object == nullptr || !object->contains(first, access.mode.size) ||
      (region->is_pool && static_cast<const Piece*>(object)->is_freed))
    return false;
  // The lanes are fitted in a window of the object, which starts at an aligned address.
  const uint64_t wanted = first - std::min(first - object->address, kWindow / 2);
  const uint64_t begin = (wanted + access.mode.size - 1) & (0 - uint64_t{access.mode.size});
  if (begin > first) return false;
  const Reach reach{
      &access.op,
      kind_of(access.mode),
      static_cast<uint32_t>(std::min(object->address + object->size - begin, kWindow) - access.mode.size),
      begin - window_start(access.mode.space),
      begin - region->address,
      region,
      object,
      region->allocation != nullptr ? &region->allocation->is_freed : &kNeverFreed};
  if (!fit_in(access, reach, addresses.lanes, addresses.displacement)) return false;
  if (region->allocation != nullptr && region->allocation->kind == MemoryKind::reservation)
    return is_all_mapped(access);
  if (region->space != Space::local && !access.is_remote()) access.owner->reaches().of(access.op) = reach;
  if (region->frame == &access.warp.frame()) access.owner->reaches().keep_local(reach);
  return true;
}

// Code that runs before this library's constructors gets the portable copy.
[[gnu::constructor]] void choose_fit() { fit_as_before = vectorized<fit_in_last_reach>(); }

// How many of a lane's bytes must lie inside the object. The word around a byte or a short may run past the
// end, as long as nothing there is changed.
uint32_t needed_size(const Access& access, int lane) {
  if (!access.mode.may_cover_neighbours) return std::bit_width(access.used_bytes());
  return std::bit_width(1U | (access.mode.action == Action::update ? access.swapped_bytes(lane) : 0));
}

std::optional<Rejection> objection_to(const Access& access, const Region* region, uint64_t address,
                                      int lane) {
  if (region == nullptr)
    return window_of(address) == Space::local ? Rejection::dead_frame : Rejection::unmapped;
  if (const auto objection = objection_to(access, *region)) return objection;
  if (!region->contains(address, needed_size(access, lane))) return Rejection::out_of_bounds;
  if (has_gap(access, *region, address, needed_size(access, lane))) return Rejection::gap;
  if (region->is_pool) {
    const Piece* piece = region->allocation->piece_near(address);
    if (piece == nullptr || !piece->contains(address, needed_size(access, lane)))
      return Rejection::out_of_bounds;
    if (piece->is_freed) return Rejection::freed;
  }
  if (address % access.mode.size != 0) return Rejection::misaligned;
  return std::nullopt;
}

// An instruction needs the space of the cluster for that, or a generic address.
bool can_reach_other_blocks(const Op& op) {
  const std::string_view mnemonic = op.site->instruction->mnemonic;
  return mnemonic.find("shared::cluster") != std::string_view::npos ||
         mnemonic.find(".shared") == std::string_view::npos;
}

template <class Function>
void with_size(uint32_t size, Function function) {
  [&]<size_t... Sizes>(std::index_sequence<Sizes...>) {
    ((size == Sizes ? function(std::integral_constant<size_t, Sizes>()) : void()), ...);
  }(std::index_sequence<1, 2, 4, 8, 16, 32>());
}

// Of a whole warp's words and their offsets.
uint64_t hash_of_words(const Access& access) {
  Words hash = kFirstEight;
  for (int first = 0; first < kWarpSize; first += kEight) {
    hash = (hash ^ vector_at(access.value(first))) * 0x9E3779B1;
    hash = (hash ^ hash >> 15) + vector_at(&access.offsets.from_base[first]) * 0x85EBCA6B;
  }
  const auto pairs = reinterpret_cast<LongWords>(hash);
  return mix(mix(pairs[0], 0), pairs[1]) + mix(mix(pairs[2], 1), pairs[3]);
}

// Whether the value is nothing but a few computed, undefined bits, such as `(a / b) & 1`.
bool is_extracted(const Warp& warp, const Value& value, const UndefinedBits& undefined, int lane) {
  return (undefined.origins[lane] & kComputed) != 0 && (undefined.bits[lane] & 1) != 0 &&
         (warp.bits_of(value, lane) & ~undefined.bits[lane]) == 0;
}

}  // namespace

bool (*fit_as_before)(Access&, const void*, int64_t) = fit_in_last_reach;

Lanes Access::resolve_afresh(const Addresses& addresses, Lanes wanted) {
  return vectorized<fit_in_one_object>()(*this, addresses) ? 0 : resolve_in_cluster(addresses, wanted);
}

// Takes the lanes that name the same block of the cluster as the first lane does, if that names one.
Lanes Access::resolve_in_cluster(const Addresses& addresses, Lanes wanted) {
  Block& block = warp.block();
  if (!block.launch().kernel().abilities().reaches_other_blocks) return resolve_one_by_one(addresses, wanted);
  const auto rank_bits = [&](int lane) -> uint64_t {
    const uint64_t address = generic_address(*this, addresses, lane);
    return window_of(address) == Space::shared ? address - block.owner_of(address).address : 0;
  };
  const uint64_t named = rank_bits(first_lane(wanted));
  const Lanes alike = lanes_where(wanted, [&](int lane) { return rank_bits(lane) == named; });
  if (named == 0) return (wanted & ~alike) | resolve_one_by_one(addresses, alike);

  const Block::Owner found = block.owner_of(generic_address(*this, addresses, first_lane(wanted)));
  if (found.block == nullptr || (found.block != &block && !can_reach_other_blocks(op))) {
    block.launch().notify(&Observer::on_misuse, Place{warp, warp.frame(), op, alike},
                          found.block == nullptr ? Misuse::absent_block : Misuse::remote_address, found.rank);
    rejected |= alike;
    lanes = 0;
    return wanted & ~alike;
  }
  owner = found.block;
  lanes = alike;
  const Addresses there{addresses.lanes, addresses.displacement - static_cast<int64_t>(named),
                        addresses.undefined};
  return (wanted & ~alike) |
         (vectorized<fit_in_one_object>()(*this, there) ? 0 : resolve_one_by_one(there, alike));
}

// Takes the lanes that reach the same object as the first lane does, with the same verdict.
Lanes Access::resolve_one_by_one(const Addresses& addresses, Lanes wanted) {
  const auto start_of = [](const Region* some) { return some != nullptr ? some->address : 0; };
  const uint64_t first = generic_address(*this, addresses, first_lane(wanted));
  const Region* found = find_region(*this, first);
  const uint64_t start = start_of(found);
  const std::optional<Rejection> objection = objection_to(*this, found, first, first_lane(wanted));
  const Region* piece = !objection && found->is_pool ? object_at(found, first) : nullptr;
  offsets.base = objection || first - start >= kWindow ? first - start - kWindow : 0;
  offsets.from_base.fill(first - start - offsets.base);
  offsets.step = Offsets::kIrregular;
  const Lanes alike =
      lanes_where(wanted,
                  [&](int lane) {
                    const uint64_t address = generic_address(*this, addresses, lane);
                    const Region* own = find_region(*this, address);
                    if (start_of(own) != start || objection_to(*this, own, address, lane) != objection)
                      return false;
                    const uint64_t from_base = address - start - offsets.base;
                    if (from_base > UINT32_MAX || (piece != nullptr && object_at(own, address) != piece))
                      return false;
                    offsets.from_base[lane] = from_base;
                    return true;
                  }) |
      lane_bit(first_lane(wanted));
  region = found == &local_region ? find_region(*this, first) : found;
  object = piece != nullptr ? piece : region;
  pattern = Pattern::scattered;
  lanes = alike;
  if (objection) {
    rejected |= alike;
    Launch& launch = warp.block().launch();
    if ((alike & addresses.undefined) == 0) {
      launch.notify(&Observer::on_rejected_access, *this, RejectedAccess{*objection, region, alike, first});
    }
    if (warp.is_runaway()) {
      launch.notify(&Observer::on_failure, place(), Failure::runaway);
      launch.fail(Failure::runaway);
    }
    lanes = 0;
  }
  return wanted & ~alike;
}

uint32_t Access::swapped_bytes(int lane) const {
  assert(mode.effect == Effect::compares && mode.size <= 4);
  const std::span<const Value> compared_and_new = std::span(op.site->operands).last(2);
  const uint64_t changes = warp.bits_of(compared_and_new[0], lane) ^ warp.bits_of(compared_and_new[1], lane);
  return lanes_where(used_bytes(), [&](int byte) { return (changes >> (8 * byte) & 0xFF) != 0; });
}

void Access::read(const Addresses& addresses) {
  with_size(mode.size, [&](auto size) { vectorized<read_lanes<size>>()(*this, addresses); });
}

void Access::write(const Addresses& addresses) {
  with_size(mode.size, [&](auto size) { vectorized<write_lanes<size>>()(*this, addresses); });
}

void Access::note_poll() const {
  auto signature = reinterpret_cast<uint64_t>(&op);
  if (lanes == kAllLanes && mode.size == 4 && stride == 4)
    return warp.poll(signature + vectorized<hash_of_words>()(*this));
  with_size(mode.size, [&](auto size) {
    // The lanes' hashes are added and not chained, so that the processor can compute them in parallel.
    for (const int lane : EachLane(lanes)) {
      std::array<uint64_t, (size + 7) / 8> words{};
      std::memcpy(&words, value(lane), size);
      uint64_t hash = mix(offsets[lane], uint64_t{lane_bit(lane)} << 32);
      for (const uint64_t word : words) hash = mix(hash, word);
      signature += hash ^ hash >> 29;
    }
  });
  warp.poll(signature);
}

void take_undefined(const Access& access, std::span<const Value> outputs, bool extends_sign) {
  Warp& warp = access.warp;
  const uint32_t size = access.mode.size / outputs.size();
  for (size_t element = 0; element < outputs.size(); ++element) {
    warp.frame().shadow.define(outputs[element].slot, warp.active());
    for (const int lane : EachLane(access.undefined.lanes)) {
      const uint32_t bytes = access.undefined.bytes[lane] >> (element * size) & ((1U << size) - 1);
      uint64_t bits = extends_sign && bytes >> (size - 1) != 0 ? ~uint64_t{0} << (8 * size - 1) : 0;
      for (const int byte : EachLane(bytes)) bits |= uint64_t{0xFF} << (8 * byte);
      if (access.undefined_bits != nullptr)
        bits |= (*access.undefined_bits)[lane] >> (8 * element * size) & UINT64_MAX >> (64 - 8 * size);
      warp.frame().shadow.undefine(outputs[element].slot, lane, bits, access.undefined.origins[lane]);
    }
  }
  if (access.undefined.lanes != 0) warp.interrupt();
}

// A byte counts as defined if any of its bits is. Otherwise, setting one bit field would leave its byte
// undefined.
void give_undefined(Access& access, std::span<const Value> inputs) {
  UndefinedBytes& undefined = access.undefined;
  const uint32_t size = access.mode.size / inputs.size();
  for (size_t element = 0; element < inputs.size(); ++element) {
    const UndefinedBits* shadow_bits =
        access.warp.frame().shadow.find(inputs[element].slot, access.warp.active());
    if (shadow_bits == nullptr) continue;
    for (const int lane : EachLane(shadow_bits->lanes & access.warp.active())) {
      uint32_t bytes = 0;
      for (uint32_t byte = 0; byte < size; ++byte)
        bytes |= (shadow_bits->bits[lane] >> (8 * byte) & 0xFF) == 0xFF ? 1U << byte : 0;
      if (is_extracted(access.warp, inputs[element], *shadow_bits, lane)) bytes |= 1;
      if (bytes == 0) continue;
      if (!has_lane(undefined.lanes, lane)) undefined.bytes[lane] = undefined.origins[lane] = 0;
      undefined.lanes |= lane_bit(lane);
      undefined.bytes[lane] |= bytes << (element * size);
      if ((undefined.origins[lane] & kComputed) == 0) undefined.origins[lane] = shadow_bits->origins[lane];
    }
  }
}

}  // namespace warpcheck::machine
