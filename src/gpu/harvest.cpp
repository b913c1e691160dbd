#include "gpu/harvest.hpp"

#include <atomic>

#include "gpu/process.hpp"
#include "loader/ample_stack.hpp"
#include "loader/host_stack.hpp"
#include "loader/refusal.hpp"
#include "machine/worker_pool.hpp"

namespace warpcheck::gpu {
namespace {

using report::Kind;
using rewrite::FaultSlot;

constexpr std::chrono::milliseconds kRound{50};
constexpr int kMostRounds = 20;
constexpr uint64_t kPartMask = (uint64_t{1} << FaultSlot::kPartBits) - 1;

// Empty unless every part is from the thread that gave the place.
std::optional<uint64_t> whole_of(std::span<const uint64_t> parts, uint64_t place) {
  uint64_t whole = 0;
  for (size_t index = 0; index < parts.size(); ++index) {
    if ((parts[index] ^ place) > kPartMask) return std::nullopt;
    whole |= (parts[index] & kPartMask) << (index * FaultSlot::kPartBits);
  }
  return whole;
}

std::optional<std::pair<Kind, const char*>> meaning_of(CUresult error) {
  switch (error) {
    case CUDA_ERROR_ASSERT:
      return {{Kind::assertion, "an assertion failed in a kernel"}};
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
      return {{Kind::invalid_address, "an access that was not checked went to an illegal address"}};
    case CUDA_ERROR_MISALIGNED_ADDRESS:
      return {{Kind::misaligned, "an access that was not checked was misaligned"}};
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
      return {{Kind::stack_overflow, "a kernel's stack overflowed"}};
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
      return {{Kind::trap, "a kernel executed a trap, or failed in some other way"}};
    default:
      return std::nullopt;
  }
}

}  // namespace

void Harvest::start_thread() {
  if (std::exchange(has_thread_, true)) return;
  machine::start_quiet_thread([this] {
    for (;;) {
      std::this_thread::sleep_for(kRound);
      const Process::Lock lock = process_.lock();
      take(kMostRounds);
    }
  }).detach();
}

void Harvest::after_wait(CUresult result, bool is_programs_own) {
  take(0);
  if (result != CUDA_SUCCESS) report_failure(result, is_programs_own);
}

void Harvest::report_failure(CUresult error, bool is_programs_own) {
  const auto meaning = meaning_of(error);
  if (!meaning || failed_context_ == number_of_context()) return;
  failed_context_ = number_of_context();
  report::Finding finding{
      .kind = meaning->first,
      .message = meaning->second + (": the GPU gave " + name_of(error)),
      .help = "the GPU does not say where; run the program without --gpu, on a small input, to see the line"};
  is_programs_own ? loader::record_here(std::move(finding)) : loader::record(std::move(finding));
}

void Harvest::take(int patience) {
  for (Context& context : process_.catalog.contexts()) has_work_ |= context.take_signal();
  if (!std::exchange(has_work_, false)) return;
  loader::with_ample_stack([&] {
    for (const Kernel& kernel : process_.catalog.kernels()) {
      for (const LoadedTwin& twin : kernel.twins()) {
        for (FaultSlot& slot : twin.slots) take_slot(twin, slot, patience);
      }
    }
  });
}

uint64_t Harvest::Known::new_threads_in(const FaultSlot* other, const Fault& fault) {
  const uint64_t number = fault.launch != nullptr ? fault.launch->number : 0;
  const bool overlaps = other != slot && number == launch && fault.first_thread <= last_thread &&
                        first_thread <= fault.last_thread;
  const uint64_t shared = overlaps ? std::min(threads, fault.threads) : 0;
  if (shared < fault.threads)
    *this = {ticket, other, number, fault.first_thread, fault.last_thread, fault.threads};
  return fault.threads - shared;
}

void Harvest::take_slot(const LoadedTwin& twin, FaultSlot& slot, int patience) {
  const uint64_t threads = std::atomic_ref(slot.threads).load();
  if (threads == 0) return;
  Watch& watch = watches_[&slot];
  if (threads == watch.recorded) return;
  const FaultSlot copy = slot;
  const std::optional<uint64_t> value = whole_of(copy.address, copy.place);
  const std::optional<uint64_t> root = whole_of(copy.root, copy.place);
  const bool is_whole =
      copy.place != 0 && value && root && (copy.place & kPartMask) < twin.layout.places.size();
  const bool is_changing = std::exchange(watch.seen, threads) != threads;
  if ((is_changing && watch.rounds++ < patience) || (!is_whole && !watch.latest)) {
    has_work_ = true;
    return;
  }
  uint64_t count = threads - std::exchange(watch.recorded, threads);
  watch.rounds = 0;
  // The next launch may have another fault on the same line.
  slot.last_thread = slot.place = 0;
  slot.address = {};
  slot.root = {};
  std::atomic_ref(slot.launch).store(0);
  if (is_whole) {
    const Fault fault{twin,
                      twin.layout.places[copy.place & kPartMask],
                      process_.notes.find(copy.launch),
                      *value,
                      *root,
                      ~copy.place >> FaultSlot::kPartBits,
                      copy.last_thread,
                      count};
    const report::Finding finding = finding_of(fault, process_.memory, process_.reporter);
    const auto [known, is_new] = findings_.try_emplace(report::identity_of(finding));
    if (is_new) known->second.ticket = process_.journal.record(finding);
    watch.latest = known->second.ticket;
    count = known->second.new_threads_in(&slot, fault);
    if (is_new) return;
  }
  if (watch.latest && count != 0) process_.journal.repeat(*watch.latest, count);
}

}  // namespace warpcheck::gpu
