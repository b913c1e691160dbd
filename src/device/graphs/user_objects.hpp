// The program's own resources, which last as long as it or a graph has a reference to them.
#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

using UserObjectHandle = Handle<struct UserObject>;

// The destructor is called as a host function, after all that has been issued when the last reference goes.
UserObjectHandle create_user_object(Call& call, HostWork destructor, unsigned references);
void retain_user_object(Call& call, UserObjectHandle object, unsigned references);
void release_user_object(Call& call, UserObjectHandle object, unsigned references);

void retain_for_graph(Call& call, GraphHandle graph, UserObjectHandle object, unsigned references);
void release_for_graph(Call& call, GraphHandle graph, UserObjectHandle object, unsigned references);

}  // namespace warpcheck::device
