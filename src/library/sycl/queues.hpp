// The SYCL queues that the program has named to the library.
#pragma once

#include <warpcheck/detail/array_pair.hpp>

namespace warpcheck::library::sycl {

// If the array is USM of a watched queue's context, waits for that context's queues and has them read it.
void locate(detail::array_source& array);

}  // namespace warpcheck::library::sycl
