// What a program has in one context: its streams and events, and its limits. Each device has a primary
// context, whose id is the device's number, and a program can create more.
#pragma once

#include <thread>
#include <utility>

#include "device/execution/operation.hpp"
#include "device/handles.hpp"

namespace warpcheck::device {

inline constexpr StreamHandle kLegacyStream{1};
inline constexpr StreamHandle kPerThreadStream{2};

// Which threads' unsafe calls invalidate a capture: any thread's, its own thread's, or none.
enum class CaptureMode : int { global, thread_local_only, relaxed };

struct Capture {
  uint64_t id = 0;
  GraphHandle graph;
  CaptureMode mode = CaptureMode::global;
  std::thread::id thread;
  std::vector<std::shared_ptr<Stream>> streams;  // The first is the one on which it began.
  bool is_invalid = false;
  bool has_ended = false;
};

// A point on a stream: after an operation, or during a capture, after some nodes.
struct StreamPoint {
  OperationPtr operation;
  std::shared_ptr<Capture> capture;
  std::vector<NodeHandle> nodes;
};

struct Stream : std::enable_shared_from_this<Stream> {
  using Hint = std::array<std::byte, 64>;

  uint64_t id = 0;
  std::string name;
  int device = 0;
  int context = 0;
  bool is_blocking = true;  // It takes turns with the legacy stream.
  bool is_legacy = false;
  int priority = 0;
  std::map<int, Hint> hints;  // They only tune a GPU's caching and waiting.
  StreamPoint end;
};

struct Event {
  int context = 0;
  bool keeps_time = true;
  StreamPoint point;
};

enum class Limit : int {
  stack_size,
  printf_buffer_size,
  heap_size,
  nested_wait_depth,
  pending_nested_launches,
  l2_fetch_granularity,
  persisting_l2_size,
};

struct ContextFlags {
  unsigned hints = 0;                      // They only tune how a host waits for a GPU.
  bool has_synchronous_transfers = false;  // Copies and fills that take no stream always wait.
};

struct ContextLife {
  bool is_active = false;
  int retains = 0;
  bool is_retained_by_runtime = false;
};

struct Context {
  using StreamEnds =
      std::map<uint64_t, OperationPtr>;  // By the stream's id. They outlive a destroyed stream.

  bool is_primary() const { return id == device; }
  void use_for_runtime() {
    if (!is_primary()) return;
    if (!std::exchange(life.is_retained_by_runtime, true)) ++life.retains;
    life.is_active = true;
  }

  int id = 0;
  int device = 0;
  ContextLife life;

  std::shared_ptr<Stream> legacy_stream;
  std::map<uint64_t, StreamHandle> thread_streams;  // Each thread's default stream, by the thread's number.
  StreamEnds unawaited_ends;  // The last operation of each stream, since the host last waited for them all.
  StreamEnds blocking_ends;   // The same for blocking streams, since the last operation of the legacy stream.
  OperationPtr barrier;       // A copy between devices, or a wait, which all later work here must follow.

  Error sticky_error = Error::none;  // What a kernel left. The primary context has it for the whole device.
  ContextFlags flags;
  uint64_t reachable_devices = 0;
  std::map<Limit, size_t> limits;
  uint64_t earlier_heap_blocks = 0;  // Those that kernels made on the device before this context began.
  int cache_hint = 0;
};

}  // namespace warpcheck::device
