// Runs a sweep's cases, shrinks the smallest that fails, and reports it.
#include <algorithm>
#include <bit>
#include <mutex>

#include "library/categories.hpp"
#include "library/delivery.hpp"
#include "library/sweep/pattern.hpp"
#include "library/sweep/text.hpp"
#include "report/text.hpp"

namespace warpcheck::library {
namespace {

using Clock = std::chrono::steady_clock;
using detail::source_place;
using detail::test_outcome;

constexpr size_t kShrinkingCasesPerCase = 3;

// While it lives, findings are gathered instead of being thrown or failing the test.
class Gatherer {
 public:
  Gatherer() {
    outer_handler_ = set_failure_handler(nullptr);
    detail::test_hooks hooks = outer_hooks_;
    hooks.report = [this](const finding& found) {
      const std::scoped_lock lock(mutex_);
      findings_.push_back(found);
    };
    hooks.takes_all = true;
    exchange_test_hooks(std::move(hooks));
  }
  Gatherer(const Gatherer&) = delete;
  Gatherer& operator=(const Gatherer&) = delete;
  ~Gatherer() {
    exchange_test_hooks(std::move(outer_hooks_));
    set_failure_handler(std::move(outer_handler_));
  }

  std::vector<finding> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(findings_, {});
  }

 private:
  detail::test_hooks outer_hooks_ = current_test_hooks();
  failure_handler outer_handler_;
  std::mutex mutex_;
  std::vector<finding> findings_;
};

// Everything that went wrong in one run of the body.
test_outcome outcome_of(const detail::sweep_body& body, const sweep_case& current,
                        const source_place& place) {
  Gatherer gatherer;
  std::vector<finding> thrown;
  const auto guarded = [&] {
    try {
      body(current);
    } catch (const error& failure) {
      thrown = failure.findings();
    } catch (const std::exception& failure) {
      thrown = {publish({{.kind = report::Kind::assertion,
                          .message = std::string("the sweep's body threw: ") + failure.what(),
                          .stack = {frame_of(place)}}})};
    }
  };
  test_outcome of_framework;
  if (const auto intercept = current_test_hooks().intercept) {
    intercept(guarded, of_framework);
  } else {
    guarded();
  }
  test_outcome outcome = detail::take_test_outcome();
  // A fault that the body met is not told twice, and leaving a skipped test is no failure.
  if (outcome.context_is_lost && !thrown.empty()) outcome.findings.pop_back();
  if (of_framework.skip) {
    outcome.skip = of_framework.skip;
    thrown.clear();
  }
  for (const std::vector<finding>& more : {gatherer.take(), of_framework.findings, thrown}) {
    outcome.findings.insert(outcome.findings.end(), more.begin(), more.end());
  }
  return outcome;
}

class Search {
 public:
  Search(const detail::sweep_plan& plan, const detail::sweep_body& body, const source_place& place)
      : space_(plan), body_(body), place_(place) {}

  void run() {
    if (const std::optional<Choice> replayed = choice_to_replay(place_)) {
      if (space_.allows(*replayed)) return static_cast<void>(fails(*replayed));
    }
    const std::vector<Choice> choices = space_.chosen();
    start_budget(choices.size());
    for (const Choice& choice : choices) {
      if (tried_.empty() || has_budget()) fails(choice);
    }
    not_run_ = choices.size() - tried_.size();
    start_budget(space_.plan().most_cases * kShrinkingCasesPerCase);
    for (CaseSpace::Rank before{-1}; smallest_ && before != smallest_->rank;) {
      before = smallest_->rank;
      shrink(smallest_->choice);
    }
  }

  void report_skip() const {
    const auto skip = current_test_hooks().skip;
    if (skip_ && skip != nullptr) skip(*skip_);
  }

  // Fills in the result. If a case failed, returns the failure that sums it up.
  std::optional<Failure> summarize(sweep_result& result) const {
    for (const auto& [rank, trial] : tried_) {
      (trial.has_failed ? result.failed : result.passed).push_back(space_.case_of(trial.choice));
    }
    const std::string unfinished = report::counted(not_run_, "larger case") + " did not run";
    if (!smallest_) {
      result.report = report::counted(result.passed.size(), "case") + " passed" +
                      (not_run_ == 0 ? "" : "; " + unfinished) + '\n';
      return std::nullopt;
    }
    const Pattern pattern = find_pattern(space_, result);
    if (pattern.exceptions == 0 && !context_is_lost_) result.pattern = pattern.condition;
    result.findings = smallest_->findings;
    result.replay = replay_command(smallest_->choice, place_);

    report::Finding summary{.kind = report::Kind::assertion, .stack = {frame_of(place_)}};
    summary.message = "the sweep fails " + (result.pattern.empty() ? "" : "when " + result.pattern + ", ") +
                      "in " + report::grouped(result.failed.size()) + " of " +
                      report::counted(tried_.size(), "case");
    summary.notes.push_back("smallest: " + case_text(space_, result.failed.front()));
    if (!pattern.condition.empty() && pattern.exceptions != 0) {
      summary.notes.push_back("all that fail have " + pattern.condition + ", as do " +
                              report::grouped(pattern.exceptions) + " that pass");
    }
    summary.notes.push_back("failed: " + list_text(space_, result.failed));
    summary.notes.push_back("passed: " + (result.passed.empty() ? "none" : list_text(space_, result.passed)));
    if (not_run_ != 0) summary.notes.push_back(unfinished);
    if (context_is_lost_)
      summary.notes.emplace_back("a case ended the context, so the sweep could not go on or shrink");
    summary.notes.push_back("replay: " + result.replay);
    result.report = joined_reports(result.findings) + '\n' + report::render_text(summary);
    return Failure{std::move(summary)};
  }

