// The calls of the device runtime, through which kernels launch kernels.
#include "machine/device_runtime.hpp"

#include "machine/isa/access_mode.hpp"
#include "machine/isa/device_runtime.hpp"

namespace warpcheck::machine::isa {
namespace {

constexpr uint32_t kSuccess = 0;
constexpr uint64_t kLegacyStream = 1;
constexpr uint64_t kThreadStream = 2;
constexpr uint64_t kTailStream = 3;
constexpr uint64_t kDetachedStream = 4;

// Handles are never given out twice, so one from another grid is noticed.
uint64_t new_handle() {
  static std::atomic<uint64_t> next = uint64_t{1} << 56;
  return ++next;
}

uint64_t size_of_arguments(const ptx::Function& kernel) {
  uint64_t size = 0;
  for (const ptx::Variable& parameter : kernel.parameters)
    size = round_up(size, parameter.alignment) + parameter.size;
  return size;
}

bool can_run(const ChildKernel& child) {
  constexpr Dim3 kLargestGrid{INT32_MAX, 65535, 65535};
  constexpr Dim3 kLargestBlock{1024, 1024, 64};
  constexpr uint32_t kMostShared = 227 << 10;
  const ptx::Function& function = *child.entry.function;
  for (size_t axis = 0; axis < 3; ++axis) {
    if (child.grid[axis] - 1 >= kLargestGrid[axis] || child.block[axis] - 1 >= kLargestBlock[axis])
      return false;
    if (!function.cluster_shape.empty() && child.grid[axis] % std::max(function.cluster_shape[axis], 1U) != 0)
      return false;
  }
  return child.block.count() <= (function.most_threads != 0 ? function.most_threads : kLargestBlock.x) &&
         child.dynamic_shared_size <= kMostShared;
}

// One call, by the warp's one active lane.
class Call {
 public:
  Call(const Op& op, Warp& warp)
      : op_(op),
        warp_(warp),
        launch_(warp.block().launch()),
        runtime_(*launch_.device_runtime()),
        lock_(runtime_.mutex) {}

  // Arguments: the kernel, the grid, the block and the shared memory.
  uint64_t prepare_launch() {
    const size_t index = Program::function_index(argument(0));
    if (index >= runtime_.functions.size() || !runtime_.functions[index].function->is_kernel) return 0;
    const ChildKernel child{runtime_.functions[index], shape_at(1), shape_at(4),
                            static_cast<uint32_t>(argument(7))};
    const Allocation* buffer = allocate(std::max<uint64_t>(size_of_arguments(*child.entry.function), 1));
    if (buffer == nullptr) throw std::bad_alloc();
    runtime_.prepared.emplace(buffer->region.address, child);
    return buffer->region.address;
  }

  uint64_t launch() {
    auto prepared = runtime_.prepared.extract(argument(0));
    if (prepared.empty()) return reject_launch(DeviceRuntime::kInvalidValue);
    ChildKernel& child = prepared.mapped();
    Allocation& buffer = *memory().find(prepared.key());
    child.arguments.assign(buffer.region.data, buffer.region.data + buffer.region.size);
    memory().free(buffer, {.device = warp_.place(op_).stack()});
    if (!can_run(child)) return reject_launch(DeviceRuntime::kInvalidConfiguration);
    check_arguments(child);
    return submit(std::move(child), argument(1)) ? kSuccess : reject_launch(DeviceRuntime::kInvalidValue);
  }

  uint64_t copy() { return status(submit(ChildCopy{argument(0), argument(1), 0, argument(2)}, argument(4))); }
  uint64_t fill() {
    return status(submit(ChildCopy{argument(0), std::nullopt, static_cast<uint8_t>(argument(1)), argument(2)},
                         argument(3)));
  }

  uint64_t create_stream() { return give(runtime_.streams.try_emplace(new_handle()).first->first); }
  uint64_t create_event() { return give(runtime_.events.try_emplace(new_handle()).first->first); }
  uint64_t destroy_stream() { return status(runtime_.streams.erase(argument(0)) != 0); }
  uint64_t destroy_event() { return status(runtime_.events.erase(argument(0)) != 0); }

  uint64_t record_event() {
    const auto event = runtime_.events.find(argument(0));
    const bool is_valid =
        event != runtime_.events.end() && has_events(argument(1)) && submit({}, argument(1));
    if (is_valid) event->second = runtime_.work.size() - 1;
    return status(is_valid);
  }

  uint64_t wait_for_event() {
    const auto event = runtime_.events.find(argument(1));
    if (event == runtime_.events.end() || !has_events(argument(0)) || !submit({}, argument(0)))
      return status(false);
    if (const std::optional<size_t> recorded = event->second) runtime_.work.back().after.push_back(*recorded);
    return kSuccess;
  }

