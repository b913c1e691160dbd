#include "detect/tensor_map_faults.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "detect/target.hpp"
#include "machine/tensor_map.hpp"
#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

using machine::TensorFault;
using machine::TensorMap;

// The address of the map that a byte of global memory is part of. Maps are told by their mark.
std::optional<uint64_t> map_around(const machine::Region& region, uint64_t address) {
  const uint64_t nearest = address / TensorMap::kAlignment * TensorMap::kAlignment;
  for (const uint64_t start : {nearest, nearest - TensorMap::kAlignment}) {
    const std::byte* mark = region.data + (start - region.address) + offsetof(TensorMap, mark);
    if (region.contains(start, sizeof(TensorMap)) &&
        std::memcmp(mark, &TensorMap::kMark, sizeof TensorMap::kMark) == 0)
      return start;
  }
  return std::nullopt;
}

void describe_tensor_overrun(Finding& finding, const TensorFault& fault, const Target& target) {
  const TensorMap& map = fault.map;
  finding.message = "a tensor map describes more than its allocation";
  if (fault.kind == TensorFault::overrun) {
    finding.message += ", and a copy through it goes outside";
  } else {
    finding.severity = report::Severity::warning;
  }
  finding.notes.push_back(fmt::format(
      "the map has sizes of ({}) elements of {}, and strides of ({}) bytes, so the tensor takes {}",
      fmt::join(std::span(map.extents).first(map.rank()), ", "), report::counted(map.element_size(), "byte"),
      fmt::join(std::span(map.strides).first(map.last_axis), ", "), report::counted(map.span(), "byte")));
  finding.notes.push_back(fmt::format("it starts at byte {} of {}",
                                      static_cast<int64_t>(map.address - fault.region->address),
                                      target.name()));
  finding.help =
      "give the map the tensor's true sizes, innermost first, and strides in bytes; a copy clips its box to "
      "those";
}

}  // namespace

// The maps in global memory that a launch has written.
struct TensorMapFaults::Changes : machine::Attachment {
  struct Change {
    std::vector<const machine::Site*> stack;
    uint64_t block = 0;
    bool is_released = false;
    std::unordered_set<uint64_t> acquirers;  // The blocks that have acquired it since its release.
  };

  std::mutex mutex;
  std::unordered_map<uint64_t, Change> by_address;
};

// That the change, the fences and the copy are ordered with each other is left to the race check.
class TensorMapFaults::Watch final : public machine::BlockObserver {
 public:
  Watch(const machine::Block& block, Changes& changes, Reporter& reporter)
      : block_(block), changes_(changes), reporter_(reporter) {}

  void on_start() override { unreleased_.clear(); }
  bool watches_accesses() const override { return true; }
  bool skips(machine::AccessEvent event) const override { return event != machine::AccessEvent::after_write; }

  void after_access(machine::Access& access) override {
    if (access.mode.action == machine::Action::read || access.mode.is_bulk ||
        access.region->space != machine::Space::global)
      return;
    for (const int lane : machine::EachLane(access.lanes)) {
      const std::optional<uint64_t> map =
          map_around(*access.region, access.region->address + access.offsets[lane]);
      if (!map || !unreleased_.insert(*map).second) continue;
      const std::lock_guard lock(changes_.mutex);
      changes_.by_address[*map] = {access.place().stack(), block_.linear_index()};
    }
  }

  void on_tensor_map_release() override {
    const std::lock_guard lock(changes_.mutex);
    for (const uint64_t map : std::exchange(unreleased_, {})) changes_.by_address[map].is_released = true;
  }

  void on_tensor_map_acquire(uint64_t address) override {
    const std::lock_guard lock(changes_.mutex);
    const auto found = changes_.by_address.find(address);
    if (found != changes_.by_address.end() && found->second.is_released)
      found->second.acquirers.insert(block_.linear_index());
  }

  void on_tensor_map_use(const Place& place, uint64_t address) override {
    const std::lock_guard lock(changes_.mutex);
    const auto found = changes_.by_address.find(address);
    if (found == changes_.by_address.end() || found->second.acquirers.contains(block_.linear_index())) return;
    const Changes::Change& change = found->second;
    reporter_.note(
        place, Kind::data_race, hash_of(hash_of_pointer(change.stack[0]), change.is_released),
        [&](Finding& finding) {
          finding.message = fmt::format(
              "a copy uses a tensor map that the kernel changed, with no fence that {} the change",
              change.is_released ? "acquires" : "releases");
          finding.related.push_back({"map changed", reporter_.stack_of(change.stack)});
          finding.notes.emplace_back(
              "copies read maps through a cache that ordinary stores and barriers do not update");
          finding.help =
              change.is_released
                  ? "have each block that uses the map run fence.proxy.tensormap::generic.acquire on it first"
                  : "follow the change with fence.proxy.tensormap::generic.release, or make it with "
                    "tensormap.cp_fenceproxy, and then acquire the map";
        });
  }

 private:
  const machine::Block& block_;
  Changes& changes_;
  Reporter& reporter_;
  std::unordered_set<uint64_t> unreleased_;
};

void TensorMapFaults::on_launch_start(Launch& launch) {
  if (watches(launch)) launch.attach(this, std::make_unique<Changes>());
}

std::unique_ptr<machine::BlockObserver> TensorMapFaults::watch(const machine::Block& block) {
  if (!watches(block.launch())) return nullptr;
  return std::make_unique<Watch>(block, block.launch().attachment<Changes>(this), reporter_);
}

void TensorMapFaults::on_tensor_fault(const Place& place, const TensorFault& fault) {
  constexpr std::array kKinds{Kind::trap,           Kind::misaligned,    Kind::invalid_address,
                              Kind::use_after_free, Kind::out_of_bounds, Kind::out_of_bounds};
  const uint32_t origin = fault.map.mark == TensorMap::kMark ? fault.map.origin : 0;
  reporter_.note(place, kKinds.at(fault.kind), hash_of(line_of(place), origin, fault.kind),
                 [&](Finding& finding) {
                   finding.subject = fmt::format("tensor map {}", static_cast<int>(fault.kind));
                   if (const auto stack = machine::tensor_map_origin(origin))
                     finding.related.push_back({"map encoded", reporter_.stack_of(*stack)});
                   if (fault.kind == TensorFault::unmapped) {
                     finding.message = "a tensor map describes memory that the device cannot reach";
                     finding.notes.push_back(fmt::format("its tensor starts at {:#x}", fault.map.address));
                     finding.help = "encode the map with the address of device memory";
                   } else if (fault.region == nullptr) {
                     finding.message = "a copy through a tensor map ends the kernel: " + fault.reason;
                   } else {
                     Target target{.region = *fault.region};
                     const machine::Allocation& allocation =
                         *place.warp.block().launch().machine().memory.find(fault.map.address);
                     if (fault.region != &allocation.region)
                       target.piece = static_cast<const machine::Piece*>(fault.region);
                     if (fault.kind != TensorFault::freed) {
                       describe_tensor_overrun(finding, fault, target);
                     } else {
                       finding.message = "a copy goes through a tensor map whose memory has been freed";
                       finding.help =
                           "a map holds only an address; keep the memory for as long as the map is used, or "
                           "encode it again";
                     }
                     target.explain(finding, fault.address, reporter_);
                   }
                 });
}

}  // namespace warpcheck::detect
