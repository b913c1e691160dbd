#include "device/host_watch/page_guards.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

namespace warpcheck::device {
namespace {

constexpr int kOpenPages = PROT_READ | PROT_WRITE;

int protection_for(PageGuards::Policy policy, const std::array<int, 4>& counts) {
  using Policy = PageGuards::Policy;
  const auto [pending, read, written, held] = counts;
  if (held > 0 || policy == Policy::open) return kOpenPages;
  if (written > 0 || policy == Policy::closed || (pending > 0 && policy == Policy::claimed)) return PROT_NONE;
  return read > 0 ? PROT_READ : kOpenPages;
}

}  // namespace

PageGuards::PageGuards(detect::ByteRange pages) : pages_(pages), applied_{{pages.begin, kOpenPages}} {}

void PageGuards::add(detect::ByteRange bytes, Claim claim, int count) {
  const detect::ByteRange pages = bytes.widened_to(getpagesize()).within(pages_);
  if (pages.empty()) return;
  for (const auto& [address, change] : {std::pair{pages.begin, count}, std::pair{pages.end, -count}}) {
    Counts& counts = changes_[address];
    counts.at(static_cast<size_t>(claim)) += change;
    if (counts == Counts{}) changes_.erase(address);
  }
}

std::vector<PageGuards::Run> PageGuards::runs_for(Policy policy) const {
  Counts counts{};
  std::vector<Run> runs{{pages_.begin, protection_for(policy, counts)}};
  for (const auto& [address, change] : changes_) {
    std::ranges::transform(counts, change, counts.begin(), std::plus());
    if (address == pages_.begin) runs.clear();
    const int protection = protection_for(policy, counts);
    if (address < pages_.end && (runs.empty() || runs.back().protection != protection))
      runs.push_back({address, protection});
  }
  return runs;
}

// The system takes time for every page, so only those whose protection differs are named to it.
bool PageGuards::apply(Policy policy) {
  std::vector<Run> wanted = runs_for(policy);
  const auto end_of = [&](const std::vector<Run>& runs, size_t index) {
    return index + 1 < runs.size() ? runs[index + 1].begin : pages_.end;
  };
  bool has_changed = false;
  size_t old = 0;
  size_t fresh = 0;
  for (uint64_t begin = pages_.begin; begin < pages_.end;) {
    const uint64_t end = std::min(end_of(applied_, old), end_of(wanted, fresh));
    if (applied_[old].protection != wanted[fresh].protection) {
      // The program may have unmapped memory that it had registered, which leaves nothing to open.
      if (mprotect(reinterpret_cast<void*>(begin), end - begin, wanted[fresh].protection) != 0 &&
          wanted[fresh].protection != kOpenPages)
        throw std::system_error(errno, std::generic_category(), "cannot watch pinned or managed memory");
      has_changed = true;
    }
    if (end == end_of(applied_, old)) ++old;
    if (end == end_of(wanted, fresh)) ++fresh;
    begin = end;
  }
  applied_ = std::move(wanted);
  return has_changed;
}

bool PageGuards::traps(uint64_t address, bool is_write) const {
  const Run& run = *std::prev(std::ranges::upper_bound(applied_, address, {}, &Run::begin));
  return (run.protection & (is_write ? PROT_WRITE : PROT_READ)) == 0;
}

}  // namespace warpcheck::device
