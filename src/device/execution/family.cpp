#include "device/execution/family.hpp"

#include "detect/target.hpp"
#include "device/card.hpp"
#include "device/execution/transfers.hpp"
#include "loader/refusal.hpp"
#include "ptx/error.hpp"

namespace warpcheck::device {

Family::Family(machine::Machine& machine, detect::Checker& checker, bool is_strict)
    : machine_(machine), checker_(checker) {
  if (checker.data_races) races_.emplace(machine.memory, checker.reporter, is_strict);
}

void Family::note_ended(machine::Launch& launch) {
  // Each generation keeps its race records until its descendants have ended.
  constexpr size_t kMostGenerations = 1000;
  if (broods_.size() == kMostGenerations) loader::refuse("kernels launch each other over 1,000 deep");
  if (broods_.empty()) {
    program_ = &launch.kernel().program();
    root_ = launch.config();
  }
  if (races_ && checker_.data_races) {
    races_->note_ended({.stream = stream_,
                        .kernel = &launch.kernel(),
                        .issued_at = launch.config().launched_at,
                        .records = checker_.data_races->records_of(launch)},
                       &launch);
  }
  Brood& brood = broods_.emplace_back();
  if (machine::DeviceRuntime* runtime = launch.device_runtime()) brood.work = std::move(runtime->work);
  for (const bool is_tail : {false, true}) {
    for (size_t number = 0; number < brood.work.size(); ++number) {
      if (brood.work[number].is_in_tail == is_tail) brood.waiting.push_back(number);
    }
  }
}

std::unique_ptr<machine::Launch> Family::start_next() {
  while (!broods_.empty()) {
    Brood& brood = broods_.back();
    if (brood.waiting.empty()) {
      broods_.pop_back();
      if (races_ && !broods_.empty()) races_->leave();
      continue;
    }
    const size_t number = brood.waiting.front();
    brood.waiting.pop_front();
    machine::ChildWork& work = brood.work[number];
    stream_ = work.stream;
    if (races_) races_->enter(work, number);
    if (auto* child = std::get_if<machine::ChildKernel>(&work.what)) return start(*child, work);
    if (const auto* copy = std::get_if<machine::ChildCopy>(&work.what)) carry_out(*copy, work);
    if (races_) races_->leave();
  }
  return nullptr;
}

std::unique_ptr<machine::Launch> Family::start(machine::ChildKernel& child,
                                               const machine::ChildWork& work) const try {
  machine::Kernel& kernel = program_->kernel(child.entry);
  const int occupancy =
      Card::for_arch(child.entry.module->arch())
          .occupancy(child.block.count(), kernel.static_shared_size() + child.dynamic_shared_size);
  machine::LaunchConfig config{
      .grid = child.grid,
      .block = child.block,
      .dynamic_shared_size = child.dynamic_shared_size,
      .arguments = std::move(child.arguments),
      .launched_at = {.device = work.stack},
      .device = root_.device,
      .reachable_devices = root_.reachable_devices,
      .multiprocessors = root_.multiprocessors,
      .most_resident_blocks = uint64_t{root_.multiprocessors} * std::max(occupancy, 1),
      .is_checked = root_.is_checked,
      .heap_limit = root_.heap_limit};
  if (const std::vector<uint32_t>& shape = kernel.function().cluster_shape; !shape.empty()) {
    config.cluster = {shape[0], shape[1], shape[2]};
    config.has_explicit_clusters = true;
  }
  return std::make_unique<machine::Launch>(machine_, kernel, std::move(config));
} catch (const ptx::Error& error) {
  loader::refuse(std::string("a child kernel cannot be run: ") + error.what());
}

void Family::carry_out(const machine::ChildCopy& copy, const machine::ChildWork& work) {
  if (copy.size == 0) return;
  Work transferred{.call = copy.source ? "cudaMemcpyAsync" : "cudaMemsetAsync",
                   .issued_at = {.device = work.stack}};
  for (const uint64_t address : {copy.target, copy.source.value_or(copy.target)}) {
    const machine::Allocation* allocation = machine_.memory.find(address);
    if (allocation != nullptr && allocation->region.contains(address, copy.size)) continue;
    const report::Kind kind =
        allocation != nullptr ? report::Kind::out_of_bounds : report::Kind::invalid_address;
    return checker_.reporter.note_host(transferred.issued_at, kind, 0, [&](report::Finding& finding) {
      finding.message = std::string(transferred.call) + " in a kernel reaches " +
                        (allocation != nullptr ? "outside its allocation" : "memory that is not global");
      if (allocation != nullptr)
        detect::Target{.region = allocation->region}.explain(finding, address, checker_.reporter);
    });
  }
  if (copy.source) {
    transferred.what = CopyWork{{copy.target}, {*copy.source}, {copy.size}};
  } else {
    transferred.what = FillWork{{copy.target}, {copy.size}, copy.value};
  }
  detect::Footprint footprint = transfer(transferred, machine_.memory, checker_);
  if (races_)
    races_->note_ended({.stream = stream_,
                        .call = transferred.call,
                        .issued_at = transferred.issued_at,
                        .footprint = std::move(footprint)},
                       nullptr);
}

}  // namespace warpcheck::device
