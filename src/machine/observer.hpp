// The events through which detectors watch the machine. Each concerns many lanes of one warp at once.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "machine/frame.hpp"
#include "machine/region.hpp"

namespace warpcheck::machine {

class Block;
class Habit;
class Launch;
struct Access;
struct TensorFault;

// Where an event happened: some lanes of a warp, at one op.
struct Place {
  const Warp& warp;
  const Frame& frame;
  const Op& op;
  Lanes lanes;

  // The op's site, then those of the calls that led to it.
  std::vector<const Site*> stack() const {
    std::vector<const Site*> sites{op.site};
    for (const Frame* callee = &frame; callee->caller != nullptr; callee = callee->caller) {
      sites.push_back(callee->call->site);
    }
    return sites;
  }
};

enum class Scope : uint8_t { block, cluster, device, system };

// Most fences both acquire and release, but one may do only either.
struct Fence {
  Scope scope = Scope::device;
  bool acquires = true;
  bool releases = true;
};

// An asynchronous operation is over once a counter of some block has reached a count. An mbarrier counts its
// phases, and a warpgroup its products.
struct Completion {
  static constexpr uint32_t kFirstOfWarpgroups = 1 << 18;  // An mbarrier's counter is its position over 8.

  uint64_t block = 0;
  uint32_t counter = 0;
  uint32_t count = 0;

  bool is_of_warpgroup() const { return counter >= kFirstOfWarpgroups; }
  bool operator==(const Completion&) const = default;
};

// A bulk copy or reduction from shared to global memory.
struct BulkStore {
  enum class Stage : uint8_t { started, has_read_source, complete };
  struct Range {
    uint64_t start = 0;
    uint32_t size = 0;
  };

  std::vector<const Site*> stack;
  Range source;  // Its start is a position in the block's shared memory.
  std::vector<Range> targets;
  bool is_reduction = false;
  Stage stage = Stage::started;  // As far as the thread that started it has waited.
};

// An operand or a use of an instruction for which PTX defines no behaviour.
enum class Misuse : uint8_t {
  bulk_size,
  expected_arrivals,
  excess_arrivals,
  transaction_bytes,
  forbidden_completion,
  invalidated_barrier,
  repeated_cluster_arrival,
  absent_block,      // The cluster has no block of that rank.
  remote_address,    // The instruction can reach only its own block's shared memory.
  lacks_clusters,    // The instruction needs a launch in clusters.
  distant_barrier,   // A copy's mbarrier is not in the block that it writes to.
  uneven_warpgroup,  // Its warps run different products, or give different descriptors.
  private_argument,  // A child kernel is given a pointer to shared or local memory. The number is its place.
  bad_child_launch,  // The number is the error.
};

// A use of a register that a wgmma works on.
enum class RegisterHazard : uint8_t {
  reads_sum,
  writes_operand,
  lacks_fence,
};

// Why an access was not performed.
enum class Rejection : uint8_t {
  out_of_bounds,
  misaligned,
  freed,
  unmapped,     // No object is at or near the address.
  wrong_space,  // The instruction cannot reach that kind of memory.
  read_only,
  other_device,  // The memory is on another device, and peer access is off.
  gap,           // A part of a reservation that is not mapped, or does not allow the access.
  dead_frame,    // Local memory of a function that has returned.
};

struct RejectedAccess {
  Rejection reason;
  const Region* region;  // Null where there is none at the address.
  Lanes lanes;
  uint64_t address;  // The first lane's generic address.
};

struct FailedAssertion {
  std::string expression;
  std::string file;
  int line = 0;
  std::string function;
};

// What ends a launch.
enum class Failure : uint8_t {
  none,
  assertion,
  trap,
  unsupported,  // The site says why.
  stack_overflow,
  bad_call,  // A call through a pointer to no function, or to one with another signature.
  bad_barrier,
  illegal_instruction,  // Another event has said what was wrong with it.
  runaway,              // A warp went on making bad accesses.
  deadlock,
  timeout,
};

enum class Use : uint8_t { branch, address, atomic, argument };

enum class MaskFault : uint8_t {
  lacks_own_lane,
  disagrees,  // A lane that the mask names gave a different mask.
  names_absent_lane,
};

struct BarrierArrival {
  uint32_t id = 0;
  uint32_t expected_threads = 0;  // 0 for the whole block.
  bool is_aligned = false;        // Every thread must be at the same instruction.
  bool waits = true;
  // From here a thread cannot write to shared memory before the next barrier of the whole block.
  bool precedes_only_reads = false;
};

// An update counts as a write.
enum class AccessEvent : uint8_t { before_read, before_write, after_read, after_write };

// Watches one block at a time, always on the thread that runs the block.
class BlockObserver {
 public:
  virtual ~BlockObserver() = default;

  virtual void on_start() {}
  // Comes only for a block in a cluster, once all its threads have exited.
  virtual void on_finish() {}
  // A new frame's local memory holds nothing yet.
  virtual void on_frame(const Frame& /*frame*/) {}

