#pragma once

#include "api/runtime/calls.hpp"

namespace warpcheck::runtime {

// The two APIs number the attributes alike.
int attribute_of(const Card& card, int attribute, int device);
std::string name_of_card(const Card& card);
inline cudaUUID_t uuid_of_device(int device) { return {{static_cast<char>(device + 1)}}; }

}  // namespace warpcheck::runtime
