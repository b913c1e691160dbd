// Reads the log that OpenCL and SYCL kernels write.
#pragma once

#include <functional>

#include <warpcheck/detail/record.h>

#include <warpcheck/detail/queue_log.h>

#include "library/failure.hpp"

namespace warpcheck::library {

using ReadBytes = std::function<void(size_t offset, size_t bytes, void* to)>;

bool has_failures(const ReadBytes& read);

// Empty only if the log is as good as new.
Failures read_queue_log(const ReadBytes& read);

// These languages have no trap. Throws if failures are set to.
void refuse_traps(const char* language, const detail::source_place& place);

}  // namespace warpcheck::library
