// The part of the C interface through which Python does work in place of a kernel. See
// python/warpcheck/work.py.
#include <cstring>

#include "device/checked_work.hpp"

namespace warpcheck::python {
namespace {

using namespace device;

enum class WorkStatus : int { done, captured, faulty, failed };

// Its shape and then its strides follow it, and then the next record.
struct OperandRecord {
  static constexpr int64_t kRead = 1;
  static constexpr int64_t kWrite = 2;
  static constexpr int64_t kUnlisted = 4;
  static constexpr int64_t kListed = 8;

  const int64_t* layout() const { return reinterpret_cast<const int64_t*>(this + 1); }
  OperandRecord* next() {
    return reinterpret_cast<OperandRecord*>(reinterpret_cast<int64_t*>(this + 1) + 2 * rank);
  }

  Operand operand() const {
    Operand own{.name = name, .pointer = pointer, .element_size = static_cast<uint32_t>(element_size)};
    own.steps.reserve(rank);
    for (int64_t axis = rank - 1; axis >= 0; --axis)
      own.steps.push_back({static_cast<uint64_t>(layout()[axis]), layout()[rank + axis]});
    return own;
  }

  const char* name;
  int64_t action;
  uint64_t pointer;
  int64_t element_size;
  const std::byte* host;
  machine::Origin* origins;
  int64_t rank;
};

void borrow_operand(CheckedMemory& memory, OperandRecord& record) {
  const Operand operand = record.operand();
  memory.set_tracking((record.action & OperandRecord::kUnlisted) == 0);
  if ((record.action & OperandRecord::kWrite) != 0) record.host = memory.write(operand);
  if ((record.action & OperandRecord::kRead) == 0) return;
  record.host = memory.carry(operand);
  const Origins origins = memory.origins_in(operand);
  if (origins.empty()) return;
  record.origins = new machine::Origin[origins.size()];
  std::ranges::copy(origins, record.origins);
}

void commit_operand(CheckedMemory& memory, OperandRecord& record) {
  const Operand operand = record.operand();
  if ((record.action & OperandRecord::kListed) != 0) {
    return memory.note_elements(operand, {reinterpret_cast<const int64_t*>(record.host), operand.count()},
                                (record.action & OperandRecord::kWrite) != 0);
  }
  memory.set_tracking((record.action & OperandRecord::kUnlisted) == 0);
  std::byte* bytes = memory.write(operand, record.origins != nullptr
                                               ? Origins(record.origins, record.origins + operand.count())
                                               : Origins());
  if (record.host == nullptr) return;
  operand.simplified().for_each_run([&](uint64_t /*index*/, uint64_t address, uint64_t count) {
    const auto offset = static_cast<int64_t>(address - operand.pointer);
    std::memcpy(bytes + offset, record.host + offset, count * operand.element_size);
  });
}

template <class Body>
WorkStatus on_device(const char* name, int device, Body body) {
  WorkStatus status = WorkStatus::failed;
  Call::run({.name = name}, [&](Call& call) {
    call.act_in(call.checked_device(device));
    status = body(call);
  });
  return status;
}

// A graph reads the records again at each launch.
WorkStatus visit_operands(Call& call, StreamHandle stream, OperandRecord* first, size_t count,
                          void (*visit)(CheckedMemory&, OperandRecord&)) {
  const auto visit_all = [=](CheckedMemory& memory) {
    OperandRecord* record = first;
    for (size_t index = 0; index < count; ++index, record = record->next()) visit(memory, *record);
    // The stand-in for a faulty operand ends with this work.
    record = first;
    for (size_t index = 0; memory.has_faulted() && index < count; ++index, record = record->next())
      record->host = nullptr;
    return memory.has_faulted() ? WorkStatus::faulty : WorkStatus::done;
  };
  if (stream_for_work(call, stream).end.capture) {
    submit_checked(call, stream, visit_all);
    return WorkStatus::captured;
  }
  WorkStatus status = WorkStatus::failed;
  run_checked(call, stream, [&](CheckedMemory& memory) { status = visit_all(memory); });
  return status;
}

}  // namespace

// The name of a call must last for good.
#pragma GCC visibility push(default)
extern "C" {

int warpcheck_borrow(const char* name, int device, uintptr_t stream, void* records, size_t count) {
  return static_cast<int>(on_device(name, device, [&](Call& call) {
    return visit_operands(call, {stream}, static_cast<OperandRecord*>(records), count, borrow_operand);
  }));
}

void warpcheck_release_origins(const machine::Origin* origins) { delete[] origins; }

int warpcheck_commit(const char* name, int device, uintptr_t stream, void* records, size_t count) {
  return static_cast<int>(on_device(name, device, [&](Call& call) {
    return visit_operands(call, {stream}, static_cast<OperandRecord*>(records), count, commit_operand);
  }));
}

int warpcheck_call_back(int device, uintptr_t stream, void (*function)(void*)) {
  return static_cast<int>(on_device("a captured operator", device, [&](Call& call) {
    launch_host_function(call, {stream}, {function});
    return WorkStatus::done;
  }));
}

// Unless `is_seen`, the program learns nothing from the wait.
int warpcheck_wait(int device, uintptr_t stream, bool is_seen) {
  return static_cast<int>(on_device("a wait", device, [&](Call& call) {
    if (is_seen) {
      synchronize_stream(call, {stream});
    } else if (const OperationPtr end = stream_at(call, {stream}).end.operation) {
      call.platform().executor.wait_for(call.lock(), *end);
    }
    return WorkStatus::done;
  }));
}

// The consequence ends a sentence about an undefined value.
void warpcheck_report_use(const char* name, const char* consequence, machine::Origin origin) {
  Call::run({.name = name}, [&](Call& call) {
    if (auto& uninitialized = call.platform().checker.uninitialized)
      uninitialized->values().report_use({name, call.stack()}, consequence, origin);
  });
}
}
#pragma GCC visibility pop

}  // namespace warpcheck::python
