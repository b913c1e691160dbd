// A thread block that is resident on the device. The object is reused for block after block.
#pragma once

#include <random>

#include "machine/barriers.hpp"
#include "machine/cluster.hpp"
#include "machine/habits.hpp"
#include "machine/launch.hpp"
#include "machine/pending_updates.hpp"
#include "machine/reach.hpp"

namespace warpcheck::machine {

// State that a family of instructions keeps for a whole block, such as the copies in flight.
struct BlockExtension {
  virtual ~BlockExtension() = default;
};

class Block {
 public:
  enum class Status { finished, busy, spinning, stuck };

  // `pending` belongs to the worker that runs the block.
  Block(Launch& launch, PendingUpdates& pending);

  Launch& launch() const { return launch_; }
  uint64_t linear_index() const { return linear_index_; }
  const Dim3& index() const { return index_; }
  Warp& warp(uint32_t index) { return warps_[index]; }
  const std::vector<Warp>& warps() const { return warps_; }
  Barriers& barriers() { return barriers_; }

  // Null if the block is alone, in a kernel with no cluster barrier.
  Cluster* cluster() const { return cluster_.get(); }
  uint32_t rank() const { return rank_; }

  void start(uint64_t linear_index, std::shared_ptr<Cluster> cluster = nullptr);
  // A copy or a cluster barrier has been completed, so warps that end their turn waiting may soon go on.
  void note_progress() { has_progressed_ = true; }
  // Gives every warp a turn, and goes on for as long as barriers release any of them.
  Status advance();
  // A hash of the block's whole state, which shows whether anything has changed.
  uint64_t fingerprint() const;

  // The object whose slot the address is in, or null.
  const Region* shared_region(uint64_t address) const {
    const uint32_t index = launch_.kernel().shared_index(address);
    return index != Kernel::kNoShared ? &shared_regions_[index] : nullptr;
  }
  // Whose memory a shared address names. `address` is the same, as that block itself has it.
  struct Owner {
    Block* block;  // Null if the cluster has no such rank.
    uint64_t address;
    uint32_t rank;
  };
  Owner owner_of(uint64_t address);
  // The shared address with these low bits that is in an object, or else nearest to one.
  uint32_t described_address(uint32_t low_bits) const;
  const std::vector<Region>& shared_regions() const { return shared_regions_; }
  uint32_t shared_storage_size() const { return shared_.size(); }

  // Whether no thread can write to shared memory until the block's next barrier.
  bool only_reads_shared() const { return only_reads_shared_; }
  void set_only_reads_shared(bool only_reads);

  Reaches& reaches() { return reaches_; }
  Habits& habits() { return habits_; }
  // Memory may be given back, and a pool may be divided afresh, while a launch is paused.
  void forget_objects() {
    reaches_.forget();
    habits_.forget();
  }

  Frame& new_frame(const Code& code, Frame* caller, Lanes lanes);
  void retire_frame(Frame& frame) { spare_frames_.push_back(&frame); }
  // How many times a warp may repeat a loop before others get a turn.
  int32_t next_fuel() { return is_seeded_ ? static_cast<int32_t>(random_() % 48) + 1 : 1024; }

  // The extension is made on first use, and dropped when the block ends.
  template <class Extension>
  Extension& extension() {
    if (Extension* found = find_extension<Extension>()) return *found;
    extensions_.emplace_back(&kKeyOf<Extension>, std::make_unique<Extension>());
    return static_cast<Extension&>(*extensions_.back().second);
  }
  template <class Extension>
  Extension* find_extension() const {
    for (const auto& [key, existing] : extensions_) {
      if (key == &kKeyOf<Extension>) return static_cast<Extension*>(existing.get());
    }
    return nullptr;
  }

  // The observer of this class, which the block must have.
  template <class Watcher>
  Watcher& observer() const {
    auto some = observers_.begin();
    while (dynamic_cast<Watcher*>(some->get()) == nullptr) ++some;
    return static_cast<Watcher&>(**some);
  }
  const std::vector<BlockObserver*>& observers_of(AccessEvent event) const {
    return access_observers_[static_cast<size_t>(event)];
  }
  // Null if atomic updates must be applied at once. That is so while a probe is set, since it has to see
  // them.
  PendingUpdates* pending_updates() const { return probe_ == nullptr ? pending_ : nullptr; }
  // Adds a temporary observer of accesses. Null removes it.
  void set_probe(BlockObserver* probe);
  template <class... Parameters, class... Arguments>
  void notify(void (BlockObserver::*event)(Parameters...), const Arguments&... arguments) const {
    for (const auto& observer : observers_) (observer.get()->*event)(arguments...);
  }

 private:
  template <class Extension>
  static constexpr char kKeyOf = 0;

  Status status_of_warps() const;
  void add_access_observer(BlockObserver& observer);

  Launch& launch_;
  Reaches reaches_;
  Habits habits_;
  std::shared_ptr<Cluster> cluster_;
  uint32_t rank_ = 0;
  bool has_progressed_ = false;
  bool only_reads_shared_ = false;
  uint32_t progressing_turns_ = 0;
  uint64_t linear_index_ = 0;
  Dim3 index_;
  std::vector<Warp> warps_;
  std::vector<uint8_t> turn_order_;
  Barriers barriers_;
  ZeroedBuffer shared_;
  std::vector<Region> shared_regions_;
  std::vector<std::unique_ptr<Frame>> frames_;
  std::vector<Frame*> spare_frames_;
  std::vector<std::pair<const char*, std::unique_ptr<BlockExtension>>> extensions_;
  bool is_seeded_;
  std::minstd_rand random_;
  std::vector<std::unique_ptr<BlockObserver>> observers_;
  std::array<std::vector<BlockObserver*>, 4> access_observers_;  // By event.
  BlockObserver* probe_ = nullptr;
  PendingUpdates* pending_ = nullptr;
};

}  // namespace warpcheck::machine
