#include "machine/async_copies.hpp"

#include <algorithm>

namespace warpcheck::machine {

bool AsyncCopies::may_be_writing_to(const Access& access) const {
  if (marks_.empty()) return false;
  uintptr_t any = 0;
  for (uint32_t byte = 0; byte < access.mode.size; byte += 4) {
    const uint64_t start = access.region->position + access.offsets.base + byte;
    for_each_lane(access.lanes, [&](int lane) {
      any |= reinterpret_cast<uintptr_t>(marks_[(start + access.offsets.from_base[lane]) / 4]);
    });
  }
  return any != 0;
}

void AsyncCopies::mark(const Warp& warp, const AsyncCopy& copy) {
  marks_.resize(warp.block().shared_storage_size() / 4 + 1);
  for (const int lane : EachLane(copy.in_flight))
    std::fill_n(&marks_[copy.positions[lane] / 4], copy.size / 4, &copy);
}

void AsyncCopies::end(AsyncCopy& copy, Lanes lanes) {
  for (const int lane : EachLane(lanes & copy.in_flight))
    std::ranges::replace(std::span(marks_).subspan(copy.positions[lane] / 4, copy.size / 4), &copy, nullptr);
  copy.in_flight &= ~lanes;
}

void AsyncCopies::land(const Op& op, Warp& warp, AsyncCopy& copy, Lanes lanes) {
  lanes &= copy.unlanded;
  if (lanes == 0) return;
  copy.unlanded &= ~lanes;
  const Warp::View view(warp, warp.frame(), lanes);
  // An access is of an op of the running function.
  const Op& writer = copy.op->site->code == warp.frame().code ? *copy.op : op;
  Access access(warp, writer,
                {.action = Action::write, .space = Space::shared, .size = static_cast<uint8_t>(copy.size)},
                &copy.data, sizeof copy.data[0]);
  if (copy.undefined.lanes != 0) access.undefined = copy.undefined;
  is_landing_ = true;
  access.write({copy.addresses.data()});
  is_landing_ = false;
}

void AsyncCopies::start(const Warp& warp, const Copy& copy) {
  Queue& queue = queues_.at(warp.index());
  copy->groups = queue.open_groups;
  copy->unlanded = copy->in_flight;
  mark(warp, *copy);
  std::erase_if(queue.copies, [](const Copy& old) { return old->in_flight == 0; });
  queue.copies.push_back(copy);
}

void AsyncCopies::commit(const Warp& warp) {
  for (const int lane : EachLane(warp.active())) ++queues_.at(warp.index()).open_groups[lane];
}

void AsyncCopies::wait(const Op& op, Warp& warp, uint32_t spared) {
  const Queue& queue = queues_.at(warp.index());
  for (const Copy& copy : queue.copies) {
    const Lanes due = lanes_where(copy->in_flight & warp.active(), [&](int lane) {
      return queue.open_groups[lane] - copy->groups[lane] > spared;
    });
    land(op, warp, *copy, due);
    end(*copy, due);
  }
}

void AsyncCopies::start_bulk(const Warp& warp, const Copy& copy, uint32_t barrier) {
  mark(warp, *copy);
  copy->barrier = barrier;
  handed_[barrier].copies.emplace_back(copy, copy->in_flight);
}

void AsyncCopies::hand_over(const Op& op, Warp& warp, uint32_t barrier) {
  for (const Copy& copy : queues_.at(warp.index()).copies) {
    const Lanes lanes = copy->in_flight & warp.active();
    land(op, warp, *copy, lanes);
    if (lanes != 0) handed_[barrier].copies.emplace_back(copy, lanes);
  }
}

void AsyncCopies::on_phase_complete(uint32_t barrier) {
  if (const auto found = handed_.find(barrier); found != handed_.end())
    found->second.complete = found->second.copies.size();
}

void AsyncCopies::on_phase_seen(uint32_t barrier) {
  const auto found = handed_.find(barrier);
  if (found == handed_.end()) return;
  auto& [copies, complete] = found->second;
  for (const auto& [copy, lanes] : std::span(copies).first(complete)) end(*copy, lanes);
  copies.erase(copies.begin(), copies.begin() + std::exchange(complete, 0));
}

}  // namespace warpcheck::machine
