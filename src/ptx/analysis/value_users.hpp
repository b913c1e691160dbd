// Which threads of a block can make any use of a loaded value. Calls are not followed.
#pragma once

#include <bitset>

#include "ptx/analysis/def_use.hpp"

namespace warpcheck::ptx {

// By %tid.x.
using ThreadSet = std::bitset<1024>;

// A thread is left out if its value leads only to stores and atomics whose guards are false for its index.
// Through a shuffle, the value serves the thread's whole warp.
struct ValueUsers {
  ThreadSet threads;
  ThreadSet through_shuffles;
};

ValueUsers users_of(const Instruction& load, const Body& body, const DefUse& def_use);

}  // namespace warpcheck::ptx
