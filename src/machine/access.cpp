#include "machine/access.hpp"

#include <cassert>

#include "machine/transfer.hpp"
#include "machine/vector_isa.hpp"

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

template <class T>
struct Vector {
  using Of [[gnu::vector_size(32)]] = T;
  using Unaligned [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = T;
  static constexpr int kLanes = 32 / sizeof(T);

  static T any_bits(const Of& vector) {
    const auto& words = reinterpret_cast<const Vector<uint64_t>::Of&>(vector);
    const uint64_t bits = words[0] | words[1] | words[2] | words[3];
    return static_cast<T>(bits | (sizeof(T) == 4 ? bits >> 32 : 0));
  }
};

// Fills in the offsets and the patterns if every lane is aligned and inside the region. The test needs no
// comparisons: if an offset is out of range, then it or `last - offset` has its top bit set.
template <class Address>
bool fit_lanes(Access& access, const Address* addresses, Address shift, Address last) {
  using V = Vector<Address>;
  const Address size = access.mode.size;
  typename V::Of steps;
  for (int lane = 0; lane < V::kLanes; ++lane) steps[lane] = lane;
  steps <<= std::countr_zero(size);
  typename V::Of all{};
  typename V::Of room{};
  typename V::Of varies{};
  typename V::Of strays{};
#pragma GCC unroll 8
  for (int lane = 0; lane < kWarpSize; lane += V::kLanes) {
    const typename V::Of own = *reinterpret_cast<const typename V::Unaligned*>(addresses + lane);
    const typename V::Of apart = own - addresses[lane / kEight * kEight];
    all |= own + shift;
    room |= last - shift - own;
    varies |= apart;
    strays |= apart ^ (steps + lane % kEight * size);
  }
  constexpr Address kTopBit = ~(~Address{0} >> 1);
  const Address misalignment = static_cast<Address>(access.region->address) & (size - 1);
  if (V::any_bits((all & (kTopBit | (size - 1))) | (room & kTopBit)) != 0 || misalignment != 0) return false;

  uint64_t* __restrict offsets = access.offsets.data();
  for (int lane = 0; lane < kWarpSize; ++lane) offsets[lane] = static_cast<Address>(addresses[lane] + shift);
  using Pattern = Access::Pattern;
  access.eights = V::any_bits(strays) == 0   ? Pattern::contiguous
                  : V::any_bits(varies) == 0 ? Pattern::uniform
                                             : Pattern::scattered;
  const Address step = access.eights == Pattern::contiguous ? kEight * size : 0;
  const Address gaps = (addresses[8] - addresses[0] - step) | (addresses[16] - addresses[8] - step) |
                       (addresses[24] - addresses[16] - step);
  access.pattern = gaps == 0 ? access.eights : Pattern::scattered;
  return true;
}

template <class Address>
bool fit_lanes(Access& access, const Addresses& addresses) {
  const Region& region = *access.region;
  const auto shift =
      static_cast<Address>(addresses.displacement + window_start(access.mode.space) - region.address);
  const auto last = static_cast<Address>(region.size - access.mode.size);
  const auto* given = static_cast<const Address*>(addresses.lanes);
  if (access.lanes == kAllLanes) return fit_lanes(access, given, shift, last);

  // Lanes that take no part are given the first lane's address, so that all 32 can be checked at once.
  alignas(32) PerLane<Address> masked;
  const Address lanes = access.lanes;
  const Address first = given[first_lane(access.lanes)];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    masked[lane] =
        first ^ ((given[lane] ^ first) & ((lanes & kLaneBits<Address>[lane]) != 0 ? ~Address{0} : 0));
  }
  const bool fits = fit_lanes(access, masked.data(), shift, last);
  if (access.pattern == Access::Pattern::contiguous) access.pattern = Access::Pattern::scattered;
  return fits;
}

bool has_gap(const Access& access, const Region& region, uint64_t address, uint64_t size) {
  return region.allocation != nullptr &&
         region.allocation->gap_in(address, size, uint64_t{1} << access.warp.block().launch().config().device,
                                   access.mode.action != Action::read);
}