  uint64_t allocate_memory() {
    const uint64_t size = argument(1);
    const uint64_t limit = launch_.config().heap_limit;
    const Allocation* block =
        size <= limit && memory().heap_used() <= limit - size ? allocate(size) : nullptr;
    give(block != nullptr ? block->region.address : 0);
    return block != nullptr ? kSuccess : fail(DeviceRuntime::kNoMemory);
  }

  uint64_t free_memory() {
    Allocation* block = memory().find(argument(0));
    if (block != nullptr && block->kind == MemoryKind::heap && block->region.address == argument(0) &&
        !block->is_freed) {
      memory().free(*block, {.device = warp_.place(op_).stack()});
    } else if (argument(0) != 0) {
      launch_.notify(&Observer::on_bad_free, warp_.place(op_), argument(0));
      return status(false);
    }
    return kSuccess;
  }

  uint64_t peek_at_error() {
    const auto found = runtime_.last_errors.find(thread());
    return found != runtime_.last_errors.end() ? found->second : kSuccess;
  }
  uint64_t take_error() {
    const auto found = runtime_.last_errors.extract(thread());
    return found.empty() ? kSuccess : found.mapped();
  }
  uint64_t describe_error() {
    const uint64_t error = argument(0);
    const std::string_view text = error == kSuccess                       ? "no error"
                                  : error == DeviceRuntime::kInvalidValue ? "invalid argument"
                                  : error == DeviceRuntime::kNoMemory     ? "out of memory"
                                  : error == DeviceRuntime::kInvalidConfiguration
                                      ? "invalid configuration argument"
                                      : "unrecognized error code";
    uint64_t& address = runtime_.texts[text];
    if (address != 0) return address;
    const Allocation* copy = memory().allocate(
        {.kind = MemoryKind::variable, .size = text.size() + 1, .device = launch_.config().device});
    if (copy == nullptr) throw std::bad_alloc();
    std::memcpy(copy->region.data, text.data(), text.size() + 1);
    return address = copy->region.address;
  }

  uint64_t give_device() { return give(static_cast<uint32_t>(launch_.config().device)); }

 private:
  int lane() const { return first_lane(warp_.active()); }
  uint64_t thread() const {
    return warp_.block().linear_index() << 10 | (warp_.index() * kWarpSize + lane());
  }
  uint64_t argument(size_t index) const { return warp_.bits_of(op_.site->inputs()[index], lane()); }
  Dim3 shape_at(size_t index) const {
    return {static_cast<uint32_t>(argument(index)), static_cast<uint32_t>(argument(index + 1)),
            static_cast<uint32_t>(argument(index + 2))};
  }
  Memory& memory() const { return launch_.machine().memory; }
  Allocation* allocate(uint64_t size) const {
    return memory().allocate({.kind = MemoryKind::heap,
                              .size = size,
                              .device = launch_.config().device,
                              .made_at = {.device = warp_.place(op_).stack()}});
  }

  // Stores a result where the first argument points.
  template <class T>
  uint32_t give(T value) {
    Access(warp_, op_, {.action = Action::write, .size = sizeof value}, &value, 0)
        .write(at_address(argument(0)));
    return kSuccess;
  }
  uint32_t fail(uint32_t error) { return runtime_.last_errors[thread()] = error; }
  uint32_t status(bool is_valid) { return is_valid ? kSuccess : fail(DeviceRuntime::kInvalidValue); }
  uint32_t reject_launch(uint32_t error) {
    launch_.notify(&Observer::on_misuse, warp_.place(op_), Misuse::bad_child_launch, error);
    return fail(error);
  }

  // In the child, a pointer to shared memory would reach some array of its own.
  void check_arguments(const ChildKernel& child) const {
    uint64_t offset = 0;
    for (uint32_t place = 0; const ptx::Variable& parameter : child.entry.function->parameters) {
      offset = round_up(offset, parameter.alignment);
      for (uint64_t at = 0;
           parameter.alignment >= sizeof(uint64_t) && at + sizeof(uint64_t) <= parameter.size;
           at += sizeof(uint64_t)) {
        uint64_t pointer = 0;
        std::memcpy(&pointer, &child.arguments[offset + at], sizeof pointer);
        if (window_of(pointer) == Space::shared && warp_.block().shared_region(pointer) != nullptr)
          launch_.notify(&Observer::on_misuse, warp_.place(op_), Misuse::private_argument, place);
      }
      offset += parameter.size;
      ++place;
    }
  }

  static bool has_events(uint64_t stream) { return stream != kTailStream && stream != kDetachedStream; }

