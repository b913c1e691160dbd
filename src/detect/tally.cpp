#include "detect/tally.hpp"

#include "detect/thread_pattern.hpp"
#include "report/labels.hpp"

namespace warpcheck::detect {
namespace {

uint64_t number_in_grid(const machine::Place& place, int lane) {
  const machine::Block& block = place.warp.block();
  return block.linear_index() * block.launch().config().block.count() +
         uint64_t{place.warp.index()} * machine::kWarpSize + lane;
}

}  // namespace

void Tally::follow(std::string identity, report::RaceWidth width) {
  identity_ = std::move(identity);
  width_ = width;
  named_ = 0;
}

void Tally::count(const machine::Place& place, const machine::Access* access) {
  const uint64_t block = place.warp.block().linear_index();
  Counted& counted = counted_[&place.warp];
  if (counted.block != block) counted = {block, 0};
  const machine::Lanes fresh = place.lanes & ~counted.lanes;
  counted.lanes |= place.lanes;
  if (access != nullptr && access->region != nullptr && (finding_ || identity_.empty()))
    add_elements(*access, place.lanes);
  if (fresh == 0) return;
  threads_ += std::popcount(fresh);
  blocks_.add(static_cast<int64_t>(block), static_cast<int64_t>(block));
  lanes_.at(place.warp.index()) |= fresh;
  lowest_ = std::min(lowest_, number_in_grid(place, machine::first_lane(fresh)));
  highest_ = std::max(highest_, number_in_grid(place, machine::kWarpSize - 1 - std::countl_zero(fresh)));
}

void Tally::add_elements(const machine::Access& access, machine::Lanes lanes) {
  if (region_ == 0) region_ = access.region->address;
  if (region_ != access.region->address) return;
  elements_.size = static_cast<int64_t>(access.region->size / access.mode.size);
  std::optional<std::array<int64_t, 2>> run;
  for (const int lane : machine::EachLane(lanes)) {
    const int64_t element = static_cast<int64_t>(access.offsets[lane]) >> std::countr_zero(access.mode.size);
    if (run && (element < (*run)[0] || element - 1 > (*run)[1])) {
      elements_.add((*run)[0], (*run)[1]);
      run.reset();
    }
    run = {run ? (*run)[0] : element, run ? std::max((*run)[1], element) : element};
  }
  if (run) elements_.add((*run)[0], (*run)[1]);
}

bool Tally::prefers(const machine::Place& place, report::RaceWidth width) const {
  return width != width_ ? width > width_ : number_in_grid(place, machine::first_lane(place.lanes)) < named_;
}

// Of equal width, only a description of the same lines can take the place of another.
void Tally::offer(report::Finding finding, const machine::Place& place, report::RaceWidth width) {
  named_ = number_in_grid(place, machine::first_lane(place.lanes));
  const bool is_wider = std::exchange(width_, width) < width;
  if (identity_.empty()) identity_ = report::identity_of(finding);
  if (finding_ && is_wider) list_sides_of(*finding_);
  if (!finding_ || is_wider || report::identity_of(*finding_) == report::identity_of(finding))
    finding_ = std::move(finding);
}

void Tally::list_sides_of(const report::Finding& race) {
  add_other("also racing", race.stack);
  add_other("also racing", race.related.front().stack);
}

void Tally::add_other(std::string_view role, report::Stack stack) {
  if (std::ranges::count(others_, stack, &report::Related::stack) == 0)
    others_.push_back({std::string(role), std::move(stack)});
}

void Tally::join(Tally other) {
  if (identity_.empty() || other.width_ > width_) {
    if (!identity_.empty()) other.identity_ = identity_;
    std::swap(*this, other);
  }
  if (threads_ == 0) threads_ = other.threads_;
  if (other.finding_) list_sides_of(*other.finding_);
  for (report::Related& line : other.others_) add_other(line.role, std::move(line.stack));
}

report::Reach Tally::threads_in_block(const machine::LaunchConfig& config) const {
  report::Reach threads{static_cast<int64_t>(config.block.count())};
  for (int64_t warp = 0; warp < std::ssize(lanes_); ++warp) {
    for (const int lane : machine::EachLane(lanes_[warp]))
      threads.add(warp * machine::kWarpSize + lane, warp * machine::kWarpSize + lane);
  }
  return threads;
}

report::Finding Tally::complete(const machine::Launch& launch) const {
  const machine::LaunchConfig& config = launch.config();
  report::Finding whole = *finding_;  // NOLINT(bugprone-unchecked-optional-access): the caller has asked.
  whole.count = threads_;
  if (report::identity_of(whole) != identity_) report::mark_as_widening(whole, identity_);
  std::vector<report::Related> others;
  std::ranges::copy_if(others_, std::back_inserter(others), [&](const report::Related& other) {
    return other.stack != whole.stack &&
           std::ranges::count(whole.related, other.stack, &report::Related::stack) == 0;
  });
  whole.related.insert(whole.related.begin() + 1, others.begin(), others.end());
  whole.reach = {{"blocks", {static_cast<int64_t>(config.grid.count()), blocks_.ranges}},
                 {"threads", threads_in_block(config)}};
  if (region_ != 0) whole.reach["elements"] = elements_;
  // Which threads of a race come second depends on the schedule.
  const std::string pattern =
      whole.kind == report::Kind::data_race || !report::has_own_threads(config.labels.get())
          ? ""
          : pattern_of(
                {config.grid, config.block, threads_, blocks_, whole.reach["threads"], lowest_, highest_});
  if (!pattern.empty()) whole.details["pattern"] = pattern;
  return whole;
}

}  // namespace warpcheck::detect
