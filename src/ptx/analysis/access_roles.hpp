// What a load or a store is for, as far as the instructions around it show. Calls are not followed.
#pragma once

#include "ptx/analysis/def_use.hpp"

namespace warpcheck::ptx {

// Whether a thread may be waiting on the value that a volatile load reads. It is not if nothing tests the
// value, if the value is stored back before any branch, or if the test only keeps a maximum or a minimum.
bool may_be_awaited(const Instruction& load, const Body& body, const DefUse& def_use);

// Whether a volatile store's value is computed from a volatile load of the same address.
bool stores_back(const Instruction& store, const Body& body, const DefUse& def_use);

// Whether a compare-and-swap goes through the same register as the load.
bool shares_address_with_swap(const Instruction& load, const Body& body, const DefUse& def_use);

}  // namespace warpcheck::ptx
