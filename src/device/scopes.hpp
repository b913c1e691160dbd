// A scope is a part of a program, such as a test, that answers for its own findings. Meanwhile the command
// holds them back, and a kernel that is refused fails without ending the process. None of these functions
// starts the device in a process that has not used it.
#pragma once

#include "report/journal.hpp"

namespace warpcheck::device {

// JournalWriter::hold ends it.
void begin_scope();

// Lets all work end. A fault that occurs again after this is a new finding.
std::map<report::Sink::Ticket, report::Finding> take_findings();

// Waits for every device, and forgets the failure of any kernel. Unlike a reset, it leaves memory alone.
void recover();

}  // namespace warpcheck::device
