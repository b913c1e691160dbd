// The functions that the device provides: printf, assert, malloc and free.
#include "machine/isa/access_mode.hpp"
#include "machine/isa/printf_format.hpp"

namespace warpcheck::machine::isa {
namespace {

constexpr size_t kLongestString = size_t{1} << 20;

std::string string_at(const Op& op, Warp& warp, int lane, uint64_t address, size_t longest = SIZE_MAX) {
  std::string text;
  while (text.size() < std::min(longest, kLongestString)) {
    const uint64_t character = read_for_lane(op, warp, lane, address + text.size(), 1).value_or(0);
    if (character == 0) break;
    text += static_cast<char>(character);
  }
  return text;
}

uint64_t operand_of(const Op& op, const Warp& warp, size_t operand, int lane) {
  return warp.bits_of(op.site->operands[operand], lane);
}

// Operands: the result, the format and the arguments.
const Op* print(const Op* op, Warp& warp) {
  for (const int lane : EachLane(warp.active())) {
    const uint64_t format = operand_of(*op, warp, 1, lane);
    uint64_t cursor = operand_of(*op, warp, 2, lane);
    int32_t count = 0;
    const PrintfSource source{
        .next_argument =
            [&](uint32_t size) {
              ++count;
              cursor = round_up(cursor, size) + size;
              return read_for_lane(*op, warp, lane, cursor - size, size).value_or(0);
            },
        .string_at = [&](uint64_t address,
                         size_t longest) { return string_at(*op, warp, lane, address, longest); }};
    if (format != 0)
      warp.block().launch().machine().print(format_printf(string_at(*op, warp, lane, format), source));
    warp.lanes<int32_t>(op->slots[0])[lane] = format != 0 ? count : -1;
  }
  return op + 1;
}

std::string coordinates_of(const Dim3& index) {
  return '[' + std::to_string(index.x) + ',' + std::to_string(index.y) + ',' + std::to_string(index.z) + ']';
}

// Operands: the expression, the file, the line and the function.
const Op* fail_assertion(const Op* op, Warp& warp) {
  Launch& launch = warp.block().launch();
  for (Lanes rest = warp.active(); rest != 0;) {
    const int first = first_lane(rest);
    const auto operand = [&](size_t index, int lane) { return operand_of(*op, warp, index, lane); };
    const Lanes alike = lanes_where(rest, [&](int lane) {
      return operand(0, lane) == operand(0, first) && operand(2, lane) == operand(2, first);
    });
    const auto text = [&](size_t index) {
      return operand(index, first) != 0 ? string_at(*op, warp, first, operand(index, first)) : "";
    };
    const FailedAssertion assertion{text(0), text(1), static_cast<int>(operand(2, first)), text(3)};
    launch.notify(&Observer::on_assertion, Place{warp, warp.frame(), *op, alike}, assertion);
    for (const int lane : EachLane(alike)) {
      if (!launch.may_print_assertion()) break;
      launch.machine().print_error(
          assertion.file + ':' + std::to_string(assertion.line) + ": " + assertion.function +
          ": block: " + coordinates_of(warp.block().index()) +
          ", thread: " + coordinates_of(launch.config().block.unflatten(warp.index() * kWarpSize + lane)) +
          " Assertion `" + assertion.expression + "` failed.\n");
    }
    rest &= ~alike;
  }
  launch.fail(Failure::assertion);
  warp.park(op, Path::State::failed);
  return op;
}

// Operands: the result and the size.
const Op* allocate(const Op* op, Warp& warp) {
  const Launch& launch = warp.block().launch();
  Memory& memory = launch.machine().memory;
  for (const int lane : EachLane(warp.active())) {
    const uint64_t size = operand_of(*op, warp, 1, lane);
    const uint64_t limit = launch.config().heap_limit;
    const Allocation* allocation = nullptr;
    AllocationRequest request{.kind = MemoryKind::heap,
                              .size = size,
                              .device = launch.config().device,
                              .made_at = {.device = warp.place(*op).stack()}};
    if (size <= limit && memory.heap_used() <= limit - size) {
      allocation = memory.allocate(std::move(request));
    } else {
      memory.note_failure(std::move(request));
    }
    warp.lanes<uint64_t>(op->slots[0])[lane] = allocation != nullptr ? allocation->region.address : 0;
  }
  return op + 1;
}

const Op* release(const Op* op, Warp& warp) {
  // The storage of freed blocks is used again only after the launch has paused, so the turn must be short.
  constexpr int32_t kFuelOfFree = 64;
  warp.spend_fuel(kFuelOfFree);
  const Launch& launch = warp.block().launch();
  Memory& memory = launch.machine().memory;
  for (const int lane : EachLane(warp.active())) {
    const uint64_t address = operand_of(*op, warp, 0, lane);
    Allocation* allocation = memory.find(address);
    if (allocation != nullptr && allocation->kind == MemoryKind::heap &&
        allocation->region.address == address && !allocation->is_freed) {
      memory.free(*allocation, {.device = warp.place(*op).stack()});
    } else if (address != 0) {
      launch.notify(&Observer::on_bad_free, Place{warp, warp.frame(), *op, lane_bit(lane)}, address);
    }
  }
  return op + 1;
}

struct SystemCall {
  std::string_view name;
  Handler run;
  std::optional<Type> result;
  std::vector<Type> parameters;
};

}  // namespace

bool emit_system_call(Lowering& l, std::string_view name, std::span<const ptx::Operand> results,
                      std::span<const ptx::Operand> arguments) {
  // The runtime gives out the address of a condition's word as its handle.
  if (name == "cudaGraphSetConditional" && arguments.size() == 2) {
    emit_store(l, {emit_load_argument(l, arguments[0], Type::u64)},
               {emit_load_argument(l, arguments[1], Type::u32)},
               {.action = Action::write, .ordering = Ordering::relaxed, .size = sizeof(uint32_t)});
    return true;
  }
  const std::array<SystemCall, 5> calls{{
      {"vprintf", print, Type::s32, {Type::u64, Type::u64}},
      {"__assertfail", fail_assertion, std::nullopt, {Type::u64, Type::u64, Type::u32, Type::u64, Type::u64}},
      {"malloc", allocate, Type::u64, {Type::u64}},
      // Every allocation is aligned beyond what can be asked for.
      {"__cuda_syscall_aligned_malloc", allocate, Type::u64, {Type::u64, Type::u64}},
      {"free", release, std::nullopt, {Type::u64}},
  }};
  const auto* call = std::ranges::find(calls, name, &SystemCall::name);
  if (call == calls.end()) {
    if (name.starts_with("cudaLaunchDevice") || name.starts_with("cudaGetParameterBuffer")) {
      Lowering::refuse("the first version of dynamic parallelism (" + std::string(name) +
                       ") is not supported");
    }
    return false;
  }
  if (arguments.size() != call->parameters.size() || results.size() != (call->result ? 1 : 0)) {
    Lowering::refuse("it passes the wrong arguments to " + std::string(name));
  }
  std::vector<Value> inputs;
  inputs.reserve(arguments.size());
  for (size_t index = 0; index < arguments.size(); ++index)
    inputs.push_back(emit_load_argument(l, arguments[index], call->parameters[index]));
  std::vector<Value> outputs;
  if (call->result) outputs.push_back(l.temporary(*call->result));
  l.emit(call->run, outputs, inputs, {Flow::decide});
  if (call->result) emit_store_result(l, results[0], outputs[0]);
  return true;
}

}  // namespace warpcheck::machine::isa