  // An access to shared memory is shown to the observers of the block that owns the memory.
  virtual bool watches_accesses() const { return false; }
  // An observer that watches accesses may be spared the events that it has no use for.
  virtual bool skips(AccessEvent /*event*/) const { return false; }
  // Comes when no thread can write to shared memory until the block's next barrier. If no observer needs the
  // weak reads of an array, none is shown them until then.
  virtual bool needs_reads_of(const Region& /*array*/) { return true; }
  virtual void before_access(Access& /*access*/) {}
  virtual void after_access(Access& /*access*/) {}
  // Comes after the first access of a habit (habit.hpp). Returns true if the observer can do without the
  // events of the later ones. It may add a watch to the habit instead.
  virtual bool watch_habit(const Access& /*first*/, Habit& /*habit*/) { return false; }

  virtual void on_fence(const Place& /*place*/, Fence /*fence*/) {}
  // A fence between ordinary accesses to shared memory and those of bulk copies.
  virtual void on_proxy_fence(const Place& /*place*/) {}
  // Comes each time that the store reaches a new stage.
  virtual void on_bulk_store(const std::shared_ptr<const BulkStore>& /*store*/) {}
  // The lanes have waited until the counter reached the count.
  virtual void on_completion_seen(const Place& /*place*/, const Completion& /*completion*/,
                                  bool /*acquires*/) {}
  // A warpgroup has read the operands of a product.
  virtual void on_product(const Completion& /*completion*/) {}
  // These take generic addresses. A fence that releases covers all of its block's changes to tensor maps.
  virtual void on_tensor_map_release() {}
  virtual void on_tensor_map_acquire(uint64_t /*address*/) {}
  virtual void on_tensor_map_use(const Place& /*place*/, uint64_t /*address*/) {}
  virtual void on_lanes_synchronized(const Warp& /*warp*/, Lanes /*lanes*/) {}
  virtual void on_barrier_arrival(const Place& /*place*/, const BarrierArrival& /*arrival*/) {}
  // The masks have a bit for each warp that arrived, and for each that waited.
  virtual void on_barrier_release(uint32_t /*id*/, uint32_t /*arrived*/, uint32_t /*released*/) {}
  // The cluster's barrier. Every block hears that a phase is complete before any thread departs.
  virtual void on_cluster_arrival(const Warp& /*warp*/, Lanes /*lanes*/, bool /*releases*/) {}
  virtual void on_cluster_phase() {}
  virtual void on_cluster_departure(const Warp& /*warp*/, Lanes /*lanes*/) {}
  // The one active lane has given work to a stream of the device runtime. Such work is numbered from 0.
  virtual void on_child_work(const Warp& /*warp*/, size_t /*number*/) {}
  // The lanes are leaving one of their code's `uneven_loops`.
  virtual void on_loop_exit(const Place& /*place*/, uint32_t /*loop*/) {}

  // The warp's active lanes have waited for the kernel before theirs on the stream to end.
  virtual void on_predecessor_awaited(const Warp& /*warp*/) {}
  // They have allowed the kernel after theirs to start.
  virtual void on_successor_allowed(const Warp& /*warp*/) {}
};

// Watches launches. Events between a launch's start and end may come from several threads at once.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_launch_start(Launch& /*launch*/) {}
  virtual void on_launch_end(Launch& /*launch*/) {}
  // Makes an observer for the block, or returns null if none is needed.
  virtual std::unique_ptr<BlockObserver> watch(const Block& /*block*/) { return nullptr; }

  virtual void on_rejected_access(const Access& /*access*/, const RejectedAccess& /*rejected*/) {}
  virtual void on_bad_free(const Place& /*place*/, uint64_t /*address*/) {}
  virtual void on_assertion(const Place& /*place*/, const FailedAssertion& /*assertion*/) {}
  // `number` is the size or the count that is wrong, if there is one.
  virtual void on_misuse(const Place& /*place*/, Misuse /*misuse*/, uint32_t /*number*/) {}
  // `product` is the latest that used the register, if any has.
  virtual void on_register_hazard(const Place& /*place*/, RegisterHazard /*hazard*/,
                                  const Site* /*product*/) {}
  virtual void on_tensor_fault(const Place& /*place*/, const TensorFault& /*fault*/) {}
  // For the failures that have no event of their own.
  virtual void on_failure(const Place& /*place*/, Failure /*failure*/) {}
  // The launch ends, for a deadlock or a timeout, with threads still in these blocks.
  virtual void on_hang(std::span<const Block* const> /*blocks*/, Failure /*failure*/) {}
  virtual void on_mask_fault(const Place& /*place*/, MaskFault /*fault*/, Lanes /*mask*/,
                             Lanes /*culprits*/) {}

  // A shuffle read from a lane that took no part. An origin other than 0 makes the result undefined.
  virtual Origin on_absent_source(const Place& /*place*/) { return 0; }
  // An integer was divided by zero. The origin has the same meaning.
  virtual Origin on_zero_divisor(const Place& /*place*/) { return 0; }
  virtual void on_undefined_use(const Place& /*place*/, Use /*use*/, Origin /*origin*/) {}

  // If this is true, every instruction runs more slowly.
  virtual bool watches_floats() const { return false; }
  // An instruction made a NaN or an infinity from these finite operands, which are the first lane's.
  virtual void on_nonfinite(const Place& /*place*/, double /*result*/, std::span<const double> /*operands*/) {
  }
};

}  // namespace warpcheck::machine