 private:
  struct Trial {
    Choice choice;
    bool has_failed = false;
  };

  struct Smallest {
    CaseSpace::Rank rank;
    Choice choice;
    std::vector<finding> findings;
  };

  void start_budget(size_t cases) {
    last_case_ = tried_.size() + cases;
    started_ = Clock::now();
  }

  bool has_budget() const {
    const auto& limit = space_.plan().time_limit;
    return !context_is_lost_ && tried_.size() < last_case_ && (!limit || Clock::now() - started_ < *limit);
  }

  bool fails(const Choice& choice) {
    const CaseSpace::Rank rank = space_.rank_of(choice);
    if (const auto known = tried_.find(rank); known != tried_.end()) return known->second.has_failed;
    if (skip_) return false;
    test_outcome outcome = outcome_of(body_, space_.case_of(choice), place_);
    context_is_lost_ = outcome.context_is_lost;
    skip_ = std::move(outcome.skip);
    const bool has_failed = !outcome.findings.empty();
    if (has_failed || !skip_) tried_[rank] = {choice, has_failed};
    if (has_failed && (!smallest_ || rank < smallest_->rank))
      smallest_ = {rank, choice, std::move(outcome.findings)};
    return has_failed;
  }

  // One round: a plainer launch, then each extent in turn.
  void shrink(Choice best) {
    const auto adopts = [&](const auto member, const auto& value) {
      Choice simpler = best;
      simpler.*member = value;
      const bool is_better = has_budget() && space_.rank_of(simpler) < space_.rank_of(best) &&
                             space_.allows(simpler) && fails(simpler);
      if (is_better) best = simpler;
      return is_better;
    };
    for (const index_t offset : space_.plan().offsets) adopts(&Choice::offset, offset);
    for (const index_t offset : space_.plan().work_offsets) adopts(&Choice::work_offset, offset);
    adopts(&Choice::is_non_uniform, false);
    for (const dims& block : space_.blocks()) adopts(&Choice::block, block);
    adopts(&Choice::most_blocks, 0);
    for (index_t dims::* axis : space_.axes()) {
      const auto adopts_extent = [&](index_t extent) {
        dims size = best.size;
        size.*axis = extent;
        return extent >= 0 && extent < best.size.*axis && adopts(&Choice::size, size);
      };
      for (const index_t extent : space_.extents(axis)) adopts_extent(extent);
      // Powers of two find a threshold as a bisection would, and keep the low bits of a remainder.
      for (auto step = static_cast<index_t>(std::bit_floor(static_cast<uint64_t>(best.size.*axis))); step > 0;
           step /= 2) {
        adopts_extent(best.size.*axis - step);
      }
      // Failures need follow no rule, so where the budget allows, every smaller extent is tried.
      if (static_cast<size_t>(best.size.*axis) > (last_case_ - tried_.size()) / space_.axes().size())
        continue;
      for (index_t extent = 0; extent < best.size.*axis; ++extent) adopts_extent(extent);
    }
  }

  CaseSpace space_;
  const detail::sweep_body& body_;
  source_place place_;
  std::map<CaseSpace::Rank, Trial> tried_;
  std::optional<Smallest> smallest_;
  std::optional<finding> skip_;
  bool context_is_lost_ = false;
  size_t not_run_ = 0;
  size_t last_case_ = 0;
  Clock::time_point started_;
};

}  // namespace
}  // namespace warpcheck::library

warpcheck::sweep_result warpcheck::detail::run_sweep(const sweep_plan& plan, const sweep_body& body,
                                                     source_place place, bool reports) {
  // What went wrong before the sweep is not its first case's fault.
  test_outcome before = take_test_outcome();
  if (before.context_is_lost) throw kernel_error(std::move(before.findings));
  library::deliver_taken(std::move(before.findings));

  library::Search search(plan, body, place);
  search.run();
  search.report_skip();
  sweep_result result;
  std::optional<library::Failure> summary = search.summarize(result);
  if (summary && reports) library::deliver_with_summary(std::move(*summary), result.findings);
  return result;
}
