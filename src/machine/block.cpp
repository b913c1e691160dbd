#include "machine/block.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>

namespace warpcheck::machine {

// NOLINTNEXTLINE(bugprone-random-generator-seed): start() seeds it.
Block::Block(Launch& launch, PendingUpdates& pending)
    : launch_(launch),
      reaches_(launch.kernel().site_count()),
      habits_(launch.kernel().site_count(), launch.machine().accesses_before_habit),
      warps_(launch.warps_per_block()),
      turn_order_(warps_.size()),
      shared_regions_(launch.kernel().shared_regions()),
      is_seeded_(launch.machine().seed != 0) {
  std::iota(turn_order_.begin(), turn_order_.end(), 0);
  Region& dynamic = shared_regions_[Kernel::kDynamicShared];
  dynamic.position = launch.kernel().shared_storage_size();
  dynamic.size = launch.config().dynamic_shared_size;
  shared_ = ZeroedBuffer(dynamic.position + dynamic.size + kRegionSlack);
  for (Region& region : shared_regions_) region.data = shared_.data() + region.position;
  for (Observer* observer : launch.machine().observers) {
    if (auto watcher = observer->watch(*this)) observers_.push_back(std::move(watcher));
  }
  const Abilities& abilities = launch.kernel().abilities();
  if (abilities.has_commuting_updates && !abilities.orders_memory && launch.has_rivals())
    add_access_observer(*(pending_ = &pending));
  for (const auto& observer : observers_) {
    if (observer->watches_accesses()) add_access_observer(*observer);
  }
}

void Block::add_access_observer(BlockObserver& observer) {
  for (size_t event = 0; event < access_observers_.size(); ++event) {
    if (!observer.skips(static_cast<AccessEvent>(event))) access_observers_[event].push_back(&observer);
  }
}

void Block::start(uint64_t linear_index, std::shared_ptr<Cluster> cluster) {
  assert(linear_index < launch_.config().grid.count());
  assert(spare_frames_.size() == frames_.size() && "the previous block has left all its frames");
  linear_index_ = linear_index;
  index_ = launch_.config().block_at(linear_index);
  cluster_ = std::move(cluster);
  rank_ = cluster_ ? cluster_->size() : 0;
  if (cluster_) cluster_->join(*this);
  if (is_seeded_) random_.seed(mix(mix(launch_.machine().seed, linear_index), 0) >> 33);
  std::memset(shared_.data(), 0, shared_.size());
  set_only_reads_shared(false);
  extensions_.clear();
  progressing_turns_ = 0;
  barriers_.reset(warps_.size());
  const uint64_t threads = launch_.config().block.count();
  for (uint32_t index = 0; index < warps_.size(); ++index) {
    const uint64_t lanes = std::min<uint64_t>(kWarpSize, threads - uint64_t{index} * kWarpSize);
    warps_[index].start(*this, index, kAllLanes >> (kWarpSize - lanes));
  }
  notify(&BlockObserver::on_start);
}

void Block::set_only_reads_shared(bool only_reads) {
  only_reads = only_reads && !launch_.shares_shared_memory();
  if (!std::exchange(only_reads_shared_, only_reads) && !only_reads) return;
  for (Region& array : shared_regions_) {
    const auto is_needed = [&](AccessEvent event) {
      return std::ranges::any_of(observers_of(event),
                                 [&](BlockObserver* observer) { return observer->needs_reads_of(array); });
    };
    array.is_unwatched = only_reads && array.size != 0 && !is_needed(AccessEvent::before_read) &&
                         !is_needed(AccessEvent::after_read);
  }
}

Block::Status Block::advance() {
  for (Warp& warp : warps_) warp.begin_turn();
  for (bool any_ran = true; any_ran;) {
    any_ran = false;
    if (is_seeded_) std::ranges::shuffle(turn_order_, random_);
    for (const uint8_t index : turn_order_) {
      if (!warps_[index].can_run()) continue;
      warps_[index].run();
      any_ran = true;
    }
  }
  Status status = status_of_warps();
  // Whether a block of a cluster is stuck depends on the others, so that is left to the proof of a stall.
  if (cluster_ && status != Status::busy && (status != Status::finished || !cluster_->leave(*this)))
    status = Status::spinning;
  // Waiting makes the scheduler start more blocks. A pipeline that is moving needs none, unless it is part of
  // a loop that waits for one.
  constexpr uint32_t kTurnsBeforeWaiting = 256;
  const bool is_moving =
      std::exchange(has_progressed_, false) && ++progressing_turns_ % kTurnsBeforeWaiting != 0;
  return status == Status::spinning && is_moving ? Status::busy : status;
}

Block::Status Block::status_of_warps() const {
  if (std::ranges::all_of(warps_, [](const Warp& warp) { return warp.alive() == 0; }))
    return Status::finished;
  if (std::ranges::any_of(warps_, &Warp::is_busy)) return Status::busy;
  return std::ranges::any_of(warps_, &Warp::is_spinning) ? Status::spinning : Status::stuck;
}

Block::Owner Block::owner_of(uint64_t address) {
  const uint64_t own = address & ~kRankBits;
  if (own == address || !launch_.kernel().abilities().reaches_other_blocks || shared_region(own) == nullptr)
    return {this, address, rank_};
  const auto rank = static_cast<uint32_t>((address & kRankBits) >> kSharedSlotBits) - 1;
  if (rank == rank_) return {this, own, rank};
  return {cluster_ && rank < cluster_->size() ? &cluster_->block(rank) : nullptr, own, rank};
}

uint32_t Block::described_address(uint32_t low_bits) const {
  const auto beside = [&](const Region& region) {
    return region.address / kDescriptorReach * kDescriptorReach + low_bits;
  };
  return beside(*std::ranges::min_element(shared_regions_, {}, [&](const Region& region) {
    return region.variable != nullptr ? region.distance_to(beside(region)) : UINT64_MAX;
  }));
}

uint64_t Block::fingerprint() const {
  uint64_t hash = mix_bytes(linear_index_, shared_.data(), shared_.size());
  for (const Warp& warp : warps_) hash = mix(hash, warp.fingerprint());
  return hash;
}

Frame& Block::new_frame(const Code& code, Frame* caller, Lanes lanes) {
  assert(lanes != 0 && (caller == nullptr || (lanes & ~caller->lanes) == 0));
  if (spare_frames_.empty()) {
    frames_.push_back(std::make_unique<Frame>());
    frames_.back()->id = frames_.size() - 1;
    spare_frames_.push_back(frames_.back().get());
  }
  Frame& frame = *spare_frames_.back();
  spare_frames_.pop_back();
  assert(frame.lanes == 0 && "a frame is reused only after all its lanes have left");
  frame.code = &code;
  frame.caller = caller;
  frame.lanes = lanes;
  frame.trail = 0;
  frame.depth = caller != nullptr ? caller->depth + 1 : 0;
  frame.stack_size = (caller != nullptr ? caller->stack_size : 0) + code.local_size;
  frame.register_bytes = (caller != nullptr ? caller->register_bytes : 0) + code.frame_size;
  frame.registers.reserve(code.frame_size);
  frame.shadow.define_all();
  if (code.local_size != 0) {
    frame.local.reserve(size_t{code.local_size} * kWarpSize + kRegionSlack);
    reinterpret_cast<PerLane<uint64_t>*>(frame.registers.data() + code.entry_slots[0])->fill(frame.address());
    notify(&BlockObserver::on_frame, frame);
  }
  return frame;
}

void Block::set_probe(BlockObserver* probe) {
  for (std::vector<BlockObserver*>& observers : access_observers_) std::erase(observers, probe_);
  probe_ = probe;
  if (probe == nullptr) return;
  add_access_observer(*probe);
  habits_.forget();
}

}  // namespace warpcheck::machine
