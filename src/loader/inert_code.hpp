#pragma once

namespace warpcheck::loader {

// True only if the function's machine code proves that it can tell no other thread anything: it stores
// nowhere but in its own stack frames, and makes no system call. Code that is not understood counts as able
// to.
bool is_inert(const void* function);

}  // namespace warpcheck::loader
