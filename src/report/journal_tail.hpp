#pragma once

#include "report/journal.hpp"

namespace warpcheck::report {

// Reads back what this process has recorded in the journal, so that a test can answer for its own findings.
class JournalTail {
 public:
  // Starts at the journal's end: an earlier process may have had this one's number.
  explicit JournalTail(const std::filesystem::path& folder);

  // The findings since the last call. A repeat comes as its first finding, with the new count.
  std::vector<Finding> take();

 private:
  std::filesystem::path records_;
  std::streamoff consumed_ = 0;
  std::unordered_map<Sink::Ticket, Finding> known_;
};

}  // namespace warpcheck::report
