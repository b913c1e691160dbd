// Calls that concern the current device as a whole.
#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

void synchronize_context(Call& call);
// Destroys all that the program has on the device, but for memory from pools and graphs.
void reset_context(Call& call);

size_t limit_of(Call& call, Limit limit);
void set_limit(Call& call, Limit limit, size_t value);

void enable_peer_access(Call& call, int peer);
void disable_peer_access(Call& call, int peer);

}  // namespace warpcheck::device
