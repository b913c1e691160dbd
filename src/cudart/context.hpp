// All that exists once a program has begun to use CUDA.
#pragma once

#include <any>
#include <set>

#include "cudart/card.hpp"
#include "cudart/executor.hpp"
#include "cudart/graph.hpp"
#include "cudart/handles.hpp"

namespace warpcheck::cudart {

struct Stream;

struct Capture {
  uint64_t id = 0;
  cudaGraph_t graph = nullptr;
  const Stream* origin = nullptr;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id thread;
  bool is_invalid = false;
  bool has_ended = false;
};

// A point on a stream: after an operation, or during a capture, after some nodes.
struct StreamPoint {
  OperationPtr operation;
  std::shared_ptr<Capture> capture;
  std::vector<cudaGraphNode_t> nodes;
};

struct Stream {
  uint64_t id = 0;
  std::string name;
  int device = 0;
  unsigned flags = 0;
  int priority = 0;
  bool is_legacy = false;
  std::map<int, cudaLaunchAttributeValue> attributes;  // They only tune caching and waiting.
  StreamPoint end;

  bool blocks() const { return (flags & cudaStreamNonBlocking) == 0; }
};

struct Event {
  unsigned flags = 0;
  StreamPoint point;
};

struct Device {
  std::shared_ptr<Stream> legacy_stream;
  std::vector<std::shared_ptr<Stream>> streams;  // With the destroyed ones that the host has yet to wait for.
  cudaError_t sticky_error = cudaSuccess;
  unsigned flags = cudaDeviceMapHost;
  uint64_t reachable_devices = 0;  // A bit for each.
  std::map<int, size_t> limits;
  int cache_config = 0;
};

struct GraphMemory {
  bool is_allocated = false;  // Once all that the host has issued has run.
};

struct Context {
  Context(std::mutex& mutex, report::Settings given_settings, int needed_arch);

  std::shared_ptr<Stream> add_stream(int device, unsigned flags, int priority, std::string name = {});
  void reset_device(int device);
  // Writes out what kernels have printed, as CUDA does when the host waits for them.
  void flush_printed();

  // State of one family of calls, made on first use.
  template <class State>
  State& state() {
    for (std::any& existing : states_) {
      if (auto* found = std::any_cast<State>(&existing)) return *found;
    }
    return states_.emplace_back().emplace<State>();
  }

  const report::Settings settings;
  const Card& card;
  machine::Machine machine;
  detect::Checker checker;
  Executor executor;
  std::vector<Device> devices;
  Handles<Stream, cudaStream_t> streams;
  Handles<Event, cudaEvent_t> events;
  Handles<Graph, cudaGraph_t> graphs{cudaErrorInvalidValue};
  std::vector<std::shared_ptr<Capture>> captures;
  // Memory that belongs to a graph keeps its address through every launch and free.
  std::map<uint64_t, GraphMemory> graph_memory;
  // Called when cudaFree or cudaFreeAsync ends an allocation, for the pool that counts it.
  std::map<uint64_t, std::function<void()>> on_free;
  uint64_t last_id = 0;

 private:
  std::deque<std::any> states_;
  uint64_t named_streams_ = 0;
  std::mutex printed_mutex_;
  std::string printed_;
};

}  // namespace warpcheck::cudart
