#include "gpu/table.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

namespace warpcheck::gpu {

using rewrite::TableEntry;

Table::Table() {
  const OutsideCapture outside;
  require(WARPCHECK_DRIVER(cuMemAlloc)(&mirror_, kSize), "the checks got no device memory");
  // Whatever a kernel reads of the mirror must be an entry, even before the first copy.
  CUstream stream = nullptr;
  require(WARPCHECK_DRIVER(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING), "the checks got no stream");
  WARPCHECK_DRIVER(cuMemsetD8Async)(mirror_, 0, kSize, stream);
  WARPCHECK_DRIVER(cuStreamSynchronize)(stream);
  WARPCHECK_DRIVER(cuStreamDestroy)(stream);
}

// A kernel that reads the same even version before and after its search has seen no change.
void Table::set(uint64_t start, uint64_t end, TableEntry::State state, uint64_t next_launch) {
  if (has_overflowed_ || start == end) return;
  ++std::atomic_ref(header_->version);
  if (header_->count + 2 > kMostEntries) overflow();
  if (!has_overflowed_) splice({start, end, next_launch << TableEntry::kStateBits | state});
  ++std::atomic_ref(header_->version);
}

void Table::overflow() {
  has_overflowed_ = true;
  entries()[0] = {1, INT64_MAX, TableEntry::shared_out};
  header_->count = 1;
}

void Table::splice(TableEntry entry) {
  const std::span all(entries(), header_->count);
  const auto first = std::ranges::upper_bound(all, entry.start, {}, &TableEntry::end);
  const auto last = std::ranges::lower_bound(all, entry.end, {}, &TableEntry::start);
  std::vector<TableEntry> middle;
  if (first < last && first->start < entry.start)
    middle.push_back({first->start, entry.start, first->history});
  middle.push_back(entry);
  if (first < last && last[-1].end > entry.end) middle.push_back({entry.end, last[-1].end, last[-1].history});
  if (std::ssize(middle) != last - first)
    std::memmove(std::to_address(first) + middle.size(), std::to_address(last),
                 (all.end() - last) * sizeof(TableEntry));
  std::ranges::copy(middle, std::to_address(first));
  header_->count += middle.size() - (last - first);
}

Table::Copy Table::copy_for(CUstream stream) {
  constexpr size_t kMostStreams = 1024;
  if (copied_versions_.size() > kMostStreams) copied_versions_.clear();
  if (std::exchange(copied_versions_[stream], header_->version) == header_->version) return {};
  return {mirror_, header_, sizeof *header_ + header_->count * sizeof(TableEntry)};
}

void Table::Copy::issue(CUstream stream) const {
  if (size != 0) WARPCHECK_DRIVER(cuMemcpyHtoDAsync)(to, from, size, stream);
}

}  // namespace warpcheck::gpu
