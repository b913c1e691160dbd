#include "device/execution/value_waits.hpp"

#include <cstring>
#include <ranges>

#include <fmt/format.h>

#include "device/execution/checked_memory.hpp"
#include "device/per_device.hpp"

namespace warpcheck::device {
namespace {

bool passes(const WaitWork& wait, uint64_t value) {
  const int unused_bits = 64 - 8 * static_cast<int>(wait.size);
  switch (wait.test) {
    case WaitWork::Test::at_least:  // The count may have wrapped round.
      return static_cast<int64_t>((value - wait.value) << unused_bits) >= 0;
    case WaitWork::Test::equal:
      return value == wait.value;
    case WaitWork::Test::has_bits:
      return (value & wait.value) != 0;
    default:
      return ~(value | wait.value) << unused_bits != 0;
  }
}

// Every clock that includes the wait is that of an operation which is still queued behind it.
void put_behind(Operation& wait, const detect::StreamPosition& writer) {
  for (std::vector pending{&wait}; !pending.empty();) {
    Operation& operation = *pending.back();
    pending.pop_back();
    if (writer.is_before(operation.position.clock)) continue;
    operation.position.clock.join(writer.clock, operation.position.epoch);
    for (const OperationPtr& successor : operation.successors) pending.push_back(successor.get());
  }
}

}  // namespace

void ValueWaits::note_ended(const Operation& operation) {
  constexpr size_t kMostAddresses = 4096;
  constexpr size_t kMostAtAddress = 256;
  running_.erase(&operation);
  const auto* copy = std::get_if<CopyWork>(&operation.work.what);
  if (copy == nullptr || !copy->is_signal) return;
  if (signals_.size() > kMostAddresses) signals_.clear();
  std::deque<Signal>& signals = signals_[copy->to.address];
  if (signals.size() == kMostAtAddress) signals.pop_front();
  std::memcpy(&signals.emplace_back(0, operation.position).value, copy->staged->data(), copy->staged->size());
}

std::optional<uint64_t> ValueWaits::value_for(const Operation& wait) {
  const auto& work = std::get<WaitWork>(wait.work.what);
  std::optional<uint64_t> value;
  const auto load = [&](CheckedMemory& memory) {
    const Operand word{"the awaited word", work.address, work.size};
    const std::byte* bytes = wait.has_polled ? memory.carry(word) : memory.read(word);
    if (!memory.has_faulted()) std::memcpy(&value.emplace(0), bytes, work.size);
  };
  // The footprint is dropped, since the word is meant to be written meanwhile.
  CheckedMemory::run({CheckedWork{load, wait.device, kAnyDevice}, wait.work.call, wait.work.issued_at},
                     memory_, checker_);
  return value;
}

// On a GPU the wait may end at the first of several values that pass, though here all have been written. If a
// kernel wrote the value, it is not known which part of the kernel came first, so all of it counts.
std::vector<detect::StreamPosition> ValueWaits::writers_for(const WaitWork& wait, uint64_t value) {
  std::vector<detect::StreamPosition> writers;
  const auto signals = signals_.find(wait.address);
  if (signals != signals_.end() && signals->second.back().value == value) {
    for (const Signal& signal : std::views::reverse(signals->second)) {
      if (!passes(wait, signal.value)) break;
      writers = {signal.position};
    }
    return writers;
  }
  if (!checker_.stream_races) return writers;
  if (const auto last = checker_.stream_races->last_writer_of(wait.address, wait.size))
    writers.push_back(*last);
  for (const Operation* kernel : running_) writers.push_back(kernel->position);
  return writers;
}

bool ValueWaits::try_to_end(Operation& wait) {
  const auto& work = std::get<WaitWork>(wait.work.what);
  const std::optional<uint64_t> value = value_for(wait);
  wait.has_polled = true;
  if (!value) return true;
  if (!passes(work, *value)) return false;
  for (const detect::StreamPosition& writer : writers_for(work, *value)) put_behind(wait, writer);
  return true;
}

void ValueWaits::report_deadlock(const Operation& wait) {
  static constexpr std::array kTests{"at least", "equal to", "with a bit of", "with a clear bit outside"};
  const auto& work = std::get<WaitWork>(wait.work.what);
  const uint64_t value = value_for(wait).value_or(0);
  checker_.reporter.note_host(wait.work.issued_at, report::Kind::deadlock, 0, [&](report::Finding& finding) {
    finding.message = fmt::format("{} holds up {}, and nothing is left that could end the wait",
                                  wait.work.call, wait.stream);
    finding.notes.push_back(fmt::format("it waits for a value {} {}, and the word holds {}",
                                        kTests.at(static_cast<size_t>(work.test)), work.value, value));
  });
}

}  // namespace warpcheck::device