  // Returns false if the handle is no stream of this grid.
  bool submit(decltype(ChildWork::what) what, uint64_t stream) {
    if (stream == 0) stream = op_.mode<bool>() ? kThreadStream : kLegacyStream;
    if (stream > kDetachedStream && !runtime_.streams.contains(stream)) return false;
    static constexpr std::array kNames{
        "a stream that its parent made", "the default stream of its parent's block",
        "the stream of its parent's thread", "its parent's tail stream", "the fire-and-forget stream"};
    ChildWork work{std::move(what), warp_.place(op_).stack(),
                   kNames.at(stream > kDetachedStream ? 0 : stream), stream == kTailStream};
    if (stream != kDetachedStream) {
      // These keys lie above the handles.
      const uint64_t owner = stream == kThreadStream   ? thread()
                             : stream == kLegacyStream ? warp_.block().linear_index()
                                                       : 0;
      const uint64_t key = stream > kDetachedStream ? stream : stream << 60 | owner;
      if (const auto latest = std::exchange(runtime_.streams[key], runtime_.work.size()))
        work.after.push_back(*latest);
    }
    warp_.block().notify(&BlockObserver::on_child_work, warp_, runtime_.work.size());
    runtime_.work.push_back(std::move(work));
    return true;
  }

  const Op& op_;
  Warp& warp_;
  const Launch& launch_;
  DeviceRuntime& runtime_;
  const std::lock_guard<std::mutex> lock_;
};

struct RuntimeCall {
  std::string_view name;
  uint64_t (Call::*run)();
  // A letter for the result and for each parameter: 4 or 8 for that many bytes, and d for a dim3.
  std::string_view signature;
};

constexpr std::array kCalls{RuntimeCall{"GetParameterBufferV2", &Call::prepare_launch, "88dd4"},
                            RuntimeCall{"LaunchDeviceV2", &Call::launch, "488"},
                            RuntimeCall{"MemcpyAsync", &Call::copy, "488848"},
                            RuntimeCall{"MemsetAsync", &Call::fill, "48488"},
                            RuntimeCall{"StreamCreateWithFlags", &Call::create_stream, "484"},
                            RuntimeCall{"StreamDestroy", &Call::destroy_stream, "48"},
                            RuntimeCall{"StreamWaitEvent", &Call::wait_for_event, "4884"},
                            RuntimeCall{"EventCreateWithFlags", &Call::create_event, "484"},
                            RuntimeCall{"EventDestroy", &Call::destroy_event, "48"},
                            RuntimeCall{"EventRecord", &Call::record_event, "488"},
                            RuntimeCall{"EventRecordWithFlags", &Call::record_event, "4884"},
                            RuntimeCall{"Malloc", &Call::allocate_memory, "488"},
                            RuntimeCall{"Free", &Call::free_memory, "48"},
                            RuntimeCall{"GetLastError", &Call::take_error, "4"},
                            RuntimeCall{"PeekAtLastError", &Call::peek_at_error, "4"},
                            RuntimeCall{"GetErrorString", &Call::describe_error, "84"},
                            RuntimeCall{"GetDevice", &Call::give_device, "48"}};

// The immediate is an index in kCalls, and the mode says whether the null stream is the thread's own.
const Op* call_runtime(const Op* op, Warp& warp) {
  const Value result = op->site->operands[0];
  for (const int lane : EachLane(warp.active())) {
    const Warp::View view(warp, warp.frame(), lane_bit(lane));
    const uint64_t bits = (Call(*op, warp).*kCalls.at(op->immediate).run)();
    if (result.type == Type::u64) {
      warp.lanes<uint64_t>(result.slot)[lane] = bits;
    } else {
      warp.lanes<uint32_t>(result.slot)[lane] = bits;
    }
  }
  return op + 1;
}

}  // namespace

bool emit_device_runtime_call(Lowering& l, std::string_view name, std::span<const ptx::Operand> results,
                              std::span<const ptx::Operand> arguments) {
  constexpr std::string_view kPrefix = "__cudaCDP2";
  if (!name.starts_with(kPrefix)) return false;
  const std::string_view own = name.substr(kPrefix.size(), name.rfind("_ptsz") - kPrefix.size());
  const auto* call = std::ranges::find(kCalls, own, &RuntimeCall::name);
  if (call == kCalls.end())
    Lowering::refuse("the device runtime's call cuda" + std::string(own) + " is not supported");
  if (results.size() != 1 || arguments.size() + 1 != call->signature.size())
    Lowering::refuse("it passes the wrong arguments to " + std::string(name));

  const auto type_of = [](char letter) { return letter == '8' ? Type::u64 : Type::u32; };
  std::vector<Value> inputs;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const char letter = call->signature[index + 1];
    ptx::Operand part = arguments[index];
    for (int count = letter == 'd' ? 3 : 1; count != 0; --count, part.value += sizeof(uint32_t))
      inputs.push_back(emit_load_argument(l, part, type_of(letter)));
  }
  const Value result = l.temporary(type_of(call->signature[0]));
  l.kernel().abilities().calls_device_runtime = l.kernel().abilities().orders_memory = true;
  l.emit(call_runtime, {result}, inputs, {Flow::decide}).with_mode(name.ends_with("_ptsz")).immediate =
      call - kCalls.begin();
  emit_store_result(l, results[0], result);
  return true;
}

}  // namespace warpcheck::machine::isa