[[gnu::noinline]] bool is_all_mapped(const Access& access) {
  const auto [lowest, highest] = std::ranges::minmax(access.offsets);
  return !has_gap(access, *access.region, access.region->address + lowest,
                  highest - lowest + access.mode.size);
}

bool fit_in_one_region(Access& access, const Addresses& addresses) {
  access.region = find_region(access, generic_address(access, addresses, first_lane(access.lanes)));
  if (access.region == nullptr || access.region->size < access.mode.size || access.region->is_pool ||
      objection_to(access, *access.region)) {
    return false;
  }
  if (access.mode.is_narrow_address)
    return access.region->space == Space::shared && fit_lanes<uint32_t>(access, addresses);
  const Allocation* allocation = access.region->allocation;
  return fit_lanes<uint64_t>(access, addresses) &&
         (allocation == nullptr || allocation->kind != MemoryKind::reservation || is_all_mapped(access));
}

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

// What every accepted access promises to the handlers and the observers.
[[maybe_unused]] bool is_in_bounds(const Access& access) {
  return access.lanes == lanes_where(access.lanes, [&](int lane) {
           return access.region->contains(access.region->address + access.offsets[lane],
                                          needed_size(access, lane));
         });
}

template <class Function>
void with_size(uint32_t size, Function function) {
  [&]<size_t... Sizes>(std::index_sequence<Sizes...>) {
    ((size == Sizes ? function(std::integral_constant<size_t, Sizes>()) : void()), ...);
  }(std::index_sequence<1, 2, 4, 8, 16, 32>());
}

// Whether the value is nothing but a few computed, undefined bits, such as `(a / b) & 1`.
bool is_extracted(const Warp& warp, const Value& value, const UndefinedBits& undefined, int lane) {
  return (undefined.origins[lane] & kComputed) != 0 && (undefined.bits[lane] & 1) != 0 &&
         (warp.bits_of(value, lane) & ~undefined.bits[lane]) == 0;
}

}  // namespace

Lanes Access::resolve(const Addresses& addresses, Lanes wanted) {
  lanes = wanted;
  owner = &warp.block();
  const Lanes rest =
      vectorized<fit_in_one_region>()(*this, addresses) ? 0 : resolve_in_cluster(addresses, wanted);
  assert(rest != wanted && (lanes & rest) == 0 && "each round settles some lanes");
  assert(is_in_bounds(*this));
  return rest;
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
         (vectorized<fit_in_one_region>()(*this, there) ? 0 : resolve_one_by_one(there, alike));
}

// Takes the lanes that reach the same region as the first lane does, with the same verdict.
Lanes Access::resolve_one_by_one(const Addresses& addresses, Lanes wanted) {
  const auto start_of = [](const Region* some) { return some != nullptr ? some->address : 0; };
  const uint64_t first = generic_address(*this, addresses, first_lane(wanted));
  const Region* found = find_region(*this, first);
  const uint64_t start = start_of(found);
  const std::optional<Rejection> objection = objection_to(*this, found, first, first_lane(wanted));
  offsets.fill(first - start);
  const Lanes alike =
      lanes_where(wanted,
                  [&](int lane) {
                    const uint64_t address = generic_address(*this, addresses, lane);
                    const Region* own = find_region(*this, address);
                    if (start_of(own) != start || objection_to(*this, own, address, lane) != objection)
                      return false;
                    offsets[lane] = address - start;
                    return true;
                  }) |
      lane_bit(first_lane(wanted));
  region = found == &local_region ? find_region(*this, first) : found;
  pattern = eights = Pattern::scattered;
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
  with_size(mode.size, [&](auto size) { read_lanes<size>(*this, addresses); });
}

void Access::write(const Addresses& addresses) {
  with_size(mode.size, [&](auto size) { write_lanes<size>(*this, addresses); });
}

void Access::note_poll() const {
  auto signature = reinterpret_cast<uint64_t>(&op);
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
